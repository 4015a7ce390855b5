package faults_test

import (
	"testing"

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/runner/runnertest"
)

// ready is how most scenarios start.
const ready = `
- create: Manifest
- when: Cluster ready
`

// deleteAndExpectGone ends a scenario with a fault still in place.
const deleteAndExpectGone = `
- delete: Cluster
- {expect: terminates, within: wait-delete-cluster}
`

func TestHoldFinalizerKeepsItsTargetUntilItIsLifted(t *testing.T) {
	const inject = "- {inject: hold-finalizer, with: {target: InfraMachine}}"
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Run(ready+inject+deleteAndExpectGone).Expect(t, check.Fail, "TestMachine")
	})
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Run(ready+inject+"\n- delete: Cluster\n- lift: hold-finalizer").Expect(t, check.Pass, "")
	})
}

func TestHoldFinalizerProvesNothingIfNothingIsDeleted(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Run(ready+"- inject: hold-finalizer").Expect(t, check.Inconclusive, "waiting for the finalizer to hold")
	})
}
