package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/plan"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// CreateBystander makes the cluster that scenarios must leave alone. It does not wait for it.
func (e *Env) CreateBystander(ctx context.Context, p *Provider, name string) error {
	objects, err := p.Render(chaos.Shape{}, name, []string{name})
	if err != nil {
		return err
	}
	if err := e.createNamespace(ctx, name, name); err != nil {
		return err
	}
	return e.createAll(ctx, objects)
}

// RemoveBystander deletes the bystander cluster, and its namespace once that is safe.
func (e *Env) RemoveBystander(ctx context.Context, name string) error {
	i := slices.IndexFunc(e.Kinds, func(k kube.Kind) bool { return k.Qualified() == "Cluster."+kube.CoreGroup })
	err := kube.Poll(ctx, time.Second, func(ctx context.Context) error {
		err := e.Dynamic.Resource(e.Kinds[i].Resource).Namespace(name).Delete(ctx, name, metav1.DeleteOptions{})
		if err == nil {
			return errors.New("it is still there")
		}
		return client.IgnoreNotFound(err)
	})
	if err == nil {
		err = client.IgnoreNotFound(e.Client.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
	if err != nil {
		return fmt.Errorf("removing the bystander cluster %s/%[1]s: %w", name, err)
	}
	return nil
}

// awaitBystander waits until the bystander is ready, or has been harmed.
func (r *run) awaitBystander(ctx context.Context) error {
	waiting, cancel := r.within(ctx, plan.WaitCluster)
	defer cancel()
	err := r.awaitSetup(waiting, func(s *timeline.State) bool {
		return s.BystanderReady() || slices.ContainsFunc(s.Objects, func(o *timeline.Tracked) bool { return o.Namespace == r.Bystander && o.Leaving() })
	})
	if err != nil {
		return fmt.Errorf("the bystander cluster is not ready: %w", err)
	}
	return nil
}

// lookAtBystander records whether the bystander still works. One that never did proves nothing.
func (r *run) lookAtBystander(ctx context.Context) error {
	if err := r.awaitBystander(ctx); err != nil {
		r.problem(ctx, err, false)
		return nil
	}
	for range 3 {
		if r.probe(ctx, r.Bystander, r.Bystander) {
			break
		}
	}
	r.sampleInventory(ctx)
	return context.Cause(ctx)
}
