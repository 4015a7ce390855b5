// Package vspheresim is the runner's side of the simulated vSphere: its inventory, its
// provider-supplied faults and the names that both sides use. It links none of the simulation.
package vspheresim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// Provider is the name of the built-in provider.
const Provider = "vsphere-sim"

// A Defect is a seeded bug that the simulated provider, its vm-operator or its guests can be made to have.
// Only they are told of it.
type Defect string

// The defects. docs/vsphere.md describes each.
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

	// These leave what a search for the cluster's name, just after the teardown, can miss.
	AnonymousObjectLeak Defect = "anonymous-object-leak"
	StatusEntryLeak     Defect = "status-entry-leak"
	ListItemLeak        Defect = "list-item-leak"
	StringItemLeak      Defect = "string-item-leak"
	UIDKeyLeak          Defect = "uid-key-leak"
	AddressKeyLeak      Defect = "address-key-leak"
	LateObjectLeak      Defect = "late-object-leak"
	NodeLeak            Defect = "node-leak"

	// With these, every cluster still comes up and goes in time.
	PanicOnDelete      Defect = "panic-on-delete"
	ExitOnDelete       Defect = "exit-on-delete"
	HotLoop            Defect = "hot-loop"
	FlappingCondition  Defect = "flapping-condition"
	EditsOtherClusters Defect = "edits-other-clusters"
	WritesWhilePaused  Defect = "writes-while-paused"
	DeletesWhilePaused Defect = "deletes-while-paused"

	// These show only in the life between a cluster's creation and its teardown.
	ScaleDownKeepsVM     Defect = "scale-down-keeps-vm"
	UpgradeKeepsImage    Defect = "upgrade-keeps-image"
	ReleaseRollsMachines Defect = "release-rolls-machines"
	MoveDestroysVM       Defect = "move-destroys-vm"
	MoveDropsEndpoint    Defect = "move-drops-endpoint"
	TrustsStaleCache     Defect = "trusts-stale-cache"
	DeleteNeedsSecret    Defect = "delete-needs-secret"

	// These two show only when a fault falls between two particular writes.
	FinalizerAfterCreate  Defect = "finalizer-after-create"
	CleanupAfterFinalizer Defect = "cleanup-after-finalizer"

	// HoldsAnonymousObject is no bug. It is AnonymousObjectLeak with a clean-up that works, and must pass.
	HoldsAnonymousObject Defect = "holds-anonymous-object"
)

// Defects lists them all.
func Defects() DefectSet {
	return DefectSet{
		EndpointNotReconciled, EndpointNewAddress, EndpointRemovedEarly, InfraDeletedEarly, ConfigMapLeak,
		DiskBlocksDelete, DiskDestroyed, VMLeak, DuplicateVM, BadSpecBlocksDelete, MissingVMBlocksDelete,
		AnonymousObjectLeak, StatusEntryLeak, ListItemLeak, StringItemLeak, UIDKeyLeak, AddressKeyLeak,
		LateObjectLeak, NodeLeak,
		PanicOnDelete, ExitOnDelete, HotLoop, FlappingCondition, EditsOtherClusters,
		WritesWhilePaused, DeletesWhilePaused,
		ScaleDownKeepsVM, UpgradeKeepsImage, ReleaseRollsMachines, MoveDestroysVM, MoveDropsEndpoint,
		TrustsStaleCache, DeleteNeedsSecret,
		FinalizerAfterCreate, CleanupAfterFinalizer,
		HoldsAnonymousObject,
	}
}

// A DefectSet is the defects that are switched on.
type DefectSet []Defect

// ParseDefects reads names that are separated by commas.
func ParseDefects(list string) (DefectSet, error) {
	var set DefectSet
	for name := range strings.SplitSeq(list, ",") {
		defect := Defect(strings.TrimSpace(name))
		if defect == "" {
			return nil, fmt.Errorf("the list of defects %q has an empty name", list)
		}
		if err := yamlfile.OneOf("defect", defect, Defects()...); err != nil {
			return nil, err
		}
		set = append(set, defect)
	}
	return set, nil
}

// Has reports whether a defect is switched on.
func (s DefectSet) Has(defect Defect) bool { return slices.Contains(s, defect) }

// String is the form that ParseDefects reads.
func (s DefectSet) String() string {
	var names []string
	for _, defect := range s {
		names = append(names, string(defect))
	}
	return strings.Join(names, ",")
}
