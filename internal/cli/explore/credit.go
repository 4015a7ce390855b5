package explore

import (
	"cmp"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// This file reads from a run's record which of a plan's faults it has tried.

// proofsOf sorts a plan's faults by whether its record has their proof.
func (s *Search) proofsOf(p Plan, result framework.Result) (proved, missed Plan) {
	return s.sortFaults(p, result, func(f Fault, record *timeline.Timeline) bool { return f.provedAt(record) > 0 })
}

// creditsOf sorts the faults of a pack that broke no invariant, by whether each would have held alone.
func (s *Search) creditsOf(pack Plan, result framework.Result) (held, open Plan) {
	return s.sortFaults(pack, result, func(f Fault, record *timeline.Timeline) bool {
		proved := f.provedAt(record)
		// Kills and stale watches take time themselves, so only the pack as a whole can be held to a bound.
		return proved > 0 && (f.disturbsManager() || recoveredInTime(record, proved))
	})
}

func (s *Search) sortFaults(
	p Plan, result framework.Result, test func(Fault, *timeline.Timeline) bool,
) (passed, others Plan) {
	record, err := s.readRecord(result)
	if err != nil {
		return nil, p
	}
	for _, f := range p {
		if test(f, record) {
			passed = append(passed, f)
		} else {
			others = append(others, f)
		}
	}
	return passed, others
}

// provedAt returns 0 unless every such injection was proved. A scenario that is searched around may have one too.
func (f Fault) provedAt(record *timeline.Timeline) time.Duration {
	step := f.injection()
	isOwn := map[int]bool{}
	proofs := 0
	var last time.Duration
	for _, e := range record.Events {
		switch a := e.Action; {
		case a == nil:
		case a.Verb == timeline.Injected && a.Subject == step.Inject && hasParams(a.With, step.With):
			isOwn[a.Injection] = true
		case a.Verb == timeline.Proved && isOwn[a.Injection]:
			proofs++
			last = e.At
		}
	}
	if proofs < len(isOwn) {
		return 0
	}
	return last
}

func hasParams(with, wanted map[string]string) bool {
	for name, value := range wanted {
		if with[name] != value {
			return false
		}
	}
	return true
}

// recoveredInTime counts the next bound from one fault's proof. The run counted it from the pack's last.
func recoveredInTime(record *timeline.Timeline, proved time.Duration) bool {
	for _, e := range record.Events {
		w := e.Window
		if w == nil || w.Bystander || e.At < proved {
			continue
		}
		if w.Invariant == chaos.Recovers || w.Invariant == chaos.Terminates {
			return cmp.Or(w.Closed, e.At)-proved <= w.Bound+w.More
		}
	}
	return false
}
