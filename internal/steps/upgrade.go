package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// In Cluster API's e2e configs, these name the machine templates that have the new version's image.
const (
	controlPlaneTemplateVariable = "CONTROL_PLANE_MACHINE_TEMPLATE_UPGRADE_TO"
	workerTemplateVariable       = "WORKERS_MACHINE_TEMPLATE_UPGRADE_TO"
)

// upgradeAction asks for another version of Kubernetes, and does not wait for it.
func upgradeAction() action {
	return action{
		key:      "upgrade",
		value:    func(step chaos.Step) string { return string(step.Upgrade) },
		options:  []string{"to"},
		disturbs: true,
		validate: validateUpgrade,
		traits: func(faults.Catalog, chaos.Step) faults.Traits {
			return faults.Traits{NeedsRoles: []chaos.Role{chaos.ControlPlane}, NeedsWorkload: true}
		},
		run: runUpgrade,
	}
}

func validateUpgrade(v *validation, step chaos.Step) error {
	if step.Upgrade != chaos.Cluster {
		err := errors.New("only the Cluster is upgraded; for a manager, inject upgrade-provider")
		return yamlfile.At(err, "upgrade")
	}
	if step.To == "" {
		return errors.New("upgrade needs to, a version of Kubernetes")
	}
	if hasVariable(v.written.To) {
		return nil
	}
	number, hasPrefix := strings.CutPrefix(step.To, "v")
	if _, err := semver.Parse(number); err != nil || !hasPrefix {
		return yamlfile.At(fmt.Errorf(`to is %q; want a version such as "v1.35.0"`, step.To), "to")
	}
	return nil
}

func runUpgrade(ctx context.Context, r Runner, step chaos.Step) error {
	if err := refuseDuringMove(r); err != nil {
		return err
	}
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	clusters := r.Objects(chaos.Cluster)
	controlPlanes := r.Objects(chaos.ControlPlane)
	if len(controlPlanes) == 0 {
		return errors.New("there is no ControlPlane to upgrade")
	}
	uids := uidsOf(slices.Concat(controlPlanes, workerOwners(r)))
	r.Act(timeline.Action{Verb: timeline.Upgrading, Subject: string(chaos.Cluster), UIDs: uids, To: step.To})

	if kube.Has(clusters[0], "spec", "topology") {
		return editVersions(ctx, r, clusters, step.To, setField(step.To, "spec", "topology", "version"))
	}
	controlPlaneTemplate, controlPlaneErr := newTemplate(r, controlPlaneTemplateVariable)
	workerTemplate, workerErr := newTemplate(r, workerTemplateVariable)
	if err := cmp.Or(controlPlaneErr, workerErr); err != nil {
		return err
	}
	upgradeControlPlane := func(o *unstructured.Unstructured) error {
		// The reference has moved between the contracts.
		renameRef(o, controlPlaneTemplate, "spec", "machineTemplate", "spec", "infrastructureRef")
		renameRef(o, controlPlaneTemplate, "spec", "machineTemplate", "infrastructureRef")
		return setField(step.To, "spec", "version")(o)
	}
	upgradeWorker := func(o *unstructured.Unstructured) error {
		if o.GetKind() == string(chaos.MachineDeployment) {
			renameRef(o, workerTemplate, "spec", "template", "spec", "infrastructureRef")
		}
		return setField(step.To, "spec", "template", "spec", "version")(o)
	}
	if err := editVersions(ctx, r, controlPlanes, step.To, upgradeControlPlane); err != nil {
		return err
	}
	r.Continue(func(ctx context.Context) error { return upgradeWorkers(ctx, r, upgradeWorker) })
	return nil
}

func editVersions(
	ctx context.Context, r Runner, objects []*unstructured.Unstructured, version string, upgrade change,
) error {
	for _, o := range objects {
		if cmp.Or(kube.String(o, "spec", "version"), kube.String(o, "spec", "topology", "version")) == version {
			return fmt.Errorf("%s asks for %s already", kube.Name(o), version)
		}
		if _, err := edit(ctx, r, o, upgrade); err != nil {
			return err
		}
	}
	return nil
}

// newTemplate returns the name of the machine template that a variable gives, or "" if it is not set.
func newTemplate(r Runner, variable string) (string, error) {
	name := r.Variable(variable)
	isNamed := func(o *unstructured.Unstructured) bool { return o.GetName() == name }
	if name != "" && !slices.ContainsFunc(r.Objects(chaos.Manifest), isNamed) {
		return "", fmt.Errorf("%s is %q, and the cluster's template has no object of that name", variable, name)
	}
	return name, nil
}

// renameRef does nothing if the name is empty, or if the object has no such reference.
func renameRef(o *unstructured.Unstructured, name string, path ...string) {
	field, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	if ref, isRef := field.(map[string]any); isRef && name != "" {
		ref["name"] = name
	}
}

func workerOwners(r Runner) []*unstructured.Unstructured {
	return slices.Concat(r.Objects(chaos.MachineDeployment), r.Objects("MachinePool."+kube.CoreGroup))
}

// upgradeWorkers does what the topology controller would: no kubelet may be newer than an API server.
func upgradeWorkers(ctx context.Context, r Runner, upgrade change) error {
	err := r.AwaitState(ctx, func(s *timeline.State) bool {
		isBehind := func(cluster *timeline.Tracked) bool {
			return cluster.Leaving() || !s.ControlPlaneUpToDate(cluster)
		}
		return !s.Moving && !slices.ContainsFunc(s.InRole(chaos.Cluster), isBehind)
	})
	if err != nil {
		return err
	}
	for _, owner := range workerOwners(r) {
		_, err := edit(ctx, r, owner, upgrade)
		// A step may have stopped the manager that serves the webhook, for any length of time.
		for kube.WebhookUnreachable(err) && ctx.Err() == nil {
			_, err = edit(ctx, r, owner, upgrade)
		}
		if err != nil {
			return fmt.Errorf("upgrading the workers: %w", err)
		}
	}
	return nil
}
