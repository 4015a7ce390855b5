// Package sim is the runner's side of the simulated vSphere: its inventory, its
// levers and the names that both sides use. It links none of the stand-ins.
package sim

// Provider is the name of the built-in provider.
const Provider = "vsphere-sim"

// A Defect is a bug that the stand-in provider, or its vm-operator, can be made to have.
// Only they are told of it.
type Defect string

// The defects.
const (
	EndpointNotReconciled Defect = "endpoint-not-reconciled"
	EndpointNewAddress    Defect = "endpoint-new-address"
	EndpointRemovedEarly  Defect = "endpoint-removed-early"
	InfraDeletedEarly     Defect = "infra-deleted-early"
	ConfigMapLeak         Defect = "configmap-leak"
	DiskBlocksDelete      Defect = "disk-blocks-delete"
	DiskDestroyed         Defect = "disk-destroyed"
	VMLeak                Defect = "vm-leak"
	DuplicateVM           Defect = "duplicate-vm"
	BadSpecBlocksDelete   Defect = "bad-spec-blocks-delete"
	MissingVMBlocksDelete Defect = "missing-vm-blocks-delete"
	// These two show only when a fault falls between two particular writes.
	FinalizerAfterCreate  Defect = "finalizer-after-create"
	CleanupAfterFinalizer Defect = "cleanup-after-finalizer"
)

// Defects lists them all.
func Defects() []Defect {
	return []Defect{EndpointNotReconciled, EndpointNewAddress, EndpointRemovedEarly, InfraDeletedEarly, ConfigMapLeak,
		DiskBlocksDelete, DiskDestroyed, VMLeak, DuplicateVM, BadSpecBlocksDelete, MissingVMBlocksDelete, FinalizerAfterCreate, CleanupAfterFinalizer}
}
