package faults

import (
	"context"
	"io"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/command"
)

// FromCommand runs a program in a folder as the provider's part of a fault. The runner verifies the effect itself.
func FromCommand(c command.Command, name, dir string) chaos.Definition {
	newFault := func(params map[string]string) chaos.Fault {
		running := func(args []string) func(context.Context, chaos.Target) error {
			return func(ctx context.Context, t chaos.Target) error { return RunCommand(ctx, t, c, dir, args, params) }
		}
		return Funcs{OnInject: running(c.Command), OnUndo: running(c.Undo)}
	}
	return chaos.Definition{Name: name, New: newFault}
}

// RunCommand runs a command's arguments, if there are any, with the target's names in place of the placeholders.
func RunCommand(
	ctx context.Context, t chaos.Target, c command.Command, dir string, args []string, params map[string]string,
) error {
	if len(args) == 0 {
		return nil
	}
	cluster := t.Clusters()[0]
	values := map[string]string{
		"namespace": cluster.Namespace,
		"cluster":   cluster.Name,
		"machine":   params[MachineParam],
		"node":      params[NodeParam],
	}
	if slices.Contains(args, "{kubeconfig}") {
		values["kubeconfig"] = AccessOf(t).Kubeconfig()
	}
	ctx = command.WithExports(ctx, AccessOf(t).Exports())
	return c.Run(ctx, dir, args, values, io.Discard)
}
