package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/sys/atomicfile"
	"github.com/capsize-e2e/capsize/internal/sys/relay"
)

const (
	// secondVariable tells each program where the second management cluster's kubeconfig will be, once that runs.
	// A simulated cloud that reads the management cluster has to read that one too.
	secondVariable        = "CAPSIZE_SECOND_KUBECONFIG"
	secondInnerKubeconfig = "second-ready.kubeconfig"
	// secondOuterKubeconfig is the runner's.
	secondOuterKubeconfig = "second.kubeconfig"
)

// second is the target of moves. It costs as much as the first management cluster, so it starts only when asked for.
type second struct {
	// api is the way in from outside the namespace.
	api   net.Listener
	start func() error
	// cluster is nil until it is ready.
	cluster atomic.Pointer[cluster]
}

func (c *cluster) prepareSecond(api net.Listener) {
	c.second = &second{api: api, start: sync.OnceValue(c.startSecond)}
}

// Second implements hostapi.Mover.
func (c *cluster) Second(context.Context) (string, error) {
	return c.file(secondOuterKubeconfig), c.second.start()
}

// Move implements hostapi.Mover.
func (c *cluster) Move(ctx context.Context, namespace string, back bool) error {
	return install.Move(ctx, c.file(adminKubeconfig), c.file(secondInnerKubeconfig), namespace, back)
}

// startSecond goes on if the scenario that asked for it is interrupted, since others may be waiting too.
func (c *cluster) startSecond() error {
	c.placing.Lock()
	defer c.placing.Unlock()
	other := &cluster{
		group:        c.group,
		Proxy:        c.Proxy,
		proxyAddress: c.proxyAddress,
		ports:        c.ports,
		layout:       c.layout,
		authority:    c.authority,
		admin:        c.admin,
		progress:     func(string) {}, // Nobody reads the host's messages once the first is ready.
		site:         install.SecondPrefix,
	}
	ctx, cancel := context.WithTimeout(c.ctx, startTimeout)
	defer cancel()
	if err := install.RunSteps(ctx, func(hostapi.Message) {}, other.clusterSteps()...); err != nil {
		return cmp.Or(context.Cause(c.ctx), err)
	}
	if c.machines != nil {
		if err := c.machines.management.Watch(c.ctx, other.config); err != nil {
			return err
		}
	}
	go relay.Serve(c.ctx, c.second.api, func(ctx context.Context) (net.Conn, error) {
		return c.Dial(ctx, other.apiAddress)
	})
	c.second.cluster.Store(other)
	return errors.Join(
		c.writeKubeconfig(secondInnerKubeconfig, other.apiAddress),
		c.writeKubeconfig(secondOuterKubeconfig, c.second.api.Addr().String()),
	)
}

func (c *cluster) writeKubeconfig(name, address string) error {
	data, err := clientcmd.Write(*c.kubeconfig(address, c.admin))
	if err != nil {
		return fmt.Errorf("encoding a kubeconfig: %w", err)
	}
	return atomicfile.Write(c.file(name), data, 0o600)
}

// sites returns the management clusters that run.
func (c *cluster) sites() []*cluster {
	if other := c.second.cluster.Load(); other != nil {
		return []*cluster{c, other}
	}
	return []*cluster{c}
}

func (c *cluster) allManagers() []*manager {
	var managers []*manager
	for _, site := range c.sites() {
		managers = append(managers, site.listManagers()...)
	}
	return managers
}
