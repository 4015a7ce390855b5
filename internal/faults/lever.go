package faults

import (
	"context"
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
)

// A lever is a fault that only a provider can carry out. Scenarios know it by a fixed name.
// Where the contract can show its effect, that proof is required beside the provider's own.
type lever struct {
	chaos.Definition
	purpose string
	proof   func(context.Context, chaos.Target) error
}

func levers() []lever {
	return []lever{
		{Definition: chaos.Definition{Name: DestroyEndpoint}, purpose: "destroy its endpoint", proof: endpointDown},
	}
}

func (l lever) over(supplied chaos.Definition) chaos.Definition {
	d := l.Definition
	d.Shared = d.Shared || supplied.Shared
	d.New = func(params map[string]string) chaos.Fault {
		return provenFault{Fault: supplied.New(params), proof: l.proof}
	}
	return d
}

type provenFault struct {
	chaos.Fault
	proof func(context.Context, chaos.Target) error
}

func (f provenFault) Verify(ctx context.Context, t chaos.Target) error {
	if f.proof != nil {
		if err := f.proof(ctx, t); err != nil {
			return err
		}
	}
	return f.Fault.Verify(ctx, t)
}

func endpointDown(ctx context.Context, t chaos.Target) error {
	err := t.Await(ctx, func() bool { return t.Holds(chaos.Trigger{Role: chaos.Endpoint, State: chaos.Gone}) })
	if err != nil {
		return fmt.Errorf("waiting for the endpoint to stop answering: %w", err)
	}
	return nil
}
