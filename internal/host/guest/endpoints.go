package guest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"github.com/capsize-e2e/capsize/internal/sys/relay"
)

// leastOutage is how long an endpoint stays down once it has been cut. A load balancer can be replaced between
// two listings, and no probe could see an outage that short.
const leastOutage = 2 * time.Second

// An endpoint is an address that leads to a cluster's API servers.
type endpoint struct {
	listedEndpoint
	// cut is nil while it is down, which it stays until reopensAt at least.
	cut       func()
	reopensAt time.Time
}

func (g *Guests) followEndpoints(ctx context.Context, listed map[netip.AddrPort]listedEndpoint) error {
	logger := logr.FromContextOrDiscard(ctx)
	for address, e := range g.endpoints {
		now := listed[address]
		stillHeld := now.cluster == e.cluster && now.holders.Intersection(e.holders).Len() > 0
		switch {
		case e.cut == nil && time.Now().After(e.reopensAt):
			delete(g.endpoints, address)
		case e.cut != nil && stillHeld:
			e.listedEndpoint = now
		case e.cut != nil:
			e.cut()
			e.cut = nil
			e.reopensAt = time.Now().Add(leastOutage)
			logger.Info("Cut an endpoint", "cluster", e.cluster, "endpoint", address.String())
		}
	}
	for address, wanted := range listed {
		if g.endpoints[address] != nil {
			continue
		}
		cut, err := g.openEndpoint(ctx, address, wanted.cluster)
		if err != nil {
			return fmt.Errorf("serving the endpoint %s of the cluster %q: %w", address, wanted.cluster, err)
		}
		g.endpoints[address] = &endpoint{listedEndpoint: wanted, cut: cut}
		logger.Info("Opened an endpoint", "cluster", wanted.cluster, "endpoint", address.String())
	}
	return nil
}

// openEndpoint returns the function that closes it, with every connection through it.
func (g *Guests) openEndpoint(ctx context.Context, address netip.AddrPort, cluster string) (cut func(), err error) {
	listener, err := g.options.Listen(ctx, address)
	if err != nil {
		return nil, err
	}
	serving, cancel := context.WithCancel(ctx)
	go relay.Serve(serving, listener, func(ctx context.Context) (net.Conn, error) {
		return g.dialAPIServer(ctx, cluster)
	})
	return func() {
		cancel()
		_ = listener.Close()
	}, nil
}

func (g *Guests) openEndpointsOf(cluster string) []string {
	var addresses []string
	for address, e := range g.endpoints {
		if e.cluster == cluster && e.cut != nil {
			addresses = append(addresses, address.String())
		}
	}
	slices.Sort(addresses)
	return addresses
}

func (g *Guests) dialAPIServer(ctx context.Context, cluster string) (net.Conn, error) {
	c := g.cluster(cluster)
	if c == nil {
		return nil, errors.New("the cluster has no machine")
	}
	address := c.apiServers.oldest()
	if address == "" {
		return nil, errors.New("the cluster has no API server")
	}
	var dialer net.Dialer
	return dialer.DialContext(ctx, "tcp", address)
}
