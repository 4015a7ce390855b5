package main

import (
	"context"

	"example.com/shoebox/cloud"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (p *provider) createNetwork(ctx context.Context, o, _ *unstructured.Unstructured) (works bool, err error) {
	name := clusterName(o)
	return p.cloud.Ensure(ctx, cloud.Resource{Kind: cloud.Network, ID: name, Cluster: name})
}

// removeNetwork waits for the Machines, whose VMs are on it.
func (p *provider) removeNetwork(ctx context.Context, o *unstructured.Unstructured) (gone bool, err error) {
	machines := &unstructured.UnstructuredList{}
	machines.SetGroupVersionKind(coreAPI.WithKind("MachineList"))
	ofCluster := client.MatchingLabels{clusterLabel: clusterName(o)}
	if err := p.List(ctx, machines, client.InNamespace(o.GetNamespace()), ofCluster); err != nil {
		return false, err
	}
	if len(machines.Items) > 0 {
		return false, nil
	}
	return true, p.cloud.Remove(ctx, cloud.Network, clusterName(o))
}

// createMachine names the VM after its object, as Cluster API names that after the Machine.
func (p *provider) createMachine(ctx context.Context, o, cluster *unstructured.Unstructured) (works bool, err error) {
	if isReady(o) {
		return true, nil // A VM that has been lost is not made again.
	}
	vm := cloud.Resource{Kind: cloud.VM, ID: o.GetName(), Cluster: clusterName(o), Machine: o.GetName()}
	if err := unstructured.SetNestedField(o.Object, providerID(vm), "spec", "providerID"); err != nil {
		return false, err
	}
	return p.boot(ctx, cluster, vm)
}

// createPool makes a pool of one VM, with no Machine.
func (p *provider) createPool(ctx context.Context, o, cluster *unstructured.Unstructured) (works bool, err error) {
	vm := cloud.Resource{Kind: cloud.VM, ID: o.GetName(), Cluster: clusterName(o)}
	providerIDs := []string{providerID(vm)}
	if err := unstructured.SetNestedStringSlice(o.Object, providerIDs, "spec", "providerIDList"); err != nil {
		return false, err
	}
	if err := unstructured.SetNestedField(o.Object, int64(1), "status", "replicas"); err != nil {
		return false, err
	}
	return p.boot(ctx, cluster, vm)
}

// removeVM removes the VM of a machine or of a pool.
func (p *provider) removeVM(ctx context.Context, o *unstructured.Unstructured) (gone bool, err error) {
	if p.leak {
		return true, nil
	}
	return true, p.cloud.Remove(ctx, cloud.VM, o.GetName())
}

// boot makes a VM, once it has a control plane to join.
func (p *provider) boot(ctx context.Context, cluster *unstructured.Unstructured, vm cloud.Resource) (bool, error) {
	if !isTrue(cluster, "status", "controlPlaneReady") {
		return false, nil
	}
	vm.ProviderID = providerID(vm)
	return p.cloud.Ensure(ctx, vm)
}

func providerID(vm cloud.Resource) string { return "shoebox://" + vm.ID }
