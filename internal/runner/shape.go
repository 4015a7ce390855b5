package runner

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/steps"
)

// A shape says what a template's clusters are made of.
type shape struct {
	// lacks maps the roles that no object will have to what a message calls them.
	lacks map[chaos.Role]string
	// managed means that a ClusterClass makes the Cluster's objects, and reverts changes to them.
	managed bool
}

// SkipReason says why a scenario does not apply to the clusters of its template, if it does not.
func (p *Provider) SkipReason(s chaos.Scenario) string {
	objects, err := p.Render(s.Cluster, "namespace", []string{"cluster"})
	if err != nil {
		return "" // That is bad input, and no reason to skip.
	}
	sh := shapeOf(objects, s.Cluster)
	for _, traits := range steps.Traits(p.Catalog, s) {
		for _, role := range traits.NeedsRoles {
			if what := sh.lacks[role]; what != "" {
				return fmt.Sprintf("the clusters of %s have no %s", p.Name, what)
			}
		}
		if version := find(objects, "Cluster", "cluster").GroupVersionKind().Version; traits.BreaksConversion && p.CoreVersion != "" && version != p.CoreVersion && !sh.managed {
			return fmt.Sprintf("Cluster API refuses an unknown kind in a Cluster that is written as %s, as that of %s is", version, p.Name)
		}
		if traits.EditsTemplate && sh.managed {
			return "it changes or deletes objects that the template of " + p.Name + " leaves to a ClusterClass"
		}
	}
	return ""
}

func shapeOf(objects []*unstructured.Unstructured, asked chaos.Shape) shape {
	cluster := find(objects, "Cluster", "cluster")
	sh := shape{lacks: map[chaos.Role]string{}, managed: classOf(cluster) != ""}
	infra, controlPlane := kube.Has(cluster, "spec", "infrastructureRef"), kube.Has(cluster, "spec", "controlPlaneRef")
	deployments, _, _ := unstructured.NestedSlice(cluster.Object, "spec", "topology", "workers", "machineDeployments")
	deployment, workers, controlPlaneMachines := len(deployments) > 0, false, false
	if sh.managed {
		// Of a ClusterClass that is not in sight, the most is assumed.
		class := find(objects, "ClusterClass", classOf(cluster))
		infra, controlPlane = class == nil || kube.Has(class, "spec", "infrastructure"), true
		controlPlaneMachines = class == nil || kube.Has(class, "spec", "controlPlane", "machineInfrastructure")
	}
	if o := find(objects, kube.String(cluster, "spec", "controlPlaneRef", "kind"), kube.String(cluster, "spec", "controlPlaneRef", "name")); o != nil {
		controlPlaneMachines = kube.Has(o, "spec", "machineTemplate") || kube.Has(o, "spec", "infrastructureTemplate") || kube.Has(o, "spec", "infrastructureRef")
	}
	for _, o := range objects {
		_, inControlPlane := o.GetLabels()[kube.ControlPlaneLabel]
		deployment = deployment || o.GetKind() == "MachineDeployment"
		workers = workers || o.GetKind() == "MachineSet" || o.GetKind() == "Machine" && !inControlPlane
		controlPlaneMachines = controlPlaneMachines || o.GetKind() == "Machine" && inControlPlane
	}
	workers = workers || deployment && ptr.Deref(asked.WorkerMachines, 1) > 0
	unless := func(present bool, what string, roles ...chaos.Role) {
		for _, role := range roles {
			if !present {
				sh.lacks[role] = what
			}
		}
	}
	unless(infra, "infrastructure cluster", chaos.InfraCluster)
	unless(controlPlane, "control plane object", chaos.ControlPlane)
	unless(controlPlaneMachines, "control plane Machines", chaos.ControlPlaneMachine)
	unless(deployment, "MachineDeployment", chaos.MachineDeployment, chaos.MachineSet)
	unless(workers, "worker Machines outside a MachinePool", chaos.WorkerMachine)
	unless(workers || controlPlaneMachines, "Machines outside a MachinePool", chaos.Machine, chaos.InfraMachine)
	return sh
}
