package runner_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/runner/runnertest"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	create = "- create: Manifest\n"
	ready  = create + "- when: Cluster ready\n"
	// hangs holds the infrastructure cluster past the bound.
	hangs = ready + `
- inject: hold-finalizer
- delete: Cluster
- {expect: terminates, within: wait-delete-cluster}
`
)

// clusterGone holds once the scenario's cluster has come and gone.
func clusterGone(m *runnertest.Management) func() bool {
	seen := false
	return func() bool {
		present := len(m.List("Cluster", runnertest.Namespace)) > 0
		seen = seen || present
		return seen && !present
	}
}

// neverFinishDeleting makes the provider keep its finalizer on the infrastructure cluster.
func neverFinishDeleting(m *runnertest.Management) {
	m.Blocks = func(o *unstructured.Unstructured) bool { return o.GetKind() == "TestCluster" }
}

func measured(t *testing.T, result runnertest.Result, invariant chaos.Invariant) check.Measurement {
	t.Helper()
	for _, measurement := range result.Measurements {
		if measurement.Invariant == invariant {
			return measurement
		}
	}
	t.Fatalf("%s was not measured", invariant)
	return check.Measurement{}
}

func expectAbout(t *testing.T, what string, got, want time.Duration) {
	t.Helper()
	if (got - want).Abs() > time.Second {
		t.Errorf("%s: got %s, want %s", what, got, want)
	}
}

func TestASoundProviderPassesAndNothingIsLeft(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		result := m.Run(ready)
		result.Expect(t, check.Pass, "")
		expectAbout(t, "the teardown", measured(t, result, chaos.Terminates).Took, runnertest.DeleteTime)
		if !result.TornDown || !result.Complete || m.Get("Namespace", "", runnertest.Namespace) != nil {
			t.Errorf("got %+v", result.Cleanup)
		}
	})
}

func TestAHangFailsAtItsBoundAndEndsTheSteps(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		result := m.Run(hangs + "- hold: wait-hold\n")
		result.Expect(t, check.Fail, "still there after 1m0s")
		if len(result.Actions(timeline.Waited)) > 0 {
			t.Error("a step was taken after the hang")
		}
		if result.Diagnosis == nil || result.TornDown {
			t.Errorf("got the diagnosis %v, and TornDown %t", result.Diagnosis, result.TornDown)
		}
	})
}

func TestALiftAfterAHangIsTakenButDoesNotUndoTheFailure(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		result := m.Run(hangs + "- lift: hold-finalizer\n")
		result.Expect(t, check.Fail, "terminates")
		if !result.TornDown {
			t.Error("the cluster did not go within the record")
		}
	})
}

func TestALiftEarnsOnlyAsMuchTimeAsTheDeletionWasBlocked(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		result := m.Run(ready + `
- inject: hold-finalizer
- hold: wait-cluster-recovery
- delete: Cluster
- hold: wait-endpoint
- lift: hold-finalizer
`)
		result.Expect(t, check.Pass, "")
		expectAbout(t, "the bound", measured(t, result, chaos.Terminates).Bound, time.Minute+30*time.Second)
	})
}

func TestLeftoversFail(t *testing.T) {
	tests := map[string]struct {
		after time.Duration
		leave func(*runnertest.Management)
		words string
	}{
		"a resource in the cloud": {0, leaveDisk, "Disk d1"},
		"an object elsewhere":     {0, leaveConfigMap, "ConfigMap system/" + runnertest.Cluster},
		"an object made late":     {2 * time.Second, leaveConfigMap, "ConfigMap system/" + runnertest.Cluster},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
				gone := clusterGone(m)
				leaveLater := sync.OnceFunc(func() { time.AfterFunc(test.after, func() { test.leave(m) }) })
				m.Reconcile = func() {
					if gone() {
						leaveLater()
					}
				}
				m.Run(ready).Expect(t, check.Fail, test.words)
			})
		})
	}
}

func leaveDisk(m *runnertest.Management) {
	m.Cloud.Add(chaos.Resource{Kind: "Disk", ID: "d1", Cluster: runnertest.Cluster})
}

