package runner_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/runner/runnertest"
)

const addressTemplate = `
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: "${CLUSTER_NAME}-vip"}, data: {address: "${ENDPOINT_IP}"}}`

// A pool hands out addresses as CAPV's suite does, with a claim object outside the cluster's namespace.
type pool struct {
	m *runnertest.Management
	// held maps clusters to their addresses.
	held map[string]string
}

func newPool(m *runnertest.Management) *pool {
	p := &pool{m: m, held: map[string]string{}}
	provider := m.Job.Provider
	provider.Templates[runner.DefaultFlavor] = append(provider.Templates[runner.DefaultFlavor], addressTemplate...)
	provider.Variables = map[string]string{"ENDPOINT_IP": "192.0.2.99"}
	provider.PrepareNamespace = func(_ context.Context, namespace string) error {
		m.Create(runnertest.NewObject("v1", "ConfigMap", namespace, "vm-class"))
		return nil
	}
	provider.Claim = &runner.Claim{Variables: []string{"ENDPOINT_IP"}, Make: p.claim, Release: p.release}
	return p
}

func (p *pool) claim(_ context.Context, cluster types.NamespacedName) (map[string]string, error) {
	if p.m.Get("ConfigMap", cluster.Namespace, "vm-class") == nil {
		return nil, errors.New("the namespace has not been prepared")
	}
	p.held[cluster.Name] = fmt.Sprint("192.0.2.", len(p.held)+1)
	p.m.Create(runnertest.NewObject("v1", "ConfigMap", "pool", "claim-"+cluster.Name))
	return map[string]string{"ENDPOINT_IP": p.held[cluster.Name]}, nil
}

func (p *pool) release(_ context.Context, cluster types.NamespacedName) error {
	if p.m.Get("Cluster", cluster.Namespace, cluster.Name) != nil {
		return errors.New("the cluster still has the address")
	}
	delete(p.held, cluster.Name)
	p.m.Delete(runnertest.NewObject("v1", "ConfigMap", "pool", "claim-"+cluster.Name))
	return nil
}

func TestEachClusterGetsAnAddressOfItsOwnUntilItHasGone(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		p := newPool(m)
		result := m.Run(ready + `
- expect: eventually
  of: ConfigMap/${CLUSTER_NAME}-vip
  that: objects[0].data.address == "192.0.2.2" && "${ENDPOINT_IP}" == "192.0.2.2"
  within: wait-visible`)
		result.Expect(t, check.Pass, "")
		bystanders := m.Get("ConfigMap", runnertest.Bystander, runnertest.Bystander+"-vip")
		if address := kube.String(bystanders, "data", "address"); address != "192.0.2.1" {
			t.Errorf("the bystander has the address %s", address)
		}
		if _, held := p.held[runnertest.Cluster]; held || !result.Complete {
			t.Errorf("the claims left are %v: %+v", p.held, result.Cleanup)
		}
	})
}

func TestAnAddressThatMachinesMayStillUseIsNotReleased(t *testing.T) {
	for _, mayForce := range []bool{false, true} {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			p := newPool(m)
			neverFinishDeleting(m)
			m.Job.MayForce = mayForce
			result := m.Run(ready)
			result.Expect(t, check.Fail, "terminates")
			told := strings.Contains(strings.Join(result.Cleanup.Notes, "\n"), "was not released")
			if _, held := p.held[runnertest.Cluster]; !held || told != mayForce {
				t.Errorf("with MayForce %t, the claims left are %v: %+v", mayForce, p.held, result.Cleanup)
			}
		})
	}
}

func TestAnAddressIsNotReleasedBesideALeakedMachine(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		p := newPool(m)
		m.Blocks = func(*unstructured.Unstructured) bool {
			m.Cloud.Add(chaos.Resource{Kind: runnertest.VM, ID: "left", Cluster: runnertest.Cluster})
			return false
		}
		m.Run(ready).Expect(t, check.Fail, "no-leak")
		if _, held := p.held[runnertest.Cluster]; !held {
			t.Error("the address went back to the pool")
		}
	})
}

