package command

import (
	"context"
	"io"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
)

// Fault runs the command in a folder as the provider's part of a fault. The runner verifies the effect itself.
func (c Command) Fault(name, dir string) chaos.Definition {
	newFault := func(params map[string]string) chaos.Fault {
		f := fault{command: c, dir: dir, params: params}
		return faults.Funcs{OnInject: f.inject, OnUndo: f.undo}
	}
	return chaos.Definition{Name: name, New: newFault}
}

// A fault is one injection of a command.
type fault struct {
	command Command
	dir     string
	params  map[string]string
}

func (f fault) inject(ctx context.Context, t chaos.Target) error {
	return f.run(ctx, t, f.command.Command)
}

func (f fault) undo(ctx context.Context, t chaos.Target) error {
	return f.run(ctx, t, f.command.Undo)
}

func (f fault) run(ctx context.Context, t chaos.Target, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cluster := t.Clusters()[0]
	values := map[string]string{
		"namespace": cluster.Namespace,
		"cluster":   cluster.Name,
		"machine":   f.params[faults.MachineParam],
		"node":      f.params[faults.NodeParam],
	}
	if slices.Contains(args, "{kubeconfig}") {
		values["kubeconfig"] = faults.AccessOf(t).Kubeconfig()
	}
	ctx = WithExports(ctx, faults.AccessOf(t).Exports())
	return f.command.run(ctx, f.dir, args, values, io.Discard)
}
