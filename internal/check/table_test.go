package check

import (
	"slices"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func hasWindows(inv invariant) bool { return inv.window.satisfied != nil || inv.window.judge != nil }

func TestEachLineOfTheTableIsComplete(t *testing.T) {
	for _, inv := range invariants() {
		expectable := inv.step.open != nil
		judgedInEveryRun := inv.everyRun.violations != nil || inv.everyRun.unlessReported != nil
		switch {
		case expectable != (inv.step.validate != nil):
			t.Errorf("%s must set both open and validate, or neither", inv.name)
		case expectable && !hasWindows(inv):
			t.Errorf("%s can be expected, but nothing judges its windows", inv.name)
		case hasWindows(inv) && inv.window.judge == nil && inv.window.missed == nil:
			t.Errorf("%s must say what is wrong when it is missed", inv.name)
		case !hasWindows(inv) && !judgedInEveryRun:
			t.Errorf("%s is never judged", inv.name)
		}
	}
}

// The packages policy and timeline are below this one, so they cannot read the table.
func TestPolicyAgreesWithTheTable(t *testing.T) {
	var want []chaos.Invariant
	for _, inv := range invariants() {
		want = append(want, inv.name)
	}
	slices.Sort(want)
	if got := slices.Sorted(slices.Values(policy.Invariants())); !slices.Equal(got, want) {
		t.Errorf("policy.Invariants has %v, and the table %v", got, want)
	}
}

func TestTimelineAgreesWithTheTable(t *testing.T) {
	for _, inv := range invariants() {
		if !hasWindows(inv) {
			continue
		}
		s := timeline.NewState(timeline.Header{})
		s.Apply(timeline.Event{At: time.Second, Window: &timeline.Window{Invariant: inv.name}})
		endsStep := s.Waited > 0
		if expectable := inv.step.open != nil; endsStep != expectable {
			t.Errorf("%s: a step can expect it: %t, but applyWindow ends a step: %t", inv.name, expectable, endsStep)
		}
	}
}
