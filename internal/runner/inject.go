package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// An injection is a fault that has not been undone yet.
type injection struct {
	faults.Definition
	// number tells it from other injections of the same fault.
	number int
	params map[string]string
	fault  chaos.Fault
	// optional is the step's. missed means that the fault was given up on, and is yet to be lifted.
	optional, missed bool
	// proof yields Verify's result. It is nil once that has been collected.
	proof chan error
	// abandon ends Verify.
	abandon context.CancelCauseFunc
}

func (in *injection) action(verb timeline.Verb) timeline.Action {
	return timeline.Action{Verb: verb, Subject: in.Name, Injection: in.number}
}

func (in *injection) journalEntry() journal.Fault {
	return journal.Fault{Name: in.Name, Params: in.params}
}

func noEffect(fault string, err error) error {
	return fmt.Errorf("the fault %s did not take effect: %w", fault, err)
}

// setInjections writes down the faults that are in place, or about to be.
func (r *run) setInjections(injections []*injection) error {
	err := r.Journal.Note(func(entries *journal.WorkloadEntries) {
		entries.Faults = slices.Clone(r.notUndone)
		for _, in := range injections {
			entries.Faults = append(entries.Faults, in.journalEntry())
		}
	})
	if err != nil {
		return err
	}
	r.injections = injections
	return nil
}

// Inject implements steps.Runner.
func (r *run) Inject(ctx context.Context, step chaos.Step) error {
	in, err := r.beginInjection(step)
	if err != nil {
		return err
	}
	injecting, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	err = catchPanic(func() error { return in.fault.Inject(injecting, r) })

	mayRefuse := in.Effect == timeline.CutsEndpoint && r.Provider.Policy.Endpoint == policy.Block
	if mayRefuse && errors.Is(err, chaos.ErrRefused) {
		r.Act(in.action(timeline.Refused))
		return nil
	}
	if err != nil {
		return noEffect(in.Name, err)
	}
	r.startVerifying(ctx, in)
	if in.Armed {
		return nil
	}
	if err := r.awaitProof(ctx, in); err != nil {
		return err
	}
	// Work that was under way is excused for a moment after a pause. The next step's effects must not hide in it.
	pausedCluster := in.Effect == timeline.Pauses && in.params[faults.TargetParam] == string(chaos.Cluster)
	if pausedCluster && r.Holds(clusterReady) {
		return letPass(ctx, r.Bound(e2econfig.WaitTrailing))
	}
	return nil
}

// beginInjection makes a step's fault, and puts it in the journal and the record before it does anything.
func (r *run) beginInjection(step chaos.Step) (*injection, error) {
	definition := r.Provider.Catalog.Of(step)
	params := r.Provider.Catalog.Params(step)
	aimedAt, err := definition.Aim(r, params)
	if err != nil {
		return nil, noEffect(step.Inject, err)
	}
	r.injectionCount++
	in := &injection{Definition: definition, number: r.injectionCount, params: maps.Clone(params)}
	in.fault = definition.New(params)
	in.optional = step.Optional
	if err := r.setInjections(append(r.injections, in)); err != nil {
		return nil, err
	}
	mayCutEndpoint := []timeline.Effect{timeline.CutsEndpoint, timeline.DestroysMachine, timeline.UpgradesProvider}
	if slices.Contains(mayCutEndpoint, in.Effect) {
		r.endpoints.probeFast.Store(true)
	}

	injected := in.action(timeline.Injected)
	injected.UIDs = aimedAt
	injected.With = r.Provider.Catalog.Params(step)
	injected.Effect = in.Effect
	injected.Fixture = in.Fixture
	r.Act(injected)
	return in, nil
}

// startVerifying runs Verify beside the steps, so that the proof is recorded when it comes.
func (r *run) startVerifying(ctx context.Context, in *injection) {
	proved := in.action(timeline.Proved)
	proved.StartsBound = in.BoundStartsAtProof
	proof := make(chan error, 1)
	verifying, abandon := context.WithCancelCause(ctx)
	in.proof = proof
	in.abandon = abandon
	go func() {
		defer abandon(nil)
		err := catchPanic(func() error { return in.fault.Verify(verifying, r) })
		if err == nil {
			r.Act(proved)
		}
		proof <- err
	}()
}

// AwaitProofs implements steps.Runner.
func (r *run) AwaitProofs(ctx context.Context) error {
	for _, in := range r.injections {
		if in.optional {
			continue
		}
		if err := r.awaitProof(ctx, in); err != nil {
			return err
		}
	}
	return r.awaitOptionalProofs(ctx)
}

// AwaitProof implements steps.Runner.
func (r *run) AwaitProof(ctx context.Context, fault string) error {
	for _, in := range r.injections {
		if in.Name == fault && in.proof != nil && !in.optional {
			return r.awaitProof(ctx, in)
		}
	}
	return nil
}

func (r *run) awaitProof(ctx context.Context, in *injection) error {
	if in.proof == nil {
		return nil
	}
	waiting, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	stop := context.AfterFunc(waiting, func() { in.abandon(context.Cause(waiting)) })
	defer stop()

	err := <-in.proof
	in.proof = nil
	if err == nil {
		return nil
	}
	timedOut := waiting.Err() != nil && ctx.Err() == nil
	if in.Armed && timedOut {
		err = fmt.Errorf("%w: %w", steps.ErrUnreached, err)
	}
	return noEffect(in.Name, err)
}
