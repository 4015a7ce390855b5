package runner

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/steps"
)

// A shape says what a template's clusters are made of.
type shape struct {
	infraCluster, controlPlane, controlPlaneMachines, machineDeployment, workers bool
	// managed means that a ClusterClass makes the Cluster's objects, and reverts changes to them.
	managed bool
	// version is the API version in which the Cluster is written.
	version string
}

// Serves reports whether a Cluster API that has nothing newer than coreVersion could take a template.
// It goes by the text, since the variables may not be known yet.
func Serves(coreVersion string, template []byte) bool {
	return coreVersion != kube.OldCoreVersion || !newCoreAPI.Match(template)
}

var newCoreAPI = regexp.MustCompile(`apiVersion"?: *["']?` + regexp.QuoteMeta(kube.CoreGroup+"/"+kube.CoreVersion))

// SkipReason says why a scenario does not apply to the clusters of its template, if it does not.
func (p *Provider) SkipReason(s chaos.Scenario) string {
	// The bystander has the default template.
	for _, flavor := range []string{DefaultFlavor, s.Cluster.Flavor} {
		if !Serves(p.CoreVersion, p.Templates[flavor]) {
			const format = "the %s template of %s is written as %s, which needs Cluster API v1.11 or later"
			return fmt.Sprintf(format, flavor, p.Name, kube.CoreVersion)
		}
	}
	objects, err := p.renderSample(s.Cluster)
	if err != nil {
		return "" // That is bad input, and no reason to skip.
	}
	cluster := shapeOf(objects, s.Cluster)
	needsConversion := p.CoreVersion != "" && cluster.version != p.CoreVersion
	for _, traits := range steps.Traits(p.Catalog, s) {
		for _, role := range traits.NeedsRoles {
			if what, present := cluster.has(role); !present {
				return fmt.Sprintf("the clusters of %s have no %s", p.Name, what)
			}
		}
		if traits.BreaksConversion && needsConversion && !cluster.managed {
			return fmt.Sprintf(
				"Cluster API refuses an unknown kind in a Cluster that is written as %s, as that of %s is",
				cluster.version, p.Name)
		}
		if traits.EditsTemplate && cluster.managed {
			return "it changes or deletes objects that the template of " + p.Name + " leaves to a ClusterClass"
		}
	}
	return ""
}

// has reports whether any object will have a role, and what a message calls such objects.
func (s shape) has(role chaos.Role) (what string, present bool) {
	switch role {
	case chaos.InfraCluster:
		return "infrastructure cluster", s.infraCluster
	case chaos.ControlPlane:
		return "control plane object", s.controlPlane
	case chaos.ControlPlaneMachine:
		return "control plane Machines", s.controlPlaneMachines
	case chaos.MachineDeployment, chaos.MachineSet:
		return "MachineDeployment", s.machineDeployment
	case chaos.WorkerMachine:
		return "worker Machines outside a MachinePool", s.workers
	case chaos.Machine, chaos.InfraMachine:
		return "Machines outside a MachinePool", s.workers || s.controlPlaneMachines
	}
	return "", true
}

func shapeOf(objects []*unstructured.Unstructured, asked chaos.Shape) shape {
	cluster := find(objects, "Cluster", sampleCluster)
	deployments, _, _ := unstructured.NestedSlice(cluster.Object, "spec", "topology", "workers", "machineDeployments")
	s := shape{
		infraCluster:      kube.Has(cluster, "spec", "infrastructureRef"),
		controlPlane:      kube.Has(cluster, "spec", "controlPlaneRef"),
		machineDeployment: len(deployments) > 0,
		managed:           classOf(cluster) != "",
		version:           cluster.GroupVersionKind().Version,
	}
	if s.managed {
		// Of a ClusterClass that is not in sight, the most is assumed.
		class := find(objects, "ClusterClass", classOf(cluster))
		s.infraCluster = class == nil || kube.Has(class, "spec", "infrastructure")
		s.controlPlane = true
		s.controlPlaneMachines = class == nil || kube.Has(class, "spec", "controlPlane", "machineInfrastructure")
	}
	controlPlaneKind := kube.String(cluster, "spec", "controlPlaneRef", "kind")
	controlPlaneName := kube.String(cluster, "spec", "controlPlaneRef", "name")
	if controlPlane := find(objects, controlPlaneKind, controlPlaneName); controlPlane != nil {
		s.controlPlaneMachines = makesMachines(controlPlane)
	}
	for _, o := range objects {
		s.add(o)
	}
	if s.machineDeployment && ptr.Deref(asked.WorkerMachines, 1) > 0 {
		s.workers = true
	}
	return s
}

// add notes the Machines that one object of a template is, or makes.
func (s *shape) add(o *unstructured.Unstructured) {
	_, inControlPlane := o.GetLabels()[kube.ControlPlaneLabel]
	switch kind := o.GetKind(); {
	case kind == "MachineDeployment":
		s.machineDeployment = true
	case kind == "Machine" && inControlPlane:
		s.controlPlaneMachines = true
	case kind == "Machine", kind == "MachineSet":
		s.workers = true
	}
}

// makesMachines tells a control plane with Machines from a hosted one, by the fields that providers use.
func makesMachines(controlPlane *unstructured.Unstructured) bool {
	for _, field := range []string{"machineTemplate", "infrastructureTemplate", "infrastructureRef"} {
		if kube.Has(controlPlane, "spec", field) {
			return true
		}
	}
	return false
}
