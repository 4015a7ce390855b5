package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Lift implements steps.Runner. Validation has shown that the fault is in place.
func (r *run) Lift(ctx context.Context, fault string) error {
	oldest := slices.IndexFunc(r.injections, func(in *injection) bool { return in.Name == fault && !in.optional })
	return r.lift(ctx, r.injections[oldest])
}

func (r *run) lift(ctx context.Context, in *injection) error {
	r.injections = slices.DeleteFunc(r.injections, func(other *injection) bool { return other == in })
	if in.proof != nil {
		in.abandon(errors.New("the fault was lifted"))
		<-in.proof //nolint:errcheck // The record already shows whether it was proved.
	}
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	// Recorded first, since the controllers may act on it before Undo returns.
	r.recorder.Record(timeline.Event{Action: new(in.action(timeline.Lifting))})
	if err := catchPanic(func() error { return in.fault.Undo(ctx, r) }); err != nil {
		r.notUndone = append(r.notUndone, in.journalEntry())
		return fmt.Errorf("undoing the fault %s: %w", in.Name, err)
	}
	r.Act(in.action(timeline.Lifted))
	return r.setInjections(r.injections)
}

// liftFaults undoes the faults, the latest first. Fixtures stay.
func (r *run) liftFaults(ctx context.Context) error {
	return r.liftEach(ctx, func(in *injection) bool { return !in.Fixture })
}

// liftAll undoes the fixtures too.
func (r *run) liftAll(ctx context.Context) error {
	return r.liftEach(ctx, func(*injection) bool { return true })
}

func (r *run) liftEach(ctx context.Context, chosen func(*injection) bool) error {
	var errs []error
	for _, in := range slices.Backward(slices.Clone(r.injections)) {
		if chosen(in) {
			errs = append(errs, r.lift(ctx, in))
		}
	}
	return errors.Join(errs...)
}
