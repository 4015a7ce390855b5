package main

import (
	"context"
	"errors"

	"example.com/shoebox/cloud"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (p *provider) createNetwork(_ context.Context, o, _ *unstructured.Unstructured) (bool, error) {
	return p.cloud.Ensure(cloud.Resource{Kind: "Network", ID: clusterName(o), Cluster: clusterName(o)})
}

// removeNetwork waits for the Machines, whose VMs are on it.
func (p *provider) removeNetwork(ctx context.Context, o, _ *unstructured.Unstructured) (bool, error) {
	machines := &unstructured.UnstructuredList{}
	machines.SetGroupVersionKind(core.WithKind("MachineList"))
	if err := p.List(ctx, machines, client.InNamespace(o.GetNamespace()), client.MatchingLabels{clusterLabel: clusterName(o)}); err != nil || len(machines.Items) > 0 {
		return false, err
	}
	return true, p.cloud.Remove("Network", clusterName(o))
}

// createMachine names the VM after its object, as Cluster API names that after the Machine.
func (p *provider) createMachine(ctx context.Context, o, cluster *unstructured.Unstructured) (bool, error) {
	if is(o, "status", "ready") {
		return true, nil // A VM that has been lost is not made again.
	}
	works, err := p.boot(ctx, cluster, cloud.Resource{Kind: "VM", ID: o.GetName(), Cluster: clusterName(o), Machine: o.GetName()})
	return works, errors.Join(err, unstructured.SetNestedField(o.Object, providerID(o.GetName()), "spec", "providerID"))
}

func (p *provider) removeMachine(_ context.Context, o, _ *unstructured.Unstructured) (bool, error) {
	if p.leak {
		return true, nil
	}
	return true, p.cloud.Remove("VM", o.GetName())
}

// createPool makes a pool of one VM, with no Machine.
func (p *provider) createPool(ctx context.Context, o, cluster *unstructured.Unstructured) (bool, error) {
	works, err := p.boot(ctx, cluster, cloud.Resource{Kind: "VM", ID: o.GetName(), Cluster: clusterName(o)})
	return works, errors.Join(err, unstructured.SetNestedStringSlice(o.Object, []string{providerID(o.GetName())}, "spec", "providerIDList"),
		unstructured.SetNestedField(o.Object, int64(1), "status", "replicas"))
}

func providerID(vm string) string { return "shoebox://" + vm }

// boot makes a VM, and then its Node.
func (p *provider) boot(ctx context.Context, cluster *unstructured.Unstructured, vm cloud.Resource) (bool, error) {
	if !is(cluster, "status", "controlPlaneReady") {
		return false, nil
	}
	if works, err := p.cloud.Ensure(vm); !works {
		return false, err
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: vm.ID}, Spec: corev1.NodeSpec{ProviderID: providerID(vm.ID)}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	for _, pressure := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: pressure, Status: corev1.ConditionFalse})
	}
	return true, client.IgnoreAlreadyExists(p.workloads.GetResourceGroup(vm.Cluster).GetClient().Create(ctx, node))
}
