package steps

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// deleteAction deletes its target.
func deleteAction() action {
	return action{
		key:      "delete",
		value:    func(step chaos.Step) string { return string(step.Delete) },
		options:  []string{"foreground", "selector", "in", "namespace"},
		disturbs: true,
		validate: validateDelete,
		traits:   deleteTraits,
		run:      runDelete,
	}
}

func validateDelete(v *validation, step chaos.Step) error {
	v.deleted = v.deleted || inOwnNamespace(v.written)
	switch {
	case !inOwnNamespace(v.written):
		v.unfollowed = v.written.Delete
	case slices.Contains([]chaos.Role{chaos.Cluster, chaos.Manifest, chaos.Namespace}, step.Delete):
		v.unfollowed = ""
	}
	if step.Delete == chaos.Manifest && isPlainRole(step) {
		return nil
	}
	return validateTarget(step, "delete", step.Delete)
}

// isPlainRole holds for a step that deletes all the objects in a role.
func isPlainRole(step chaos.Step) bool {
	return slices.Contains(timeline.ObjectRoles(), step.Delete) && step.Selector == "" && inOwnNamespace(step)
}

func deleteTraits(_ faults.Catalog, step chaos.Step) faults.Traits {
	// These are the ways in which Cluster API expects machines to be taken down.
	orderly := []chaos.Role{chaos.Cluster, chaos.MachineDeployment, chaos.Machine, chaos.WorkerMachine}
	isOrderly := !step.Foreground && slices.Contains(orderly, timeline.ParseTarget(step.Delete).Role)
	traits := writeTraits(step, step.Delete)
	traits.EditsTemplate = step.Delete == chaos.Manifest
	traits.MayStrand = !isOrderly && step.In != chaos.Workload
	return traits
}

func runDelete(ctx context.Context, r Runner, step chaos.Step) error {
	if isPlainRole(step) {
		return r.Delete(ctx, step.Delete, r.Objects(step.Delete), step.Foreground)
	}
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	query, objects, err := matching(ctx, r, step, step.Delete)
	if err != nil {
		return err
	}
	if step.In != chaos.Workload && objects[0].GetNamespace() == r.Clusters()[0].Namespace {
		return r.Delete(ctx, step.Delete, objects, step.Foreground)
	}
	// The record does not follow these objects, so nothing will wait for them to go.
	r.Act(actionOn(timeline.Deleted, step, step.Delete))
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if step.Foreground {
		options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	}
	for _, o := range objects {
		err := kube.RetryPastWebhooks(ctx, func() error {
			return query.In(o.GetNamespace()).Delete(ctx, o.GetName(), options)
		})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %s: %w", kube.Name(o), err)
		}
	}
	return nil
}
