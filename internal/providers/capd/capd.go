// Package capd is the inventory and the faults of CAPD, whose machines are containers.
package capd

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/sys/docker"
)

// Provider is the name of the built-in provider whose machines are containers.
const Provider = "capd-docker"

const loadBalancerRole = "external-load-balancer"

// Containers are CAPD's, in one engine.
type Containers struct {
	Engine docker.Engine
}

// Inventory lists CAPD's containers.
func (c Containers) Inventory(ctx context.Context) ([]chaos.Resource, error) {
	containers, err := c.Engine.Containers(ctx)
	var resources []chaos.Resource
	for _, container := range containers {
		// The target of a move has the same labels, and is made in the middle of a run.
		if strings.HasPrefix(container.Cluster, docker.ManagementPrefix) {
			continue
		}
		r := chaos.Resource{Kind: "Container", ID: container.ID, Name: container.Name, Cluster: container.Cluster}
		if container.Role != loadBalancerRole {
			r.Machine = container.Name // CAPD keeps a Machine's name, if that starts with its cluster's.
		}
		resources = append(resources, r)
	}
	slices.SortFunc(resources, func(a, b chaos.Resource) int { return strings.Compare(a.Name, b.Name) })
	return resources, err
}

// KubeletLog reads the journal in a Machine's container, which works while the kubelet hangs.
func (c Containers) KubeletLog(ctx context.Context, _ types.NamespacedName, machine, _ string) ([]byte, error) {
	log, err := c.Engine.Run(ctx, "exec", machine, "journalctl", "--no-pager", "--lines=10000", "--unit=kubelet")
	return []byte(log), err
}

// Faults returns how the faults that need a provider are done to CAPD's containers.
func (c Containers) Faults() []chaos.Definition {
	return []chaos.Definition{
		{Name: faults.DestroyEndpoint, New: c.destroyEndpoint},
		{Name: faults.DestroyMachine, New: c.destroyMachine},
		{Name: faults.HangKubelet, New: c.hangKubelet},
	}
}

func (c Containers) destroyEndpoint(map[string]string) chaos.Fault {
	return faults.Funcs{OnInject: func(ctx context.Context, t chaos.Target) error {
		return c.destroy(ctx, t.Clusters()[0].Name+"-lb")
	}}
}

func (c Containers) destroyMachine(params map[string]string) chaos.Fault {
	return faults.Funcs{OnInject: func(ctx context.Context, _ chaos.Target) error {
		return c.destroy(ctx, params[faults.MachineParam])
	}}
}

func (c Containers) hangKubelet(params map[string]string) chaos.Fault {
	return faults.Funcs{OnInject: func(ctx context.Context, _ chaos.Target) error {
		_, err := c.Engine.Run(ctx, "exec", params[faults.MachineParam], "pkill", "-STOP", "--exact", "kubelet")
		return err
	}}
}

// destroy looks the container up first, since naming one that does not exist must fail.
func (c Containers) destroy(ctx context.Context, name string) error {
	id, err := c.Engine.Run(ctx, "container", "inspect", "--format", "{{.ID}}", name)
	if err != nil {
		return err
	}
	return c.Engine.Remove(ctx, id)
}
