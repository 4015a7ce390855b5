package kind

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// Kill implements hostapi.Cluster. It kills in the second management cluster too, where a moving cluster may be.
func (c *cluster) Kill(ctx context.Context, role string) error {
	var killing errgroup.Group
	for _, site := range c.sites() {
		killing.Go(func() error { return site.killOwn(ctx, role) })
	}
	return killing.Wait()
}

// killOwn stops the container. Deleting the pod would return before the process had died.
func (c *cluster) killOwn(ctx context.Context, role string) error {
	began := time.Now()
	containers, err := c.containers(ctx)
	if err != nil {
		return err
	}
	targets, err := killTargets(containers, role)
	if err != nil {
		return err
	}
	var ids []string
	var namespace string
	for _, target := range targets {
		c.crashes.Killing(target.pod, target.status)
		ids = append(ids, target.id())
		namespace = target.manager.namespace
	}
	if _, err := c.onNode(ctx, append([]string{"crictl", "stop", "--timeout", "0"}, ids...)...); err != nil {
		return err
	}
	// Its successor would only wait out the lease, which for the control plane manager is a minute.
	leases := c.clientset.CoordinationV1().Leases(namespace)
	if err := leases.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		return err
	}
	// The kubelet's back-off doubles with each kill. That is part of the fault, and must not eat into a bound.
	if err := c.awaitSuccessor(ctx, role, ids); err != nil {
		return err
	}
	// The next kill would drop the dead container's log, with any panic in it.
	// A failure to read it is no failure to kill.
	_, _ = c.Crashes(ctx, began)
	return nil
}

// killTargets returns the containers that run a role's manager, or says why there are none.
func killTargets(containers []container, role string) ([]container, error) {
	var roles []string
	var targets []container
	for _, each := range containers {
		roles = append(roles, each.manager.names()...)
		if each.runs(role) {
			targets = append(targets, each)
		}
	}
	if err := yamlfile.OneOf("controller", role, roles...); err != nil {
		return nil, err
	}
	if len(targets) == 0 {
		return nil, errors.New(role + " is not running")
	}
	return targets, nil
}

func (c *cluster) awaitSuccessor(ctx context.Context, role string, killedIDs []string) error {
	return kube.Poll(ctx, pollEvery, func(ctx context.Context) error {
		containers, err := c.containers(ctx)
		if err != nil {
			return err
		}
		for _, each := range containers {
			if each.runs(role) && !slices.Contains(killedIDs, each.id()) {
				return nil
			}
		}
		return errors.New(role + " has not been restarted")
	})
}
