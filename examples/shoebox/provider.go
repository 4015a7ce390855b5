package main

import (
	"example.com/shoebox/cloud"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	coreAPI           = schema.GroupVersion{Group: "cluster.x-k8s.io", Version: "v1beta1"}
	infrastructureAPI = schema.GroupVersion{Group: "infrastructure.cluster.x-k8s.io", Version: "v1alpha1"}
	controlPlaneAPI   = schema.GroupVersion{Group: "controlplane.cluster.x-k8s.io", Version: "v1alpha1"}
)

// provider creates and removes what shoebox's objects stand for.
type provider struct {
	client.Client
	cloud cloud.Client
	// leak switches on a bug for Capsize to catch: VMs are left behind.
	leak bool
}

// setupWithManager adds a controller for each of shoebox's kinds.
func (p *provider) setupWithManager(mgr ctrl.Manager) error {
	reconcilers := []*reconciler{
		{
			kind:   infrastructureAPI.WithKind("ShoeboxCluster"),
			create: p.createNetwork,
			remove: p.removeNetwork,
		},
		{
			kind:   controlPlaneAPI.WithKind("ShoeboxControlPlane"),
			create: p.createControlPlane,
			remove: p.removeControlPlane,
		},
		{
			kind:   infrastructureAPI.WithKind("ShoeboxMachine"),
			create: p.createMachine,
			remove: p.removeVM,
		},
		{
			kind:   infrastructureAPI.WithKind("ShoeboxMachinePool"),
			create: p.createPool,
			remove: p.removeVM,
		},
	}
	for _, r := range reconcilers {
		if err := r.setupWithManager(mgr); err != nil {
			return err
		}
	}
	return nil
}
