package images

import (
	"context"
	"path/filepath"

	"github.com/capsize-e2e/capsize/internal/host/assets"
)

// Built reports whether the offline images are in the cache.
func Built(store *assets.Store) bool {
	if store.Has(nodeKey()) {
		return true
	}
	own, err := ownNodeKey(store)
	return err == nil && store.Has(own)
}

// Offline returns images built from Debian's packages and the pinned programs, building those that the cache lacks.
func Offline(ctx context.Context, store *assets.Store, managers []assets.Manager) (Set, error) {
	ownKey, err := ownNodeKey(store)
	if err != nil {
		return Set{}, err
	}
	version, err := nodeVersion(ctx, store)
	if err != nil {
		return Set{}, err
	}
	set := Set{
		Offline:      true,
		Version:      version,
		Node:         "capsize.local/node:" + tagOf(ownKey),
		LoadBalancer: "capsize.local/haproxy:" + tagOf(loadBalancerKey()),
		Archives:     map[string]string{},
	}
	for _, m := range managers {
		archive, err := OfManager(ctx, store, m)
		if err != nil {
			return Set{}, err
		}
		set.Archives[Manager(m)] = archive
	}

	haproxy, err := cachedArchive(ctx, store, loadBalancerKey(), set.LoadBalancer, func(out, scratch string) error {
		return buildLoadBalancer(ctx, set.LoadBalancer, out, scratch)
	})
	if err != nil {
		return Set{}, err
	}
	set.Archives[set.LoadBalancer] = haproxy

	node, err := cachedArchive(ctx, store, ownKey, set.Node, func(out, scratch string) error {
		return buildNode(ctx, store, set.Node, out, scratch)
	})
	if err != nil {
		return Set{}, err
	}
	set.Archives[set.Node] = node
	return set, nil
}

// cachedArchive returns the path of an image's archive in the cache, building it first if need be.
func cachedArchive(ctx context.Context, store *assets.Store, key, name string, build assets.FillFunc) (string, error) {
	dir, err := store.Entry(ctx, key, "building the image "+name, build)
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, archiveName), nil
}
