package faults_test

import (
	"context"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/runner/runnertest"
)

// supply has the provider carry out a fault with a function.
func supply(m *runnertest.Management, name string, inject func(params map[string]string) error) {
	m.Faults = append(m.Faults, chaos.Definition{Name: name, New: func(params map[string]string) chaos.Fault {
		return faults.Funcs{OnInject: func(context.Context, chaos.Target) error { return inject(params) }}
	}})
}

func TestAProviderThatOnlyClaimsAFaultProvesNothing(t *testing.T) {
	tests := map[string]string{
		faults.DestroyEndpoint: "waiting for the endpoint to stop answering",
		faults.DestroyMachine:  "the inventory still lists " + runnertest.Worker,
		faults.HangKubelet:     "has not gone Unknown",
		faults.SharedEntries:   "want an entry in a shared object",
	}
	for fault, words := range tests {
		t.Run(fault, func(t *testing.T) {
			runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
				supply(m, fault, func(map[string]string) error { return nil })
				m.Run(ready+"- inject: "+fault).Expect(t, check.Inconclusive, words)
			})
		})
	}
}

const destroyEndpoint = ready + `
- inject: destroy-endpoint
- {expect: recovers, of: Endpoint, within: wait-endpoint}
`

func TestADestroyedEndpointMustComeBackWithinItsBound(t *testing.T) {
	tests := []struct {
		backAfter time.Duration
		verdict   string
	}{
		{29 * time.Second, check.Pass},
		{31 * time.Second, check.Fail},
	}
	balancer := chaos.Resource{Kind: runnertest.LoadBalancer, ID: runnertest.Cluster, Cluster: runnertest.Cluster}
	for _, test := range tests {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			supply(m, faults.DestroyEndpoint, func(map[string]string) error {
				m.Cloud.Remove(balancer.Kind, balancer.ID)
				time.AfterFunc(test.backAfter, func() { m.Cloud.Add(balancer) })
				return nil
			})
			m.Run(destroyEndpoint).Expect(t, test.verdict, "")
		})
	}
}

func TestARefusalIsProofOnlyUnderThePolicyToBlock(t *testing.T) {
	verdicts := map[string]string{policy.Block: check.Pass, policy.Recover: check.Inconclusive}
	for endpointPolicy, verdict := range verdicts {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			m.Job.Provider.Policy.Endpoint = endpointPolicy
			supply(m, faults.DestroyEndpoint, func(map[string]string) error { return chaos.ErrRefused })
			m.Run(destroyEndpoint).Expect(t, verdict, "")
		})
	}
}

func TestADestroyedMachineThatNobodyReplacesIsNoRecovery(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		supply(m, faults.DestroyMachine, func(params map[string]string) error {
			m.Cloud.Remove(runnertest.VM, params[faults.MachineParam])
			return nil
		})
		result := m.Run(ready + `
- {inject: destroy-machine, with: {target: ControlPlaneMachine}}
- {expect: recovers, of: Endpoint, within: wait-endpoint}
`)
		result.Expect(t, check.Fail, "no resource for Machine")
	})
}
