package hosted

import (
	"context"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
)

// MachineFaults returns the faults that simulated machines give.
func MachineFaults() []chaos.Definition {
	hang := func(params map[string]string) chaos.Fault {
		machine := params[faults.MachineParam]
		return faults.Funcs{OnInject: setHang(machine, true), OnUndo: setHang(machine, false)}
	}
	return []chaos.Definition{{Name: faults.HangKubelet, New: hang}}
}

// setHang relies on a simulated Node having its Machine's name.
func setHang(machine string, hangs bool) func(context.Context, chaos.Target) error {
	return func(ctx context.Context, t chaos.Target) error {
		host, err := hostOf(t)
		if err != nil {
			return err
		}
		return host.HangKubelet(ctx, t.Clusters()[0].Name, machine, hangs)
	}
}
