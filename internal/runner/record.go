package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

var _ steps.Runner = (*run)(nil)

// Recorder implements steps.Runner.
func (r *run) Recorder() *timeline.Recorder { return r.recorder }

// Act implements steps.Runner.
func (r *run) Act(action timeline.Action) {
	r.Progress(string(action.Verb) + " " + action.Subject)
	r.recorder.Record(timeline.Event{Action: &action})
}

// recordProblem records why the run cannot pass. It can still fail.
func (r *run) recordProblem(ctx context.Context, err error) {
	if ctx.Err() != nil {
		r.recordFatal(ctx, err)
		return
	}
	r.recorder.Record(timeline.Event{Problem: problemOf(err)})
}

// recordFatal records why the run can neither pass nor fail. If ctx has ended, that is the reason.
func (r *run) recordFatal(ctx context.Context, err error) {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	problem := problemOf(err)
	problem.Fatal = true
	r.recorder.Record(timeline.Event{Problem: problem})
}

func problemOf(err error) *timeline.Problem {
	if errors.Is(err, context.Canceled) {
		return &timeline.Problem{Message: "interrupted"}
	}
	return &timeline.Problem{Message: err.Error(), Unreached: errors.Is(err, steps.ErrUnreached)}
}

// stateIs reports whether the state satisfies a test now.
func (r *run) stateIs(test func(*timeline.State) bool) bool { return timeline.Read(r.recorder, test) }

// uids returns those of the objects in a role that pass a test.
func (r *run) uids(role chaos.Role, keep func(*timeline.Tracked) bool) []string {
	return timeline.Read(r.recorder, func(s *timeline.State) []string {
		var uids []string
		for _, o := range s.InRole(role) {
			if keep(o) && !slices.Contains(uids, o.UID) {
				uids = append(uids, o.UID)
			}
		}
		return uids
	})
}
