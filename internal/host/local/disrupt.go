package local

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// managersNamed returns the manager that a fault names. Once there is a second management cluster it returns that
// one's too, so that a fault strikes wherever a moving cluster is.
func (c *cluster) managersNamed(name string) ([]*manager, error) {
	var names []string
	var found []*manager
	for _, m := range c.allManagers() {
		if !m.restart {
			continue
		}
		own := []string{m.name, m.component, m.deployment}
		names = append(names, own...)
		if slices.Contains(own, name) {
			found = append(found, m)
		}
	}
	if len(found) == 0 {
		return nil, yamlfile.Unknown("controller", name, names)
	}
	return found, nil
}

// mortalManagers is managersNamed for a fault that ends their processes.
func (c *cluster) mortalManagers(name string) ([]*manager, error) {
	managers, err := c.managersNamed(name)
	for _, m := range managers {
		switch {
		case m.holdsState:
			return nil, fmt.Errorf("the clusters of %s live in its memory, so it must not die", m.name)
		case m.stopped.Load():
			return nil, fmt.Errorf("%s is stopped already", m.name)
		}
	}
	return managers, err
}

// Kill implements hostapi.Cluster.
func (c *cluster) Kill(ctx context.Context, name string) error {
	managers, err := c.mortalManagers(name)
	for _, m := range managers {
		err = errors.Join(err, c.kill(ctx, m.key(), nil))
	}
	return err
}

// Disrupt implements hostapi.Disrupter.
func (c *cluster) Disrupt(ctx context.Context, fault hostapi.ManagerFault) (hostapi.InForce, error) {
	switch fault.Action {
	case hostapi.StopManager:
		return c.stopManager(ctx, fault.Manager)
	case hostapi.UpgradeManager:
		return c.upgradeManager(ctx, fault.Manager)
	case hostapi.CutFromWorkload:
		return c.cutFromWorkload(ctx, fault)
	}
	if fault.Manager != "" {
		managers, err := c.managersNamed(fault.Manager)
		if err != nil {
			return hostapi.InForce{}, err
		}
		fault.Manager = managers[0].name
	}
	return c.Proxy.Disrupt(fault), nil
}

// provedByInjection is the proof of a fault whose injection has seen its effect.
func provedByInjection(context.Context) error { return nil }

func (c *cluster) stopManager(ctx context.Context, name string) (hostapi.InForce, error) {
	managers, err := c.mortalManagers(name)
	if err != nil {
		return hostapi.InForce{}, err
	}
	resume := make(chan struct{})
	start := func(ctx context.Context) error {
		for _, m := range managers {
			m.stopped.Store(false)
			m.started.Store(nil) // Its time up is counted anew.
		}
		close(resume)
		var errs []error
		for _, m := range managers {
			errs = append(errs, m.awaitReady(ctx))
		}
		return errors.Join(errs...)
	}
	for _, m := range managers {
		m.stopped.Store(true)
		if err := c.kill(ctx, m.key(), resume); err != nil {
			return hostapi.InForce{}, errors.Join(err, start(ctx))
		}
	}
	return hostapi.InForce{AwaitProof: provedByInjection, Lift: start}, nil
}

func (c *cluster) cutFromWorkload(ctx context.Context, fault hostapi.ManagerFault) (hostapi.InForce, error) {
	managers, err := c.managersNamed(fault.Manager)
	if err != nil {
		return hostapi.InForce{}, err
	}
	endpoint, err := netip.ParseAddrPort(fault.Endpoint)
	if err != nil || !endpoint.Addr().Is4() {
		return hostapi.InForce{}, fmt.Errorf("the endpoint %s is not an IPv4 address and a port", fault.Endpoint)
	}
	if slices.ContainsFunc(managers, func(m *manager) bool { return m.network == nil }) {
		const format = "%s shares its network; it takes network namespaces, and ownNetwork for a profile's manager"
		return hostapi.InForce{}, fmt.Errorf(format, fault.Manager)
	}
	restore := func(ctx context.Context) error {
		var errs []error
		for _, m := range managers {
			errs = append(errs, m.network.restore(ctx, endpoint))
		}
		return errors.Join(errs...)
	}
	for _, m := range managers {
		if err := m.network.cut(ctx, endpoint); err != nil {
			_ = restore(context.WithoutCancel(ctx)) // It fails for those that were not cut.
			return hostapi.InForce{}, fmt.Errorf("cutting %s off: %w", m.name, err)
		}
	}
	awaitProof := func(ctx context.Context) error {
		return kube.Poll(ctx, pollEvery, func(ctx context.Context) error {
			for _, m := range managers {
				if hangs, err := m.network.hangsOn(ctx, endpoint); hangs || err != nil {
					return err
				}
			}
			return errors.New("no connection hangs")
		})
	}
	return hostapi.InForce{AwaitProof: awaitProof, Lift: restore}, nil
}
