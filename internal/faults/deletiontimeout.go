package faults

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
)

// drainTimeout limits how long a worker's deletion waits for its drain.
func drainTimeout() Definition {
	return deletionTimeout{field: "nodeDrainTimeout", seconds: 30}.define("drain-timeout")
}

// detachTimeout limits how long a worker's deletion waits for its volumes.
func detachTimeout() Definition {
	return deletionTimeout{field: "nodeVolumeDetachTimeout", seconds: 10}.define("detach-timeout")
}

type deletionTimeout struct {
	permanent
	// field is the name on v1beta1.
	field   string
	seconds int64
}

func (f deletionTimeout) define(name string) Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:    name,
			Fixture: true,
			New:     func(map[string]string) chaos.Fault { return f },
		},
		Traits: Traits{NeedsRoles: []chaos.Role{chaos.MachineDeployment}, EditsTemplate: true},
	}
}

// path leads to the timeout in a Machine of an object's API version.
func (f deletionTimeout) path(o *unstructured.Unstructured) []string {
	if isV1beta1(o) {
		return []string{"spec", f.field}
	}
	return []string{"spec", "deletion", f.field + "Seconds"}
}

// Inject goes through the MachineDeployment, which would undo a change made to its Machines.
func (f deletionTimeout) Inject(ctx context.Context, t chaos.Target) error {
	deployments, err := present(t, chaos.MachineDeployment)
	if err != nil {
		return err
	}
	return editAll(ctx, t, deployments, func(o *unstructured.Unstructured) error {
		path := append([]string{"spec", "template"}, f.path(o)...)
		if isV1beta1(o) {
			return unstructured.SetNestedField(o.Object, fmt.Sprintf("%ds", f.seconds), path...)
		}
		return unstructured.SetNestedField(o.Object, f.seconds, path...)
	})
}

func (f deletionTimeout) Verify(ctx context.Context, t chaos.Target) error {
	return awaitAll(ctx, t, chaos.WorkerMachine, "have the timeout", func(o *unstructured.Unstructured) bool {
		_, isSet, _ := unstructured.NestedFieldNoCopy(o.Object, f.path(o)...)
		return isSet
	})
}
