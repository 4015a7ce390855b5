package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/runner"
)

func TestAScenarioIsSkippedForWhatItsTemplateLacks(t *testing.T) {
	const (
		cluster = `{apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {name: "${CLUSTER_NAME}"}, spec: %s}`
		plain   = "{infrastructureRef: {kind: TestCluster}}"
		managed = "{topology: {class: absent, workers: {machineDeployments: [{name: md}]}}}"
	)
	tests := []struct {
		spec  string
		step  chaos.Step
		words string
	}{
		{plain, chaos.Step{Delete: chaos.InfraCluster}, ""},
		{plain, chaos.Step{Delete: chaos.ControlPlane}, "no control plane object"},
		{plain, chaos.Step{When: chaos.Trigger{Role: chaos.Machine, State: chaos.Exists}}, "no Machines"},
		{plain, chaos.Step{Expect: chaos.Recovers, Of: chaos.WorkerMachine}, "no worker Machines"},
		{plain, chaos.Step{Inject: "force-delete"}, "no MachineDeployment"},
		{plain, chaos.Step{Inject: "run-pod"}, "no worker Machines"},
		{plain, chaos.Step{Inject: "unknown-infra-kind"}, "written as v1beta1"},
		{managed, chaos.Step{Inject: "run-pod"}, ""},
		{managed, chaos.Step{Inject: "drain-timeout"}, "leaves to a ClusterClass"},
		{managed, chaos.Step{Delete: chaos.Manifest}, "leaves to a ClusterClass"},
	}
	for _, test := range tests {
		provider := &runner.Provider{
			Templates:   map[string][]byte{runner.DefaultFlavor: fmt.Appendf(nil, cluster, test.spec)},
			Catalog:     faults.NewCatalog(nil),
			CoreVersion: "v1beta2",
		}
		got := provider.SkipReason(chaos.Scenario{Steps: []chaos.Step{test.step}})
		if (got == "") != (test.words == "") || !strings.Contains(got, test.words) {
			t.Errorf("%+v on %s: got %q, want %q", test.step, test.spec, got, test.words)
		}
	}
}
