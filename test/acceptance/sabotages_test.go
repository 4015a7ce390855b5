package acceptance

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/kube"
)

const (
	saboteur           = "capsize-e2e.github.io/sabotage"
	sabotagedCondition = "Sabotaged"
	sabotageHook       = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/sabotage"
)

// A sabotage is harm that no provider could withstand. It is added to a scenario as one more fault.
type sabotage struct {
	name string
	// before names the fault that it comes just before. Without one it is the first step.
	before string
	// beforeDelete puts it just before the first delete instead.
	beforeDelete bool
	// beforeExpect puts it just before the last step.
	beforeExpect bool
	// armed is for one that waits, in Verify, for its moment.
	armed bool
	faults.Funcs
}

type (
	action = func(context.Context, chaos.Target) error
	change = func(*unstructured.Unstructured) error
)

// holdCluster gives each Cluster a finalizer that no controller removes.
var holdCluster = sabotage{name: "hold-cluster", Funcs: faults.Funcs{
	OnInject: editTemplate("Cluster", func(o *unstructured.Unstructured) error {
		controllerutil.AddFinalizer(o, saboteur)
		return nil
	}),
	OnUndo: editRole(chaos.Cluster, func(o *unstructured.Unstructured) error {
		controllerutil.RemoveFinalizer(o, saboteur)
		return nil
	}),
}}

// gateAvailability makes the Cluster wait for a condition that nothing sets.
var gateAvailability = sabotage{name: "gate-availability", Funcs: faults.Funcs{
	OnInject: editTemplate("Cluster", addGate),
}}

// gateLater is gateAvailability for a cluster that must first be ready for the steps before.
var gateLater = sabotage{name: "gate-later", beforeExpect: true, Funcs: faults.Funcs{
	OnInject: editRole(chaos.Cluster, addGate),
	OnVerify: func(ctx context.Context, t chaos.Target) error {
		return t.Await(ctx, func() bool {
			available := meta.FindStatusCondition(kube.Conditions(t.Objects(chaos.Cluster)[0]), "Available")
			return available != nil && strings.Contains(available.Message, sabotagedCondition)
		})
	},
}}

func addGate(o *unstructured.Unstructured) error {
	gates := []any{map[string]any{"conditionType": sabotagedCondition}}
	return unstructured.SetNestedSlice(o.Object, gates, "spec", "availabilityGates")
}

// copyMachineSet gives the MachineDeployment a second MachineSet, as a controller that trusts its cache would.
var copyMachineSet = sabotage{name: "copy-machine-set", beforeExpect: true, Funcs: faults.Funcs{
	OnInject: createCopy(chaos.MachineSet, func(*unstructured.Unstructured) {}),
}}

// orphanInfraMachine leaves one that no Machine owns, as a retry that does not tidy up would.
var orphanInfraMachine = sabotage{name: "orphan-infra-machine", beforeExpect: true, Funcs: faults.Funcs{
	OnInject: createCopy(chaos.InfraMachine, func(o *unstructured.Unstructured) { o.SetOwnerReferences(nil) }),
}}

func createCopy(role chaos.Role, alter func(*unstructured.Unstructured)) action {
	return func(ctx context.Context, t chaos.Target) error {
		o := t.Objects(role)[0]
		o.SetName(o.GetName() + "-copy")
		o.SetResourceVersion("")
		o.SetFinalizers(nil)
		alter(o)
		return t.Management().Create(ctx, o)
	}
}

// deleteSoon deletes the template of the machines a moment into the next step's window.
var deleteSoon = sabotage{name: "delete-soon", beforeExpect: true, Funcs: faults.Funcs{
	OnInject: func(ctx context.Context, t chaos.Target) error {
		template := namedAfterCluster(t, "vmware.infrastructure.cluster.x-k8s.io/v1beta2", "VSphereMachineTemplate")
		// If this fails, so does the test.
		time.AfterFunc(10*time.Second, func() { _ = t.Management().Delete(context.WithoutCancel(ctx), template) })
		return nil
	},
}}

// pauseControlPlane keeps it from making a new kubeconfig.
var pauseControlPlane = sabotage{name: "pause-control-plane", beforeDelete: true, Funcs: faults.Funcs{
	OnInject: func(ctx context.Context, t chaos.Target) error { return pauseRole(ctx, t, chaos.ControlPlane) },
	OnUndo:   editRole(chaos.ControlPlane, removeAnnotation(kube.PausedAnnotation)),
}}

// gateSuccessors keeps the workers that are made from now on from booting, in a scenario that has no fault to follow.
var gateSuccessors = sabotage{name: "gate-successors", beforeDelete: true, Funcs: removeImage.Funcs}

