package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/ledger"
	"github.com/capsize-e2e/capsize/internal/plan"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// An injection is a fault that has not been undone yet.
type injection struct {
	chaos.Definition
	params map[string]string
	fault  chaos.Fault
	// proof yields Verify's result. It is nil once that has been collected.
	proof chan error
	// proved is when Verify saw the fault take effect.
	proved time.Duration
	// abandon ends Verify.
	abandon context.CancelCauseFunc
}

// keepInjections writes down the faults that are in place, or about to be.
func (r *run) keepInjections(injections []*injection) error {
	err := r.Claim.Note(func(h *ledger.Holdings) {
		h.Faults = slices.Clone(r.notUndone)
		for _, in := range injections {
			h.Faults = append(h.Faults, ledger.Fault{Name: in.Name, Params: in.params})
		}
	})
	if err == nil {
		r.injections = injections
	}
	return err
}

func (r *run) inject(ctx context.Context, step chaos.Step) error {
	definition := r.Provider.Catalog.Definitions[step.Inject]
	params := r.Provider.Catalog.Params(step)
	if err := faults.Aim(step.Inject, params, r); err != nil {
		return fmt.Errorf("the fault %s did not take effect: %w", step.Inject, err)
	}
	in := &injection{Definition: definition, params: maps.Clone(params), fault: definition.New(params)}
	if err := r.keepInjections(append(r.injections, in)); err != nil {
		return err
	}
	if in.Name == faults.DestroyEndpoint || in.Name == faults.DestroyMachine {
		r.attentive.Store(true)
	}

	injecting, cancel := r.within(ctx, plan.WaitFault)
	defer cancel()
	r.since = r.act(timeline.Action{Verb: timeline.Injected, Subject: in.Name})
	err := guarded(func() error { return in.fault.Inject(injecting, r) })
	if errors.Is(err, chaos.ErrRefused) && in.Name == faults.DestroyEndpoint && r.Provider.Policy.Endpoint == policy.Block {
		r.act(timeline.Action{Verb: timeline.Refused, Subject: in.Name})
		return nil
	}
	if err != nil {
		return fmt.Errorf("the fault %s did not take effect: %w", in.Name, err)
	}

	proof := make(chan error, 1)
	verifying, abandon := context.WithCancelCause(ctx)
	in.proof, in.abandon = proof, abandon
	go func() {
		defer abandon(nil)
		err := guarded(func() error { return in.fault.Verify(verifying, r) })
		if err == nil {
			in.proved = r.act(timeline.Action{Verb: timeline.Proved, Subject: in.Name})
		}
		proof <- err
	}()
	if in.Armed {
		return nil
	}
	err = r.collectProof(ctx, in)
	if in.Name == faults.DestroyEndpoint || in.Name == faults.KillController {
		// A load balancer can be slow to die, and until it has, its answers would count as recovery.
		// A controller can be slow to restart, and until it has, the fault has not lifted.
		r.since = r.recorder.Now()
	}
	return err
}

func (r *run) collectProofs(ctx context.Context) error {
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
	waiting, cancel := r.within(ctx, plan.WaitFault)
	defer cancel()
	defer context.AfterFunc(waiting, func() { in.abandon(context.Cause(waiting)) })()
	err := <-in.proof
	in.proof = nil
	if err != nil {
		return fmt.Errorf("the fault %s did not take effect: %w", in.Name, err)
	}
	// Its proof comes when the manager is back. Until then the fault has not lifted.
	if faults.Kills(in.Name) {
		r.since = max(r.since, in.proved)
	}
	return nil
}

// injected finds a fault that validation has shown to be in place.
func (r *run) injected(name string) *injection {
	return r.injections[slices.IndexFunc(r.injections, func(in *injection) bool { return in.Name == name })]
}

func (r *run) liftNamed(ctx context.Context, name string) error {
	if err := r.collectProofs(ctx); err != nil {
		return err
	}
	if err := r.lift(ctx, r.injected(name)); err != nil {
		return err
	}
	r.restartBound()
	return nil
}

// restartBound makes the next bound run from now, when a fault has lifted.
func (r *run) restartBound() {
	r.since = r.recorder.Now()
	if len(r.deleted) > 0 {
		r.backoff = r.since - r.firstDelete
	}
}

func (r *run) lift(ctx context.Context, in *injection) error {
	r.injections = slices.DeleteFunc(r.injections, func(other *injection) bool { return other == in })
	if in.proof != nil {
		in.abandon(errors.New("the fault was lifted"))
		_ = <-in.proof //nolint:staticcheck // The record already shows that it was not proved.
	}
	ctx, cancel := r.within(ctx, plan.WaitFault)
	defer cancel()
	if err := guarded(func() error { return in.fault.Undo(ctx, r) }); err != nil {
		r.notUndone = append(r.notUndone, ledger.Fault{Name: in.Name, Params: in.params})
		return fmt.Errorf("undoing the fault %s: %w", in.Name, err)
	}
	r.act(timeline.Action{Verb: timeline.Lifted, Subject: in.Name})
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
