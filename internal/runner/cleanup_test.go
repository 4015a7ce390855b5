package runner_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/runner/runnertest"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

func TestAnInterruptedRunStillUndoesItsFaultsAndRemovesItsCluster(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		ctx, interrupt := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, interrupt)
		result := m.RunContext(ctx, ready+"- inject: hold-finalizer\n- hold: wait-cluster")
		result.Expect(t, check.Inconclusive, "interrupted")
		if left := m.List("Cluster", runnertest.Namespace); len(left) > 0 || !result.Complete {
			t.Errorf("%d Clusters are left: %+v", len(left), result.Cleanup)
		}
	})
}

func TestFinalizersAreStrippedOnlyIfThatIsAllowed(t *testing.T) {
	tests := []struct {
		mayForce bool
		note     string
	}{
		{false, "left in place"},
		{true, "forced: stripped the finalizers of"},
	}
	for _, test := range tests {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			neverFinishDeleting(m)
			m.Job.MayForce = test.mayForce
			result := m.Run(ready)
			result.Expect(t, check.Fail, "terminates")
			removed := len(m.List("TestCluster", runnertest.Namespace)) == 0
			notes := strings.Join(result.Cleanup.Notes, "\n")
			if removed != test.mayForce || result.Removed != removed || !strings.Contains(notes, test.note) {
				t.Errorf("with MayForce %t: removed %t, %+v", test.mayForce, removed, result.Cleanup)
			}
		})
	}
}

func openJournal(t *testing.T) *journal.Workload {
	t.Helper()
	workload, err := journal.OpenWorkload(t.TempDir(), journal.WorkloadEntries{
		Namespace: runnertest.Namespace,
		Token:     runnertest.Token,
		Clusters:  []string{runnertest.Cluster},
		Bound:     time.Minute,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = workload.Close(true) })
	return workload
}

func TestTheJournalIsEnoughToCleanUpAfterARunThatDidNot(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Job.Journal = openJournal(t)
		ctx, abort := context.WithCancelCause(t.Context())
		time.AfterFunc(time.Minute, func() { abort(runner.ErrAborted) })
		m.RunContext(ctx, ready+"- inject: deny-delete\n- hold: wait-cluster")
		if len(m.List("ValidatingAdmissionPolicy", "")) != 1 {
			t.Fatal("the fault is not in place")
		}

		cleanup := m.Env.CleanUpAfter(t.Context(), m.Job.Provider, m.Job.Journal, false, m.Job.Progress)
		left := slices.Concat(m.List("ValidatingAdmissionPolicy", ""), m.List("", runnertest.Namespace))
		if !cleanup.Complete || len(left) > 0 {
			t.Errorf("%d objects are left: %+v", len(left), cleanup)
		}
	})
}

func TestCleanUpLeavesSomeoneElsesNamespaceOfTheSameName(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Create(runnertest.NewObject("v1", "Namespace", "", runnertest.Namespace))
		cleanup := m.Env.CleanUpAfter(t.Context(), m.Job.Provider, openJournal(t), true, m.Job.Progress)
		if cleanup.Removed || m.Get("Namespace", "", runnertest.Namespace) == nil {
			t.Errorf("got %+v", cleanup)
		}
	})
}
