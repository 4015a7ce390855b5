package check_test

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can still name another.
	os.Exit(m.Run())
}

// teardown removes the objects in any order and at any pace, and says what that should break.
func teardown(t *rapid.T, s *timelinetest.Builder) (late, disordered bool) {
	names := rapid.Permutation([]string{"worker-vm", "worker", "set", "cp-vm", "cp", "infra", "c"}).Draw(t, "order")
	var took time.Duration
	s.Delete(func() {
		for i, name := range names {
			pause := time.Duration(rapid.IntRange(0, 20).Draw(t, "pause")) * time.Second
			if i <= slices.Index(names, "c") {
				took += pause
			}
			s.Now += pause
			s.Gone(name)
		}
	})
	lastMachine := max(slices.Index(names, "worker"), slices.Index(names, "cp"))
	late = took >= timelinetest.Bound
	disordered = slices.Index(names, "infra") < lastMachine
	return late, disordered
}

func broke(j check.Judgement, invariant chaos.Invariant) bool {
	return slices.ContainsFunc(j.Violations, func(v check.Violation) bool { return v.Invariant == invariant })
}

func TestAnyTeardownIsJudgedByItsTimeAndOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := timelinetest.Ready()
		late, disordered := teardown(t, s)
		j := check.Judge(s.End())
		passed := j.Verdict == check.Pass
		sound := !late && !disordered
		if broke(j, chaos.Terminates) != late || broke(j, chaos.Order) != disordered || passed != sound {
			t.Fatalf("late %t, disordered %t, but got %+v", late, disordered, j)
		}
	})
}

func TestARecordCutShortIsInconclusive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := timelinetest.Ready()
		teardown(t, s)
		record := s.End()
		record.Events = record.Events[:rapid.IntRange(0, len(record.Events)-1).Draw(t, "kept")]
		if j := check.Judge(record); j.Verdict != check.Inconclusive {
			t.Fatalf("got %+v", j)
		}
	})
}

func TestDoubtNeverYieldsPassOrKnown(t *testing.T) {
	doubts := []timeline.Event{
		{Action: &timeline.Action{Verb: timeline.Injected, Subject: "unproved"}},
		{Inventory: &timeline.Inventory{Error: "timeout"}},
		{Problem: &timeline.Problem{Message: "precondition"}},
	}
	rapid.Check(t, func(t *rapid.T) {
		s := timelinetest.Ready()
		if rapid.Bool().Draw(t, "known") {
			listed(s)
			hangWithoutInfra(s)
		} else {
			teardown(t, s)
		}
		record := s.End()
		i := rapid.IntRange(0, len(record.Events)-1).Draw(t, "place")
		doubt := rapid.SampledFrom(doubts).Draw(t, "doubt")
		doubt.At = record.Events[i].At
		record.Events = slices.Insert(record.Events, i, doubt)
		if j := check.Judge(record); j.Verdict == check.Pass || j.Verdict == check.Known {
			t.Fatalf("got %+v", j)
		}
	})
}

// Watches of different kinds deliver in no fixed order.
func TestOrderIsJudgedByRevisionNotArrival(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := timelinetest.Ready()
		first := len(s.Events) + 2
		clean(s)
		removals := s.Events[first : len(s.Events)-1]
		for i, e := range rapid.Permutation(slices.Clone(removals)).Draw(t, "arrival") {
			removals[i].Object = e.Object
		}
		if j := check.Judge(s.End()); j.Verdict != check.Pass {
			t.Fatalf("got %+v", j)
		}
	})
}
