package runner_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/runner/runnertest"
)

var errThrottled = errors.New("429 Too Many Requests")

// throttle has the inventory fail whenever a test says so.
func throttle(m *runnertest.Management, now func() bool) {
	m.Job.Provider.Inventory = func(ctx context.Context) ([]chaos.Resource, error) {
		if now() {
			return nil, errThrottled
		}
		return m.Cloud.Inventory(ctx)
	}
}

func TestAThrottledListingIsTriedAgain(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		var calls atomic.Int32
		throttle(m, func() bool { return calls.Add(1)%5 == 0 })
		result := m.Run(ready)
		result.Expect(t, check.Pass, "")
		if notes := strings.Join(result.Notes, "\n"); !strings.Contains(notes, errThrottled.Error()) {
			t.Errorf("the notes do not tell of the gap: %s", notes)
		}
	})
}

func TestAGapInTheInventoryExcusesOnlyWhatRestsOnIt(t *testing.T) {
	const restless = "- {expect: eventually, of: Cluster, that: size(objects) == 9, within: wait-visible}"
	const recovery = "- delete: WorkerMachine\n- {expect: recovers, of: WorkerMachine, within: wait-visible}"
	for step, verdict := range map[string]string{restless: check.Fail, recovery: check.Inconclusive} {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			// The gap covers the step's bound, and ends before the retries do.
			m.Job.Provider.Intervals["default/wait-visible"] = []string{"4s"}
			var began atomic.Int64
			m.Job.Progress = func(text string) {
				if text == "saw Cluster ready" {
					began.Store(time.Now().Unix())
				}
			}
			throttle(m, func() bool { return time.Now().Unix() < began.Load()+12 })
			m.Run(ready+step).Expect(t, verdict, "")
		})
	}
}

func TestAnInventoryThatStaysThrottledGivesNoPass(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		var deleting atomic.Bool
		m.Blocks = func(*unstructured.Unstructured) bool {
			deleting.Store(true)
			return false
		}
		throttle(m, deleting.Load)
		m.Run(ready).Expect(t, check.Inconclusive, errThrottled.Error())
	})
}

func TestASharedInventoryKeepsItsIntervalAndStillShowsALeak(t *testing.T) {
	for verdict, leaks := range map[string]bool{check.Pass: false, check.Fail: true} {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			provider := m.Job.Provider
			provider.ListingFile = filepath.Join(t.TempDir(), "listing")
			provider.Intervals["default/wait-between-inventories"] = []string{"15s"}
			var last time.Time
			throttle(m, func() bool {
				if time.Since(last) < 15*time.Second {
					t.Errorf("the inventory was called again after %s", time.Since(last))
				}
				last = time.Now()
				return false
			})
			// Other scenarios ask all the time.
			ask := func(ctx context.Context) { _, _ = provider.List(ctx) }
			for range 3 {
				go wait.UntilWithContext(t.Context(), ask, time.Second)
			}
			m.Blocks = func(*unstructured.Unstructured) bool {
				if leaks {
					m.Cloud.Add(chaos.Resource{Kind: "Disk", ID: "left", Cluster: runnertest.Cluster})
				}
				return false
			}
			m.Run(ready).Expect(t, verdict, "")
		})
	}
}
