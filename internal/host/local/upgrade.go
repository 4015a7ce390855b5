package local

import (
	"context"
	"errors"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// upgradeManager puts a provider's next build in the place of its present one. Lifting the fault does the reverse.
func (c *cluster) upgradeManager(ctx context.Context, name string) (hostapi.InForce, error) {
	managers, err := c.mortalManagers(name)
	if err != nil {
		return hostapi.InForce{}, err
	}
	present := managers[0].provider
	if present.Next == nil {
		return hostapi.InForce{}, fmt.Errorf("%s has no newer build than the one that runs", name)
	}
	restore := func(ctx context.Context) error {
		err := c.replaceProvider(ctx, present)
		if err != nil {
			// Later scenarios would be judged on a build that the report does not name.
			c.fail(fmt.Errorf("%s could not be brought back after its upgrade: %w", present.Component, err))
		}
		return err
	}
	if err := c.replaceProvider(ctx, *present.Next); err != nil {
		restoring, cancel := context.WithTimeout(c.ctx, startTimeout)
		defer cancel()
		return hostapi.InForce{}, errors.Join(err, restore(restoring))
	}
	return hostapi.InForce{AwaitProof: provedByInjection, Lift: restore}, nil
}

func (c *cluster) replaceProvider(ctx context.Context, p install.Provider) error {
	c.placing.Lock()
	defer c.placing.Unlock()
	for _, site := range c.sites() {
		if err := site.replaceOwnProvider(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// replaceOwnProvider takes clusterctl's steps: stop the manager, remove its webhooks, apply the new objects, start it.
func (c *cluster) replaceOwnProvider(ctx context.Context, p install.Provider) error {
	for _, m := range c.listManagers() {
		if m.component == p.Component && m.restart {
			if err := c.removeManager(ctx, m); err != nil {
				return err
			}
		}
	}
	ofProvider := client.MatchingLabels{kube.ProviderLabel: p.Component}
	err := errors.Join(
		c.client.DeleteAllOf(ctx, &admissionv1.ValidatingWebhookConfiguration{}, ofProvider),
		c.client.DeleteAllOf(ctx, &admissionv1.MutatingWebhookConfiguration{}, ofProvider),
	)
	if err != nil {
		return fmt.Errorf("removing the webhooks of %s: %w", p.Component, err)
	}
	objects, managers, err := c.prepareProvider(ctx, p, false)
	if err != nil {
		return err
	}
	for _, o := range objects {
		applied := client.ApplyConfigurationFromUnstructured(o)
		owner := client.FieldOwner(kube.FieldManager)
		if err := c.client.Apply(ctx, applied, owner, client.ForceOwnership); err != nil {
			return fmt.Errorf("applying %s: %w", kube.Name(o), err)
		}
	}
	if err := kube.Poll(ctx, pollEvery, c.rolesAggregated); err != nil {
		return fmt.Errorf("waiting for kube-controller-manager: %w", err)
	}
	return c.startManagers(ctx, managers)
}

func (c *cluster) removeManager(ctx context.Context, m *manager) error {
	// One whose own installation failed was never started.
	if m.started.Load() != nil {
		never := make(chan struct{})
		if err := c.kill(ctx, m.key(), never); err != nil {
			return fmt.Errorf("stopping %s: %w", m.name, err)
		}
	}
	c.claimed = slices.DeleteFunc(c.claimed, func(port int) bool { return slices.Contains(m.fixedPorts, port) })
	c.mu.Lock()
	defer c.mu.Unlock()
	c.managers = slices.DeleteFunc(c.managers, func(other *manager) bool { return other == m })
	return nil
}