// hookWorkers gives the workers a deletion hook that no controller answers.
var hookWorkers = sabotage{name: "hook-workers", before: "health-check", Funcs: faults.Funcs{
	OnInject: editRole(chaos.WorkerMachine, annotate(sabotageHook, "")),
	OnUndo:   editRole(chaos.WorkerMachine, removeAnnotation(sabotageHook)),
}}

// skipDrain lets the workers go without a look at their disruption budgets.
var skipDrain = sabotage{name: "skip-drain", before: "health-check", Funcs: faults.Funcs{
	OnInject: editRole(chaos.WorkerMachine, annotate("machine.cluster.x-k8s.io/exclude-node-draining", "")),
}}

// removeImage keeps every machine that is made from now on from booting.
var removeImage = sabotage{name: "remove-image", before: "health-check", Funcs: faults.Funcs{
	OnInject: func(ctx context.Context, t chaos.Target) error {
		template := namedAfterCluster(t, "vmware.infrastructure.cluster.x-k8s.io/v1beta2", "VSphereMachineTemplate")
		return kube.Edit(ctx, t.Management(), template, func(o *unstructured.Unstructured) error {
			return unstructured.SetNestedField(o.Object, "no-such-image", "spec", "template", "spec", "imageName")
		})
	},
}}

// loseBalancer removes the load balancer, and keeps the provider from making another.
var loseBalancer = sabotage{name: "lose-balancer", before: faults.DestroyMachine, Funcs: faults.Funcs{
	OnInject: func(ctx context.Context, t chaos.Target) error {
		if err := pauseRole(ctx, t, chaos.InfraCluster); err != nil {
			return err
		}
		service := namedAfterCluster(t, "vmoperator.vmware.com/v1alpha5", "VirtualMachineService")
		return t.Management().Delete(ctx, service)
	},
	OnVerify: func(ctx context.Context, t chaos.Target) error {
		return t.Await(ctx, func() bool { return t.Holds(chaos.Trigger{Role: chaos.Endpoint, State: chaos.Gone}) })
	},
	OnUndo: editRole(chaos.InfraCluster, removeAnnotation(kube.PausedAnnotation)),
}}

// silenceCluster stops core and erases the Cluster's conditions, once there is something for them to tell.
var silenceCluster = sabotage{name: "silence-cluster", armed: true, Funcs: faults.Funcs{
	OnVerify: func(ctx context.Context, t chaos.Target) error {
		deleting := chaos.Trigger{Role: chaos.InfraCluster, State: chaos.Deleting}
		if err := t.Await(ctx, func() bool { return t.Holds(deleting) }); err != nil {
			return err
		}
		if err := pauseRole(ctx, t, chaos.Cluster); err != nil {
			return err
		}
		erase := client.RawPatch(types.MergePatchType, []byte(`{"status": {"conditions": null}}`))
		return t.Management().Status().Patch(ctx, t.Objects(chaos.Cluster)[0], erase)
	},
	OnUndo: editRole(chaos.Cluster, removeAnnotation(kube.PausedAnnotation)),
}}

// pauseRole returns once the controller has stopped.
func pauseRole(ctx context.Context, t chaos.Target, role chaos.Role) error {
	pause := editRole(role, annotate(kube.PausedAnnotation, ""))
	if err := pause(ctx, t); err != nil {
		return err
	}
	return t.Await(ctx, func() bool { return slices.ContainsFunc(t.Objects(role), reportsPaused) })
}

func reportsPaused(o *unstructured.Unstructured) bool {
	return meta.IsStatusConditionTrue(kube.Conditions(o), "Paused")
}

func namedAfterCluster(t chaos.Target, apiVersion, kind string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion(apiVersion)
	o.SetKind(kind)
	o.SetNamespace(t.Clusters()[0].Namespace)
	o.SetName(t.Clusters()[0].Name)
	return o
}

// editTemplate changes the objects of a kind before they are created.
func editTemplate(kind string, edit change) action {
	return func(_ context.Context, t chaos.Target) error {
		var errs []error
		for _, o := range t.Objects(chaos.Manifest) {
			if o.GetKind() == kind {
				errs = append(errs, edit(o))
			}
		}
		return errors.Join(errs...)
	}
}

func editRole(role chaos.Role, edit change) action {
	return func(ctx context.Context, t chaos.Target) error {
		var errs []error
		for _, o := range t.Objects(role) {
			errs = append(errs, kube.Edit(ctx, t.Management(), o, edit))
		}
		return errors.Join(errs...)
	}
}

func annotate(key, value string) change {
	return func(o *unstructured.Unstructured) error {
		return unstructured.SetNestedField(o.Object, value, "metadata", "annotations", key)
	}
}

func removeAnnotation(key string) change {
	return func(o *unstructured.Unstructured) error {
		unstructured.RemoveNestedField(o.Object, "metadata", "annotations", key)
		return nil
	}
}
