package steps

import (
	"context"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// createAction applies the cluster template.
func createAction() action {
	return action{
		key:          "create",
		value:        func(step chaos.Step) string { return string(step.Create) },
		beforeCreate: true,
		validate:     validateCreate,
		run:          runCreate,
	}
}

func validateCreate(v *validation, step chaos.Step) error {
	v.created = true
	return yamlfile.At(yamlfile.OneOf("thing to create", step.Create, chaos.Manifest), "create")
}

func runCreate(ctx context.Context, r Runner, _ chaos.Step) error {
	if err := r.MakeWayForManifest(ctx); err != nil {
		return err
	}
	ctx, cancel := r.Within(ctx, e2econfig.WaitCluster)
	defer cancel()
	objects, err := r.CreateManifest(ctx)
	if err != nil {
		return err
	}
	uids := uidsOf(objects)
	r.Act(timeline.Action{Verb: timeline.Created, Subject: string(chaos.Manifest), UIDs: uids})
	// The next step must find the whole manifest in the record.
	return r.AwaitRecorded(ctx, uids)
}
