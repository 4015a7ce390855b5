package steps

import (
	"context"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// deleteAction deletes the objects in a role.
func deleteAction() action {
	return action{
		key:      "delete",
		value:    func(step chaos.Step) string { return string(step.Delete) },
		options:  func(step chaos.Step) []string { return option("foreground", step.Foreground) },
		disturbs: true,
		validate: validateDelete,
		traits:   deleteTraits,
		run: func(ctx context.Context, r Runner, step chaos.Step) error {
			return r.Delete(ctx, step.Delete, step.Foreground)
		},
	}
}

func validateDelete(v *validation, step chaos.Step) error {
	v.deleted = true
	return yamlfile.At(yamlfile.OneOf("role", step.Delete, timeline.ObjectRoles()...), "delete")
}

func deleteTraits(_ faults.Catalog, step chaos.Step) faults.Traits {
	// These are the ways in which Cluster API expects machines to be taken down.
	orderly := []chaos.Role{chaos.Cluster, chaos.MachineDeployment, chaos.Machine, chaos.WorkerMachine}
	return faults.Traits{
		NeedsRoles:    []chaos.Role{step.Delete},
		EditsTemplate: step.Delete == chaos.Manifest,
		MayStrand:     step.Foreground || !slices.Contains(orderly, step.Delete),
	}
}
