package command

import (
	"context"
	"errors"
)

const maxOutput = 16 << 20

var errOutputTooLarge = errors.New("its output is over the limit of 16 MiB")

// Output runs Command as Run does, and returns what it printed, even if it failed.
func (c Command) Output(ctx context.Context, dir string, values map[string]string) ([]byte, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	out := &limitedOutput{stop: stop}
	err := c.Run(ctx, dir, c.Command, values, out)
	return out.data, err
}

// A limitedOutput collects what a command prints, and calls stop if that is too much.
type limitedOutput struct {
	data []byte
	stop context.CancelCauseFunc
}

func (l *limitedOutput) Write(p []byte) (int, error) {
	if len(l.data)+len(p) > maxOutput {
		l.stop(errOutputTooLarge)
		return 0, errOutputTooLarge
	}
	l.data = append(l.data, p...)
	return len(p), nil
}
