package steps

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// maxMachines keeps a slip from filling a cloud.
const maxMachines = 1000

// The labels that the topology controller puts on what it manages.
const (
	topologyOwnedLabel      = "topology.cluster.x-k8s.io/owned"
	topologyDeploymentLabel = "topology.cluster.x-k8s.io/deployment-name"
)

// scaleAction asks for another number of Machines, and does not wait for them.
func scaleAction() action {
	return action{
		key:      "scale",
		value:    func(step chaos.Step) string { return string(step.Scale) },
		options:  []string{"to", "selector"},
		disturbs: true,
		validate: validateScale,
		traits:   scaleTraits,
		run:      runScale,
	}
}

func validateScale(_ *validation, step chaos.Step) error {
	target := timeline.ParseTarget(step.Scale)
	if target.Role != chaos.MachineDeployment && target.Role != chaos.ControlPlane {
		scalable := []chaos.Role{chaos.MachineDeployment, chaos.ControlPlane}
		return yamlfile.At(yamlfile.Unknown("role to scale", step.Scale, scalable), "scale")
	}
	if step.To == "" {
		return errors.New("scale needs to, a number of Machines")
	}
	least := 0
	if target.Role == chaos.ControlPlane {
		least = 1
	}
	if n, err := strconv.Atoi(step.To); err != nil || n < least || n > maxMachines {
		return yamlfile.At(fmt.Errorf("to is %q; want a number from %d to %d", step.To, least, maxMachines), "to")
	}
	return validateTarget(step, "scale", step.Scale)
}

func scaleTraits(_ faults.Catalog, step chaos.Step) faults.Traits {
	needed := chaos.MachineDeployment
	if timeline.ParseTarget(step.Scale).Role == chaos.ControlPlane {
		needed = chaos.ControlPlaneMachine
	}
	return faults.Traits{NeedsRoles: []chaos.Role{needed}, NeedsWorkload: true}
}

func runScale(ctx context.Context, r Runner, step chaos.Step) error {
	if err := refuseDuringMove(r); err != nil {
		return err
	}
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	replicas, err := strconv.ParseInt(step.To, 10, 64)
	if err != nil {
		return err
	}
	_, owners, err := matching(ctx, r, step, step.Scale)
	if err != nil {
		return err
	}
	uids := uidsOf(owners)
	if err := r.AwaitRecorded(ctx, uids); err != nil {
		return err
	}
	to := strconv.FormatInt(replicas, 10)
	r.Act(timeline.Action{Verb: timeline.Scaling, Subject: string(step.Scale), UIDs: uids, To: to})
	changedAny := false
	for _, owner := range owners {
		changed, err := scaleOwner(ctx, r, owner, replicas)
		if err != nil {
			return err
		}
		changedAny = changedAny || changed
	}
	if !changedAny {
		return fmt.Errorf("the %s asks for %d Machines already", step.Scale, replicas)
	}
	return nil
}

// scaleOwner goes through the topology if that manages the owner, since it would undo any other change.
func scaleOwner(ctx context.Context, r Runner, owner *unstructured.Unstructured, replicas int64) (bool, error) {
	labels := owner.GetLabels()
	if _, managed := labels[topologyOwnedLabel]; !managed {
		return edit(ctx, r, owner, setField(replicas, "spec", "replicas"))
	}
	clusters := r.Objects(chaos.Cluster + chaos.Role("/"+labels[kube.ClusterNameLabel]))
	if len(clusters) == 0 {
		return false, fmt.Errorf("%s has no Cluster", kube.Name(owner))
	}
	if owner.GetKind() != string(chaos.MachineDeployment) {
		return edit(ctx, r, clusters[0], setField(replicas, "spec", "topology", "controlPlane", "replicas"))
	}
	return edit(ctx, r, clusters[0], func(cluster *unstructured.Unstructured) error {
		path := []string{"spec", "topology", "workers", "machineDeployments"}
		list, _, _ := unstructured.NestedFieldNoCopy(cluster.Object, path...)
		deployments, _ := list.([]any)
		for _, item := range deployments {
			if deployment, _ := item.(map[string]any); deployment["name"] == labels[topologyDeploymentLabel] {
				deployment["replicas"] = replicas
				return nil
			}
		}
		return fmt.Errorf("its topology does not list %s", kube.Name(owner))
	})
}
