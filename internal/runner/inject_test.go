package runner_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/runner/runnertest"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func provide(m *runnertest.Management, name string, armed bool, fault faults.Funcs) {
	newFault := func(map[string]string) chaos.Fault { return fault }
	m.Faults = append(m.Faults, chaos.Definition{Name: name, Armed: armed, New: newFault})
}

func neverProved(ctx context.Context, _ chaos.Target) error {
	<-ctx.Done()
	return context.Cause(ctx)
}

func TestAFaultThatIsNotProvedIsNoPassAndIsStillUndone(t *testing.T) {
	fails := func(context.Context, chaos.Target) error { return errors.New("no such VM") }
	refuses := func(context.Context, chaos.Target) error { return chaos.ErrRefused }
	panics := func(context.Context, chaos.Target) error { panic("a bug") }
	tests := map[string]faults.Funcs{
		"no such VM":                {OnInject: fails},
		"panic: a bug":              {OnVerify: panics},
		"wait-fault (2m0s) ran out": {OnVerify: neverProved},
		"the provider refused":      {OnInject: refuses},
	}
	for words, fault := range tests {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			undone := 0
			fault.OnUndo = func(context.Context, chaos.Target) error {
				undone++
				return nil
			}
			provide(m, "mine", false, fault)
			m.Run(ready+"- inject: mine").Expect(t, check.Inconclusive, words)
			if undone != 1 {
				t.Errorf("after %q it was undone %d times", words, undone)
			}
		})
	}
}

func TestAnArmedFaultThatMeetsNothingIsUnreachedOnlyIfTheClusterIsWell(t *testing.T) {
	const steps = ready + "- inject: mine\n- {expect: recovers, of: Endpoint, within: wait-endpoint}"
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		provide(m, "mine", true, faults.Funcs{OnVerify: neverProved})
		result := m.Run(steps)
		result.Expect(t, check.Inconclusive, "nothing triggered it")
		if !result.Unreached {
			t.Error("it is not marked as unreached")
		}
	})
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		wedge := func(context.Context, chaos.Target) error {
			m.Cloud.Remove(runnertest.LoadBalancer, runnertest.Cluster)
			return nil
		}
		provide(m, "mine", true, faults.Funcs{OnInject: wedge, OnVerify: neverProved})
		m.Run(steps).Expect(t, check.Fail, "recovers")
	})
}

func TestFaultsAreUndoneLatestFirstAndFixturesOnlyAfterTheVerdict(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		var undone []string
		for _, name := range []string{"first", "second", "fixture"} {
			provide(m, name, false, faults.Funcs{OnUndo: func(context.Context, chaos.Target) error {
				undone = append(undone, name)
				return nil
			}})
		}
		m.Faults[2].Fixture = true
		result := m.Run(ready + "- inject: first\n- inject: second\n- inject: fixture")
		result.Expect(t, check.Pass, "")
		inRecord := len(result.Actions(timeline.Lifted))
		if !slices.Equal(undone, []string{"second", "first", "fixture"}) || inRecord != 2 {
			t.Errorf("undone in the order %q, %d of them in the record", undone, inRecord)
		}
	})
}

func TestAFaultThatCannotBeUndoneStaysInTheJournal(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Job.Journal = openJournal(t)
		fails := func(context.Context, chaos.Target) error { return errors.New("the cloud is down") }
		provide(m, "mine", false, faults.Funcs{OnUndo: fails})
		result := m.Run(ready + "- inject: mine")
		result.Expect(t, check.Inconclusive, "the cloud is down")
		if kept := m.Job.Journal.Entries().Faults; result.Complete || len(kept) != 1 {
			t.Errorf("the journal has %v: %+v", kept, result.Cleanup)
		}
	})
}

func TestTheStepsGoOnWithoutAnOptionalFaultButCannotPass(t *testing.T) {
	const steps = `
- {inject: missed, optional: true}
- {inject: met, optional: true}
- create: Manifest
- {expect: recovers, of: Cluster, within: wait-cluster-recovery}
- delete: Cluster
- {expect: terminates, within: wait-delete-cluster}`
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		undoneWhileLive := false
		undo := func(_ context.Context, target chaos.Target) error {
			undoneWhileLive = len(target.Objects(chaos.Cluster)) == 1
			return nil
		}
		provide(m, "missed", true, faults.Funcs{OnVerify: neverProved, OnUndo: undo})
		provide(m, "met", true, faults.Funcs{})
		result := m.Run(steps)
		result.Expect(t, check.Inconclusive, "missed did not take effect")
		if !result.Unreached || !result.Whole || !undoneWhileLive {
			t.Errorf("unreached %t, whole %t, undone in time %t", result.Unreached, result.Whole, undoneWhileLive)
		}
		if took := result.Timeline.Duration(); took >= 2*time.Minute {
			t.Errorf("it waited out wait-fault: %s", took)
		}
	})
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		provide(m, "missed", true, faults.Funcs{})
		provide(m, "met", true, faults.Funcs{})
		m.Run(steps).Expect(t, check.Pass, "")
	})
}

func TestAnOptionalFaultThatIsMissedHidesNoViolation(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		wedge := func(context.Context, chaos.Target) error {
			m.Cloud.Remove(runnertest.LoadBalancer, runnertest.Cluster)
			return nil
		}
		provide(m, "mine", true, faults.Funcs{OnInject: wedge, OnVerify: neverProved})
		steps := ready + "- {inject: mine, optional: true}\n- {expect: recovers, of: Endpoint, within: wait-endpoint}"
		m.Run(steps).Expect(t, check.Fail, "recovers")
	})
}
