package steps

import (
	"context"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/command"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// runAction runs a program, as a profile's commands are run.
func runAction() action {
	return action{
		key:      "run",
		value:    programOf,
		options:  []string{"dir", "within"},
		disturbs: true,
		validate: validateRun,
		// Nothing keeps a program inside the namespace.
		traits: func(faults.Catalog, chaos.Step) faults.Traits { return faults.Traits{LeavesNamespace: true} },
		run:    runProgram,
	}
}

func programOf(step chaos.Step) string {
	if len(step.Run) == 0 {
		return ""
	}
	return step.Run[0]
}

func validateRun(v *validation, step chaos.Step) error {
	if err := command.ValidateArgs(step.Run, []string{"namespace", "cluster", "kubeconfig"}); err != nil {
		return yamlfile.At(err, "run")
	}
	return v.optionalInterval(step)
}

func runProgram(ctx context.Context, r Runner, step chaos.Step) error {
	var c command.Command
	if step.Within != "" {
		c.Timeout = r.Bound(step.Within).String()
	}
	r.Act(timeline.Action{Verb: timeline.Ran, Subject: programOf(step)})
	if err := faults.RunCommand(ctx, r, c, step.Dir, step.Run, nil); err != nil {
		return err
	}
	// The next step's evidence, and its bound, come after all that the program did.
	return r.CatchUp(ctx)
}
