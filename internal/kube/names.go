package kube

import "strings"

// CoreVersion is the API version that the pinned release of Cluster API prefers. A run asks its server instead.
const CoreVersion = "v1beta2"

// OldCoreVersion is the newest that Cluster API serves before v1.11.
const OldCoreVersion = "v1beta1"

// Names fixed by the Cluster API contract.
const (
	CoreGroup         = "cluster.x-k8s.io"
	ClusterNameLabel  = "cluster.x-k8s.io/cluster-name"
	ControlPlaneLabel = "cluster.x-k8s.io/control-plane"
	ProviderLabel     = "cluster.x-k8s.io/provider"
	PausedAnnotation  = "cluster.x-k8s.io/paused"
	// IPAMGroup has the claims and the addresses that core defines, and that an IPAM provider works on.
	IPAMGroup = "ipam.cluster.x-k8s.io"
	// MoveAnnotation is what clusterctl puts on an object that it is about to delete, having copied it.
	MoveAnnotation = "clusterctl.cluster.x-k8s.io/delete-for-move"
)

// The annotations by which a user keeps a controller from its work.
const (
	DisableMachineCreateAnnotation = "cluster.x-k8s.io/disable-machine-create"
	ManagedByAnnotation            = "cluster.x-k8s.io/managed-by"
	SkipRemediationAnnotation      = "cluster.x-k8s.io/skip-remediation"
	BlockMoveAnnotation            = "clusterctl.cluster.x-k8s.io/block-move"
	// BeforeUpgradePrefix begins those that hold a Cluster's upgrade.
	BeforeUpgradePrefix = "before-upgrade.hook.cluster.cluster.x-k8s.io/"
)

// Capsize's own names.
const (
	// OwnedLabel marks the namespaces that Capsize made, and what it made outside them.
	OwnedLabel = "capsize-e2e.github.io/owned"
	// HeldFinalizer is the finalizer that Capsize adds to keep an object from going.
	HeldFinalizer = "capsize-e2e.github.io/hold"
	// FieldManager is the name under which the API server records Capsize's own writes.
	FieldManager = "capsize"
)

// IsKubernetes holds for the field managers of Kubernetes' own components.
func IsKubernetes(manager string) bool {
	switch manager {
	case "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "clusterrole-aggregation-controller":
		return true
	}
	return false
}

// IsController holds for a field manager that is not Capsize, a person with kubectl, or Kubernetes itself.
func IsController(manager string) bool {
	return manager != FieldManager && !strings.HasPrefix(manager, "kubectl") && !IsKubernetes(manager)
}

// IsComponentOf matches a scenario's name for a manager with clusterctl's, such as bootstrap-kubeadm.
func IsComponentOf(manager, component string) bool {
	if manager == "core" {
		return component == "cluster-api"
	}
	return component == manager || strings.HasPrefix(component, manager+"-")
}