func leaveConfigMap(m *runnertest.Management) {
	m.Create(runnertest.NewObject("v1", "ConfigMap", "system", runnertest.Cluster))
}

func TestWhatGoesWithinTheBoundIsNoLeak(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		leaveDisk(m)
		gone := clusterGone(m)
		removeLater := sync.OnceFunc(func() { time.AfterFunc(15*time.Second, func() { m.Cloud.Remove("Disk", "d1") }) })
		m.Reconcile = func() {
			if gone() {
				removeLater()
			}
		}
		m.Run(ready).Expect(t, check.Pass, "")
	})
}

const replaceWorker = ready + `
- delete: WorkerMachine
- {expect: recovers, of: WorkerMachine, within: wait-machine-remediation}
`

func TestARecoveryIsTimedFromItsStep(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		result := m.Run(replaceWorker)
		result.Expect(t, check.Pass, "")
		const untilNextListing = time.Second // It shows that the old VM has gone.
		expectAbout(t, "the recovery", measured(t, result, chaos.Recovers).Took, runnertest.DeleteTime+untilNextListing)
	})
}

func TestANodeThatOutlivesItsMachineFails(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Reconcile = func() { m.Workload.Create(runnertest.NewObject("v1", "Node", "", runnertest.Worker)) }
		m.Run(replaceWorker).Expect(t, check.Fail, "Node "+runnertest.Worker)
	})
}

func TestAHotLoopFails(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		stamp := func(o *unstructured.Unstructured) { o.SetAnnotations(map[string]string{"at": time.Now().String()}) }
		m.Reconcile = func() {
			for _, infra := range m.List("TestCluster", runnertest.Bystander) {
				m.Edit(infra, stamp)
			}
		}
		m.Run(ready).Expect(t, check.Fail, "settles")
	})
}

func TestHarmToTheBystanderFails(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		gone := clusterGone(m)
		m.Reconcile = func() {
			if gone() {
				m.Cloud.Remove(runnertest.LoadBalancer, runnertest.Bystander)
			}
		}
		m.Run(ready).Expect(t, check.Fail, "no-collateral")
	})
}

func TestAStepThatCannotBeTakenIsNoPassButTheTeardownIsJudged(t *testing.T) {
	const neverHolds = create + "- when: Machine deleting\n"
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Run(neverHolds).Expect(t, check.Inconclusive, "step 2: never saw Machine deleting")
	})
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		neverFinishDeleting(m)
		m.Run(neverHolds).Expect(t, check.Fail, "terminates")
	})
}

func TestARaceCountsOnlyIfItWasWon(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		result := m.Run(create + "- {when: InfraCluster reconciled, before: Cluster ready, delete: Cluster}")
		result.Expect(t, check.Pass, "")
	})
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		result := m.Run(create + "- hold: wait-endpoint\n- {before: Cluster ready, delete: Cluster}")
		result.Expect(t, check.Inconclusive, "it came too late")
	})
}

func TestAHoldEndsWithItsIntervalOrItsTrigger(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		result := m.Run(create + "- {hold: wait-cluster, until: Cluster ready}\n- hold: wait-hold")
		result.Expect(t, check.Pass, "")
		waits := result.Actions(timeline.Waited)
		expectAbout(t, "with a trigger", waits[0].At, runnertest.ProvisionTime)
		expectAbout(t, "with none", waits[1].At-waits[0].At, 12*time.Second)
	})
}

func TestAnInventoryThatFailsOrPanicsIsNoPass(t *testing.T) {
	inventories := map[string]func(context.Context) ([]chaos.Resource, error){
		"no credentials": func(context.Context) ([]chaos.Resource, error) { return nil, errors.New("no credentials") },
		"panic: a bug":   func(context.Context) ([]chaos.Resource, error) { panic("a bug") },
	}
	for words, inventory := range inventories {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			m.Job.Provider.Inventory = inventory
			m.Run(create).Expect(t, check.Inconclusive, words)
		})
	}
}
