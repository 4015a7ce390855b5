package faults_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/runner/runnertest"
)

func TestFaultsThatBlockADeletionDoSoUntilTheyAreLifted(t *testing.T) {
	for _, fault := range []string{"deny-delete", "pause"} {
		t.Run(fault, func(t *testing.T) {
			inject := ready + "- inject: " + fault
			runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
				m.Run(inject+deleteAndExpectGone).Expect(t, check.Fail, "terminates")
			})
			runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
				m.Run(inject+"\n- delete: Cluster\n- hold: wait-hold\n- lift: "+fault).Expect(t, check.Pass, "")
			})
		})
	}
}

func TestAControllerThatIgnoresAPauseFails(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Reconcile = func() {
			cluster := m.Get("Cluster", runnertest.Namespace, runnertest.Cluster)
			if cluster != nil && cluster.GetDeletionTimestamp() != nil {
				m.Cloud.Remove(runnertest.VM, runnertest.Worker)
			}
		}
		result := m.Run(ready + "- inject: pause\n- delete: Cluster\n- hold: wait-hold")
		result.Expect(t, check.Fail, "while the Cluster was paused")
	})
}

func TestForceDeleteRemovesItsTargetPastItsFinalizer(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Run(ready+"- inject: force-delete\n- when: MachineSet gone").Expect(t, check.Pass, "")
	})
}

func TestABrokenInfrastructureRefKeepsTheClusterFromComingUp(t *testing.T) {
	for _, fault := range []string{"unknown-infra-kind", "missing-infra-object"} {
		t.Run(fault, func(t *testing.T) {
			runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
				m.Run("- inject: "+fault+ready).Expect(t, check.Inconclusive, "never saw Cluster ready")
			})
			runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
				m.Run(ready+"- inject: "+fault).Expect(t, check.Inconclusive, "before the create step")
			})
		})
	}
}

func TestLiftingAnUnknownKindLetsTheClusterComeUp(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Run(`
- inject: unknown-infra-kind
- create: Manifest
- lift: unknown-infra-kind
- when: Cluster ready
`).Expect(t, check.Pass, "")
	})
}

func TestASetUpStepIsProvedOnlyOnceAControllerHasTakenItUp(t *testing.T) {
	tests := []struct {
		fault, unproved string
		takeUp          func(*runnertest.Management)
	}{
		{"health-check", "watches no healthy Machine", countHealthyMachines},
		{"run-pod", "not ready", startPods},
		{"drain-timeout", "have the timeout", propagateTimeouts},
		{"detach-timeout", "have the timeout", propagateTimeouts},
	}
	for _, test := range tests {
		t.Run(test.fault, func(t *testing.T) {
			runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
				m.Run(ready+"- inject: "+test.fault).Expect(t, check.Inconclusive, test.unproved)
			})
			runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
				m.Reconcile = func() { test.takeUp(m) }
				m.Run(ready+"- inject: "+test.fault).Expect(t, check.Pass, "")
			})
		})
	}
}

func countHealthyMachines(m *runnertest.Management) {
	for _, healthCheck := range m.List("MachineHealthCheck", runnertest.Namespace) {
		m.Edit(healthCheck, func(o *unstructured.Unstructured) {
			o.Object["status"] = map[string]any{"currentHealthy": int64(1)}
		})
	}
}

func startPods(m *runnertest.Management) {
	for _, pod := range m.Workload.List("Pod", "") {
		m.Workload.Edit(pod, func(o *unstructured.Unstructured) {
			o.Object["status"] = map[string]any{"conditions": []any{map[string]any{"type": "Ready", "status": "True"}}}
		})
	}
}

func propagateTimeouts(m *runnertest.Management) {
	for _, deployment := range m.List("MachineDeployment", runnertest.Namespace) {
		timeouts, isSet, _ := unstructured.NestedMap(deployment.Object, "spec", "template", "spec", "deletion")
		worker := m.Get("Machine", runnertest.Namespace, runnertest.Worker)
		if isSet && worker != nil {
			m.Edit(worker, func(o *unstructured.Unstructured) {
				_ = unstructured.SetNestedMap(o.Object, timeouts, "spec", "deletion")
			})
		}
	}
}
