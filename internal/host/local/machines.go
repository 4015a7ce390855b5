package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/command"
	"github.com/capsize-e2e/capsize/internal/host/guest"
	"github.com/capsize-e2e/capsize/internal/hostapi"
)

const (
	followEvery = 500 * time.Millisecond
	// blindLimit is how long the inventory may fail before the run ends. Machines that have stopped following
	// their cloud would keep the Node of a destroyed VM alive.
	blindLimit = 10 * time.Second
)

// machines are the simulated machines of the profiles that ask for them.
type machines struct {
	inventories []hostapi.Inventory
	exports     map[string]string
	management  *guest.ManagementClusters

	// following is held while the guests are changed or read.
	following sync.Mutex
	guests    *guest.Guests

	mu    sync.Mutex
	hangs map[kubelet]int
}

type kubelet struct{ cluster, node string }

// Machines implements hostapi.Simulator.
func (c *cluster) Machines() hostapi.Machines {
	if c.machines == nil {
		return nil
	}
	return c.machines
}

// startMachines reads the inventory once, so that one which cannot work stops the start.
func (c *cluster) startMachines(ctx context.Context) error {
	logger, err := c.openLog("machines")
	if err != nil {
		return err
	}
	running := logr.NewContext(c.ctx, logger)
	management, err := guest.WatchManagement(running, c.config)
	if err != nil {
		return err
	}
	m := &machines{inventories: c.layout.Inventories, exports: c.layout.exports(), hangs: map[kubelet]int{}}
	m.management = management
	m.guests, err = guest.New(running, guest.Options{
		Management:   management,
		Listen:       c.listenAt,
		KubeletHangs: m.kubeletHangs,
	})
	if err != nil {
		return err
	}
	if _, err := m.list(ctx); err != nil {
		return err
	}
	c.machines = m
	c.running.Go(func() { c.fail(fmt.Errorf("the simulated machines have stopped: %w", m.follow(running))) })
	return nil
}

// listenAt makes any address a local one, if the namespace is the cluster's own.
func (c *cluster) listenAt(ctx context.Context, endpoint netip.AddrPort) (net.Listener, error) {
	if !endpoint.Addr().IsLoopback() {
		if !c.layout.Contained {
			return nil, errors.New("in a run with no namespaces it must be on loopback")
		}
		if err := addLocalAddress(endpoint.Addr()); err != nil {
			return nil, err
		}
	}
	return (&net.ListenConfig{}).Listen(ctx, "tcp", endpoint.String())
}

// follow polls, since an inventory is a command. It returns why it cannot go on.
func (m *machines) follow(ctx context.Context) error {
	lastListed := time.Now()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(followEvery):
		}
		resources, err := m.list(ctx)
		if err != nil && time.Since(lastListed) > blindLimit {
			return err
		}
		if err != nil {
			logr.FromContextOrDiscard(ctx).Info("Will list again", "error", err.Error())
			continue
		}
		lastListed = time.Now()
		if err := m.match(ctx, resources); err != nil {
			return err
		}
	}
}

func (m *machines) list(ctx context.Context) ([]chaos.Resource, error) {
	var all []chaos.Resource
	for _, inventory := range m.inventories {
		// Each scenario runs it too, and shows what it says on standard error.
		program := command.Command{Command: inventory.Command, Timeout: inventory.Timeout, Quiet: true}
		resources, err := program.Inventory(inventory.Dir)(command.WithExports(ctx, m.exports))
		if err != nil {
			return nil, fmt.Errorf("the inventory failed: %w", err)
		}
		all = append(all, resources...)
	}
	return all, nil
}

func (m *machines) match(ctx context.Context, resources []chaos.Resource) error {
	m.following.Lock()
	defer m.following.Unlock()
	return m.guests.Follow(ctx, resources)
}

// Troubles implements hostapi.Machines.
func (m *machines) Troubles(cluster string) []string {
	m.following.Lock()
	defer m.following.Unlock()
	return m.guests.Troubles(cluster)
}

// HangKubelet implements hostapi.Machines.
func (m *machines) HangKubelet(cluster, node string, hangs bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := kubelet{cluster: cluster, node: node}
	if hangs {
		m.hangs[key]++
	} else if m.hangs[key] > 0 {
		m.hangs[key]--
	}
}

func (m *machines) kubeletHangs(cluster, node string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.hangs[kubelet{cluster: cluster, node: node}] > 0
}