func TestAClaimMayMoveWithinASharedList(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		list := runnertest.NewObject("v1", "ConfigMap", "pool", "allocations")
		m.Create(list)
		allocate := func(clusters ...any) {
			m.Edit(list, func(o *unstructured.Unstructured) { o.Object["spec"] = map[string]any{"to": clusters} })
		}
		m.Job.Bystander = ""
		m.Job.Provider.Claim = &runner.Claim{
			Make: func(_ context.Context, cluster types.NamespacedName) (map[string]string, error) {
				allocate("another", cluster.Name)
				return map[string]string{}, nil
			},
		}
		m.Blocks = func(*unstructured.Unstructured) bool {
			allocate(runnertest.Cluster)
			return false
		}
		m.Run(ready).Expect(t, check.Pass, "")
	})
}

func TestAClaimThatLacksAVariableMakesNoClusterAndIsReleased(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		p := newPool(m)
		m.Job.Bystander = ""
		m.Job.Provider.Claim.Variables = []string{"ENDPOINT_IP", "GATEWAY"}
		result := m.Run(ready)
		result.Expect(t, check.Inconclusive, "no value for GATEWAY")
		if len(p.held) > 0 {
			t.Errorf("the claims left are %v: %+v", p.held, result.Cleanup)
		}
	})
}

func TestCleanReleasesWhatARunCouldNot(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		p := newPool(m)
		m.Job.Journal = openJournal(t)
		m.Job.Provider.Claim.Release = func(context.Context, types.NamespacedName) error { return errors.New("busy") }
		if result := m.Run(ready); result.Complete {
			t.Fatalf("the journal would be dropped: %+v", result.Cleanup)
		}
		m.Job.Provider.Claim.Release = p.release
		cleanup := m.Env.CleanUpAfter(t.Context(), m.Job.Provider, m.Job.Journal, false, m.Job.Progress)
		if _, held := p.held[runnertest.Cluster]; held || !cleanup.Complete {
			t.Errorf("the claims left are %v: %+v", p.held, cleanup)
		}
	})
}

func TestTheBystandersAddressIsNotReleasedBesideItsLeakedMachine(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		p := newPool(m)
		m.Job.Journal = openJournal(t)
		m.Job.Keep = true
		m.Run(ready).Expect(t, check.Pass, "")
		// A bystander is cleaned up from its journal, as this cluster now is.
		m.Cloud.Add(chaos.Resource{Kind: runnertest.VM, ID: "left", Cluster: runnertest.Cluster})
		cleanup := m.Env.CleanUpAfter(t.Context(), m.Job.Provider, m.Job.Journal, false, m.Job.Progress)
		_, held := p.held[runnertest.Cluster]
		if !held || !strings.Contains(fmt.Sprint(cleanup.Notes), "not released") {
			t.Errorf("the claims left are %v: %+v", p.held, cleanup)
		}
	})
}

func writtenBy(o *unstructured.Unstructured, manager, subresource string) *unstructured.Unstructured {
	o.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: manager, Subresource: subresource}})
	return o
}

func TestWhatAControllerMakesWhileAHookRunsMustGoWithTheNamespace(t *testing.T) {
	for _, test := range []struct{ namespace, manager, verdict, words string }{
		{"system", "my-tool", check.Pass, ""},
		{runnertest.Namespace, "provider", check.Pass, ""},
		{"system", "provider", check.Fail, "identity-of-"},
	} {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			m.Job.Bystander = ""
			m.Job.Provider.PrepareNamespace = func(_ context.Context, namespace string) error {
				o := runnertest.NewObject("v1", "ConfigMap", test.namespace, "identity-of-"+namespace)
				m.Create(writtenBy(o, test.manager, ""))
				return nil
			}
			m.Reconcile = func() {
				for _, machine := range m.List("Machine", "") {
					m.Edit(machine, func(o *unstructured.Unstructured) { writtenBy(o, "provider", "status") })
				}
			}
			m.Run(ready).Expect(t, test.verdict, test.words)
		})
	}
}

func TestAnotherClustersClaimMayNameThisOne(t *testing.T) {
	for manager, verdict := range map[string]string{"kubectl-create": check.Pass, "provider": check.Fail} {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			newPool(m)
			m.Blocks = func(*unstructured.Unstructured) bool {
				claim := runnertest.NewObject("v1", "ConfigMap", "pool", "claim-of-another")
				claim.Object["data"] = map[string]any{"beside": runnertest.Cluster}
				m.Create(writtenBy(claim, manager, ""))
				return false
			}
			m.Run(ready).Expect(t, verdict, "")
		})
	}
}
