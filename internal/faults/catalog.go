// Package faults holds the built-in faults.
package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// The faults that decide whether a scenario may run.
const (
	KillController   = "kill-controller"
	DenyDelete       = "deny-delete"
	ForceDelete      = "force-delete"
	UnknownInfraKind = "unknown-infra-kind"
	MissingInfra     = "missing-infra-object"
	DrainTimeout     = "drain-timeout"
	DetachTimeout    = "detach-timeout"
	RunPod           = "run-pod"
	Pause            = "pause"
)

const pollEvery = 200 * time.Millisecond

// A Catalog holds the faults that scenarios can name with one provider.
type Catalog struct {
	Definitions map[string]chaos.Definition
	// Lacking says, for each built-in fault that this provider cannot do, why not.
	Lacking map[string]string
}

// NewCatalog joins the built-in faults with a provider's. A provider's definition
// with the name of a lever supplies that lever; any other name adds a fault.
func NewCatalog(provided []chaos.Definition) Catalog {
	c := Catalog{Definitions: map[string]chaos.Definition{}, Lacking: map[string]string{}}
	for _, d := range slices.Concat(contractFaults(), writeFaults(), provided) {
		c.Definitions[d.Name] = d
	}
	for _, l := range levers() {
		supplied, ok := c.Definitions[l.Name]
		if !ok {
			c.Lacking[l.Name] = l.purpose
		}
		c.Definitions[l.Name] = l.over(supplied)
	}
	return c
}

// Params returns a step's parameters, with the defaults of those that it leaves out.
func (c Catalog) Params(step chaos.Step) map[string]string {
	params := map[string]string{}
	for name, values := range c.Definitions[step.Inject].Params {
		if len(values) > 0 {
			params[name] = values[0]
		}
	}
	maps.Copy(params, step.With)
	return params
}

func contractFaults() []chaos.Definition {
	return []chaos.Definition{
		{Name: UnknownInfraKind, Armed: true, New: func(map[string]string) chaos.Fault { return unknownKind{} }},
		{Name: MissingInfra, Armed: true, New: func(map[string]string) chaos.Fault { return missingObject{} }},
		{Name: DenyDelete, Params: targets(chaos.InfraCluster, chaos.InfraMachine, chaos.ControlPlane),
			New: func(p map[string]string) chaos.Fault { return denyDelete{role: target(p)} }},
		{Name: "hold-finalizer", Armed: true, Params: targets(chaos.InfraCluster, chaos.InfraMachine, chaos.ControlPlane, chaos.Machine),
			New: func(p map[string]string) chaos.Fault { return holdFinalizer{role: target(p)} }},
		{Name: Pause, Params: targets(chaos.Cluster, chaos.InfraMachine, chaos.InfraCluster, chaos.MachineSet, chaos.MachineDeployment),
			New: func(p map[string]string) chaos.Fault { return pause{role: target(p)} }},
		{Name: ForceDelete, Params: targets(chaos.MachineSet, chaos.MachineDeployment),
			New: func(p map[string]string) chaos.Fault { return &forceDelete{role: target(p)} }},
		{Name: "health-check", Fixture: true, Params: targets(chaos.WorkerMachine, chaos.ControlPlaneMachine),
			New: func(p map[string]string) chaos.Fault { return &healthCheck{role: target(p)} }},
		{Name: RunPod, Fixture: true, Params: map[string][]string{"eviction": {"allowed", "forbidden"}},
			New: func(p map[string]string) chaos.Fault { return runPod{protected: p["eviction"] == "forbidden"} }},
		{Name: DrainTimeout, Fixture: true, New: func(map[string]string) chaos.Fault { return deletionTimeout{field: "nodeDrainTimeout", seconds: 30} }},
		{Name: DetachTimeout, Fixture: true, New: func(map[string]string) chaos.Fault {
			return deletionTimeout{field: "nodeVolumeDetachTimeout", seconds: 10}
		}},
		{Name: KillController, Shared: true, Params: map[string][]string{"name": {"core", "control-plane", "bootstrap"}},
			New: func(p map[string]string) chaos.Fault { return killController{name: p["name"]} }},
	}
}

func targets(roles ...chaos.Role) map[string][]string {
	var values []string
	for _, role := range roles {
		values = append(values, string(role))
	}
	return map[string][]string{"target": values}
}

func target(params map[string]string) chaos.Role { return chaos.Role(params["target"]) }

// present returns the objects in a role. A fault with nothing to act on has failed.
func present(t chaos.Target, role chaos.Role) ([]*unstructured.Unstructured, error) {
	objects := t.Objects(role)
	if len(objects) == 0 {
		return nil, fmt.Errorf("there is no %s", role)
	}
	return objects, nil
}

func editAll(ctx context.Context, t chaos.Target, objects []*unstructured.Unstructured, change func(*unstructured.Unstructured) error) error {
	var errs []error
	for _, o := range objects {
		errs = append(errs, kube.Edit(ctx, t.Management(), o, change))
	}
	return errors.Join(errs...)
}

// awaitAll waits until a role has objects and they all satisfy ok.
func awaitAll(ctx context.Context, t chaos.Target, role chaos.Role, what string, ok func(*unstructured.Unstructured) bool) error {
	err := t.Await(ctx, func() bool {
		objects := t.Objects(role)
		for _, o := range objects {
			if !ok(o) {
				return false
			}
		}
		return len(objects) > 0
	})
	if err != nil {
		return fmt.Errorf("waiting for every %s to %s: %w", role, what, err)
	}
	return nil
}

// permanent is embedded by faults that leave nothing to undo.
type permanent struct{}

func (permanent) Undo(context.Context, chaos.Target) error { return nil }
