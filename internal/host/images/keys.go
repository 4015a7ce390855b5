package images

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	"github.com/capsize-e2e/capsize/internal/host/assets"
)

// recipe is part of every key. Raise it with any change in this package that the other parts do not show.
const recipe = "1"

// cacheKey names an image's entry in the cache after all that decides its content.
func cacheKey(name string, parts ...string) string {
	return fmt.Sprintf("image-%s-%.6x", name, sha256.Sum256([]byte(recipe+strings.Join(parts, "\n"))))
}

// tagOf returns the hash at the end of a key.
func tagOf(key string) string { return key[strings.LastIndex(key, "-")+1:] }

func loadBalancerKey() string {
	return cacheKey("haproxy", suite, haproxyPackages, haproxyWrapper, haproxyConfig)
}

// nodeKey names the node's image, given the digests of the user's own programs in it.
func nodeKey(own ...string) string {
	parts := []string{
		suite, nodePackages, basePackages, nodeScript,
		assets.KubernetesVersion, assets.EtcdVersion, assets.CrictlVersion, assets.KindVersion,
	}
	return cacheKey("node", append(parts, own...)...)
}

// ownNodeKey keeps a node with the user's programs apart from the one with the pinned programs.
func ownNodeKey(store *assets.Store) (string, error) {
	var own []string
	for _, program := range assets.NodePrograms() {
		path := store.Override(program.Name)
		if path == "" {
			continue
		}
		sum, err := digest(path)
		if err != nil {
			return "", err
		}
		own = append(own, program.Name+" "+sum)
	}
	return nodeKey(own...), nil
}

func digest(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(sha256.Sum256(content)), nil
}
