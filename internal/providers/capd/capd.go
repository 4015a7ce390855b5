// Package capd is the inventory and the faults of CAPD, whose machines are containers.
package capd

import (
	"context"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/sys/docker"
)

// Provider is the name of the built-in provider whose machines are containers.
const Provider = "capd-docker"

// Containers are CAPD's, in one engine.
type Containers struct{ docker.Engine }

// Inventory lists CAPD's containers.
func (e Containers) Inventory(ctx context.Context) ([]chaos.Resource, error) {
	containers, err := e.Containers(ctx)
	var resources []chaos.Resource
	for _, c := range containers {
		r := chaos.Resource{Kind: "Container", ID: c.ID, Name: c.Name, Cluster: c.Cluster}
		if c.Role != "external-load-balancer" {
			r.Machine = c.Name // CAPD keeps a Machine's name, if that starts with its cluster's.
		}
		resources = append(resources, r)
	}
	slices.SortFunc(resources, func(a, b chaos.Resource) int { return strings.Compare(a.Name, b.Name) })
	return resources, err
}

// Faults returns how the faults that need a provider are done to CAPD's containers.
func (e Containers) Faults() []chaos.Definition {
	lever := func(name string, do func(ctx context.Context, cluster, machine string) error) chaos.Definition {
		return chaos.Definition{Name: name, New: func(params map[string]string) chaos.Fault {
			return faults.Funcs{OnInject: func(ctx context.Context, t chaos.Target) error {
				return do(ctx, t.Clusters()[0].Name, params[faults.MachineParam])
			}}
		}}
	}
	// Naming a container that does not exist must fail, so it is looked up first.
	destroy := func(ctx context.Context, name string) error {
		id, err := e.Run(ctx, "container", "inspect", "--format", "{{.ID}}", name)
		if err != nil {
			return err
		}
		return e.Remove(ctx, id)
	}
	return []chaos.Definition{
		lever(faults.DestroyEndpoint, func(ctx context.Context, cluster, _ string) error { return destroy(ctx, cluster+"-lb") }),
		lever(faults.DestroyMachine, func(ctx context.Context, _, machine string) error { return destroy(ctx, machine) }),
		lever(faults.HangKubelet, func(ctx context.Context, _, machine string) error {
			_, err := e.Run(ctx, "exec", machine, "pkill", "-STOP", "--exact", "kubelet")
			return err
		}),
	}
}
