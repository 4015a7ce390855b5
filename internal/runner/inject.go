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
	// proof yields Verify's result. It is nil once that has been collected.
	proof chan error
	// abandon ends Verify.
	abandon context.CancelCauseFunc
}

// keepInjections writes down the faults that are in place, or about to be.
func (r *run) keepInjections(injections []*injection) error {
	err := r.Journal.Note(func(h *journal.WorkloadEntries) {
		h.Faults = slices.Clone(r.notUndone)
		for _, in := range injections {
			h.Faults = append(h.Faults, journal.Fault{Name: in.Name, Params: in.params})
		}
	})
	if err == nil {
		r.injections = injections
	}
	return err
}

func (in *injection) action(verb timeline.Verb) timeline.Action {
	return timeline.Action{Verb: verb, Subject: in.Name, Injection: in.number}
}

func (r *run) Inject(ctx context.Context, step chaos.Step) error {
	definition := r.Provider.Catalog.Definitions[step.Inject]
	params := r.Provider.Catalog.Params(step)
	aimedAt, err := definition.Aim(r, params)
	if err != nil {
		return fmt.Errorf("the fault %s did not take effect: %w", step.Inject, err)
	}
	r.injected++
	in := &injection{Definition: definition, number: r.injected, params: maps.Clone(params), fault: definition.New(params)}
	if err := r.keepInjections(append(r.injections, in)); err != nil {
		return err
	}
	if in.Effect == timeline.CutsEndpoint || in.Effect == timeline.DestroysMachine {
		r.attentive.Store(true)
	}

	injecting, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	injected := in.action(timeline.Injected)
	injected.UIDs, injected.With, injected.Fixture = aimedAt, r.Provider.Catalog.Params(step), in.Fixture
	injected.Effect = in.Effect
	r.Act(injected)
	err = guarded(func() error { return in.fault.Inject(injecting, r) })
	if errors.Is(err, chaos.ErrRefused) && in.Effect == timeline.CutsEndpoint && r.Provider.Policy.Endpoint == policy.Block {
		r.Act(in.action(timeline.Refused))
		return nil
	}
	if err != nil {
		return fmt.Errorf("the fault %s did not take effect: %w", in.Name, err)
	}
	r.startVerifying(ctx, in)
	if in.Armed {
		return nil
	}
	if err := r.collectProof(ctx, in); err != nil {
		return err
	}
	// Work that was under way is excused for a moment after a pause. The next step's effects must not hide in it.
	if in.Effect == timeline.Pauses && params[faults.TargetParam] == string(chaos.Cluster) && r.Holds(clusterReady) {
		return pause(ctx, r.Bound(e2econfig.WaitTrailing))
	}
	return nil
}

func (r *run) startVerifying(ctx context.Context, in *injection) {
	proved := in.action(timeline.Proved)
	proved.StartsBound = in.BoundStartsAtProof
	proof := make(chan error, 1)
	verifying, abandon := context.WithCancelCause(ctx)
	in.proof, in.abandon = proof, abandon
	go func() {
		defer abandon(nil)
		err := guarded(func() error { return in.fault.Verify(verifying, r) })
		if err == nil {
			r.Act(proved)
		}
		proof <- err
	}()
}

func (r *run) AwaitProofs(ctx context.Context) error {
	for _, in := range r.injections {
		if err := r.collectProof(ctx, in); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) collectProof(ctx context.Context, in *injection) error {
	if in.proof == nil {
		return nil
	}
	waiting, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	defer context.AfterFunc(waiting, func() { in.abandon(context.Cause(waiting)) })()
	err := <-in.proof
	in.proof = nil
	switch {
	case err == nil:
		return nil
	case in.Armed && waiting.Err() != nil && ctx.Err() == nil:
		return fmt.Errorf("the fault %s did not take effect: %w: %w", in.Name, steps.ErrUnreached, err)
	}
	return fmt.Errorf("the fault %s did not take effect: %w", in.Name, err)
}

// AwaitProof waits for the first injection of a fault that has yet to be confirmed.
func (r *run) AwaitProof(ctx context.Context, name string) error {
	for _, in := range r.injections {
		if in.Name == name && in.proof != nil {
			return r.collectProof(ctx, in)
		}
	}
	return nil
}

// Lift lifts the first injection of a fault that validation has shown to be in place.
func (r *run) Lift(ctx context.Context, name string) error {
	first := slices.IndexFunc(r.injections, func(in *injection) bool { return in.Name == name })
	return r.lift(ctx, r.injections[first])
}

func (r *run) lift(ctx context.Context, in *injection) error {
	r.injections = slices.DeleteFunc(r.injections, func(other *injection) bool { return other == in })
	if in.proof != nil {
		in.abandon(errors.New("the fault was lifted"))
		_ = <-in.proof //nolint:staticcheck // The record already shows that it was not proved.
	}
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	// Recorded first, since the controllers may act on it before Undo returns.
	r.recorder.Record(timeline.Event{Action: new(in.action(timeline.Lifting))})
	if err := guarded(func() error { return in.fault.Undo(ctx, r) }); err != nil {
		r.notUndone = append(r.notUndone, journal.Fault{Name: in.Name, Params: in.params})
		return fmt.Errorf("undoing the fault %s: %w", in.Name, err)
	}
	r.Act(in.action(timeline.Lifted))
	return r.keepInjections(r.injections)
}

// liftAll undoes faults, the latest first, and fixtures too if asked.
func (r *run) liftAll(ctx context.Context, fixtures bool) error {
	var errs []error
	for _, in := range slices.Backward(slices.Clone(r.injections)) {
		if fixtures || !in.Fixture {
			errs = append(errs, r.lift(ctx, in))
		}
	}
	return errors.Join(errs...)
}
