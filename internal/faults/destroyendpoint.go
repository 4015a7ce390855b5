package faults

import (
	"context"
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// destroyEndpoint has the provider destroy what serves the control plane's address.
func destroyEndpoint() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name: DestroyEndpoint,
			New:  func(map[string]string) chaos.Fault { return endpointDown{} },
		},
		Traits: Traits{MayStrand: true},
		Effect: timeline.CutsEndpoint,
		// A load balancer can be slow to die.
		BoundStartsAtProof: true,
		ProviderMust:       "destroy its endpoint",
		MayBeCommand:       true,
	}
}

type endpointDown struct{ permanent }

// Inject first has the endpoint answer, or its silence would prove nothing.
func (endpointDown) Inject(ctx context.Context, t chaos.Target) error {
	if err := t.Await(ctx, AccessOf(t).EndpointAnswers); err != nil {
		return fmt.Errorf("waiting for the endpoint to answer: %w", err)
	}
	return nil
}

func (endpointDown) Verify(ctx context.Context, t chaos.Target) error {
	silent := func() bool { return !AccessOf(t).EndpointAnswers() }
	if err := t.Await(ctx, silent); err != nil {
		return fmt.Errorf("waiting for the endpoint to stop answering: %w", err)
	}
	return nil
}
