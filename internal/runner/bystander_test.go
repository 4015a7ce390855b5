package runner_test

import (
	"context"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/runner/runnertest"
)

func TestWithNoBystanderTheResultSaysWhatWasNotChecked(t *testing.T) {
	tests := map[string]string{
		ready: "not checked: harm to other clusters",
		create + "- {when: Cluster reconciled, delete: Cluster}": "cloud not checked",
	}
	for steps, note := range tests {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			m.Job.Bystander = ""
			result := m.Run(steps)
			result.Expect(t, check.Pass, "")
			if notes := strings.Join(result.Notes, "\n"); !strings.Contains(notes, note) {
				t.Errorf("got the notes %q, want %q", notes, note)
			}
		})
	}
}

func TestWithNoBystanderAnInventoryThatMissesARunningClusterIsStillNoPass(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Job.Bystander = ""
		m.Job.Provider.Inventory = func(context.Context) ([]chaos.Resource, error) { return nil, nil }
		m.Run(create+"- hold: wait-endpoint").Expect(t, check.Inconclusive, "the inventory never listed")
	})
}
