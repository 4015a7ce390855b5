// Package builtin holds the parts of the built-in providers that are code. Their profiles hold the rest.
package builtin

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/providers/capd"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/sys/docker"
)

// Code is what a built-in provider adds to its profile. The functions are those of a runner.Provider, and may be nil.
type Code struct {
	Faults     []chaos.Definition
	Inventory  func(context.Context) ([]chaos.Resource, error)
	Calls      func(ctx context.Context, cluster string) ([]string, error)
	Purge      func(ctx context.Context, clusters ...string) ([]string, error)
	KubeletLog func(ctx context.Context, cluster types.NamespacedName, machine, node string) ([]byte, error)
}

// CodeOf returns that of the built-in provider of a name, if it has any. env is nil when nothing is to run.
func CodeOf(name string, env *runner.Env) Code {
	switch name {
	case vspheresim.Provider:
		return simulatedVSphere(env)
	case capd.Provider:
		return dockerContainers(env)
	default:
		return Code{}
	}
}

// HasInventory is known before the environment that a built-in inventory needs.
func HasInventory(name string) bool {
	return name == vspheresim.Provider || name == capd.Provider
}

// HoldsState holds for a provider whose clusters live in its manager's memory.
func HoldsState(name string) bool { return name == "capd-inmemory" }

// HasNext holds for a provider that comes with a newer build to upgrade to.
func HasNext(name string) bool { return name == vspheresim.Provider }

// SpansManagementClusters reports whether a second management cluster could reach a provider's machines.
// The simulated vSphere of a kind cluster lives in one of its pods.
func SpansManagementClusters(name string, onKind bool) bool {
	return !onKind || name != vspheresim.Provider
}

func simulatedVSphere(env *runner.Env) Code {
	code := Code{Faults: vspheresim.Faults()}
	if env != nil {
		cloud := &vspheresim.Client{Management: env.Client, Dial: env.Dial}
		code.Inventory = cloud.Inventory
		code.Calls = cloud.Calls
	}
	return code
}

func dockerContainers(env *runner.Env) Code {
	var engine docker.Engine
	if env != nil && env.Host != nil {
		engine = docker.Engine(env.Host.Engine)
	}
	containers := capd.Containers{Engine: engine}
	return Code{
		Faults:     containers.Faults(),
		Inventory:  containers.Inventory,
		Purge:      engine.RemoveClusters,
		KubeletLog: containers.KubeletLog,
	}
}

// CheckExisting returns an error if a built-in provider must not run on an existing cluster. The template of the
// simulated vSphere runs with no opt-in, so it has to be kept from real CAPV, whose kinds it shares.
func CheckExisting(ctx context.Context, name string, management client.Reader, server string) error {
	if name != vspheresim.Provider {
		return nil
	}
	key := client.ObjectKey{Namespace: vspheresim.Namespace, Name: vspheresim.AccessSecret}
	if err := management.Get(ctx, key, &corev1.Secret{}); err != nil {
		const format = "%s does not run %s, and nothing is ever installed on an existing cluster: %w"
		return fmt.Errorf(format, server, name, err)
	}
	return nil
}
