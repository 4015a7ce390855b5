package faults

import (
	"context"

	"github.com/capsize-e2e/capsize/chaos"
)

// Funcs makes a fault of functions. One that is nil does nothing.
type Funcs struct {
	OnInject, OnVerify, OnUndo func(context.Context, chaos.Target) error
}

func (f Funcs) Inject(ctx context.Context, t chaos.Target) error {
	return callIfSet(ctx, t, f.OnInject)
}
func (f Funcs) Verify(ctx context.Context, t chaos.Target) error {
	return callIfSet(ctx, t, f.OnVerify)
}
func (f Funcs) Undo(ctx context.Context, t chaos.Target) error { return callIfSet(ctx, t, f.OnUndo) }

func callIfSet(ctx context.Context, t chaos.Target, call func(context.Context, chaos.Target) error) error {
	if call == nil {
		return nil
	}
	return call(ctx, t)
}

// permanent is embedded by faults that leave nothing to undo.
type permanent struct{}

func (permanent) Undo(context.Context, chaos.Target) error { return nil }
