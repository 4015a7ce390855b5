package runner_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/runner/runnertest"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

const kubeconfigWithToken = `{apiVersion: v1, kind: Config, current-context: c,
  contexts: [{name: c, context: {cluster: c, user: c}}], users: [{name: c, user: {token: %s}}],
  clusters: [{name: c, cluster: {server: "https://unused", insecure-skip-tls-verify: true}}]}`

func TestAnEndpointLikeThatOfEKSIsProbedWithItsLatestToken(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		// A token is written each minute, and lasts for two.
		tokenAt := func(at time.Time) string { return fmt.Sprint("k8s-aws-v1.", at.Unix()/60) }
		m.Workload.Forbids = func(r *http.Request, _, _ string) bool {
			token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
			return token != tokenAt(time.Now()) && token != tokenAt(time.Now().Add(-time.Minute))
		}
		m.Reconcile = func() {
			for _, secret := range m.List("Secret", "") {
				m.Edit(secret, func(o *unstructured.Unstructured) {
					text := fmt.Appendf(nil, kubeconfigWithToken, tokenAt(time.Now()))
					o.Object["data"] = map[string]any{"value": base64.StdEncoding.EncodeToString(text)}
				})
			}
			for _, cluster := range m.List("Cluster", "") {
				m.Edit(cluster, func(o *unstructured.Unstructured) {
					if kube.Has(o, "spec", "controlPlaneEndpoint") {
						host := "https://" + o.GetName()
						_ = unstructured.SetNestedField(o.Object, host, "spec", "controlPlaneEndpoint", "host")
					}
				})
			}
		}
		result := m.Run(ready + `
- hold: wait-cluster
- {expect: recovers, of: Cluster, within: wait-cluster-recovery}`)
		result.Expect(t, check.Pass, "")
		for _, outage := range result.Outages {
			t.Errorf("an old token was taken for an outage: %+v", outage)
		}
	})
}

const cni = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: cni}}`

// needCNI keeps the Machines from being ready while the workload clusters have none.
func needCNI(m *runnertest.Management) {
	m.Reconcile = func() {
		status := "False"
		if m.Workload.Get("Deployment", "default", "cni") != nil {
			status = "True"
		}
		for _, machine := range m.List("Machine", "") {
			m.Edit(machine, func(o *unstructured.Unstructured) {
				conditions := []any{map[string]any{"type": "Ready", "status": status}}
				_ = unstructured.SetNestedSlice(o.Object, conditions, "status", "conditions")
			})
		}
	}
}

func TestWorkloadManifestsMakeAClusterReady(t *testing.T) {
	for manifests, want := range map[string][2]string{
		cni: {check.Pass, ""},
		`{apiVersion: example.com/v1, kind: Typo, metadata: {name: cni}}`: {
			check.Inconclusive, "its workload manifests are not in place: creating Typo cni",
		},
	} {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			needCNI(m)
			m.Job.Provider.WorkloadManifests = [][]byte{[]byte(manifests)}
			m.Run(ready).Expect(t, want[0], want[1])
		})
	}
}

func TestAClusterHasAllThreeOfClusterAPIsIntervalsToBecomeReady(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		for _, key := range []string{"wait-cluster", "wait-control-plane", "wait-worker-nodes"} {
			m.Job.Provider.Intervals["default/"+key] = []string{(runnertest.ProvisionTime / 2).String()}
		}
		m.Run(ready).Expect(t, check.Pass, "")
	})
}

func TestAFailureSavesTheNodesAndTheKubeletsLogs(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Blocks = func(o *unstructured.Unstructured) bool { return o.GetName() == runnertest.Worker }
		pod := runnertest.NewObject("v1", "Pod", "apps", "stuck")
		pod.Object["spec"] = map[string]any{"containers": []any{map[string]any{"args": []any{"--pass=swordfish"}}}}
		m.Workload.Create(pod)
		m.Job.DumpDir = t.TempDir()
		m.Job.Provider.Variables = map[string]string{"CLOUD_PASSWORD": "hunter2hunter2"}
		m.Job.Provider.KubeletLog = func(_ context.Context, _ types.NamespacedName, _, node string) ([]byte, error) {
			return []byte(node + " logs in with hunter2hunter2"), nil
		}
		m.Run(ready).Expect(t, check.Fail, "terminates")

		dir := filepath.Join(m.Job.DumpDir, runnertest.Namespace, "workload", runnertest.Cluster)
		for name, want := range map[string]string{
			"Node/" + runnertest.Worker + ".yaml":   "kind: Node",
			"Pod/apps/stuck.yaml":                   "kind: Pod",
			"kubelet/" + runnertest.Worker + ".log": runnertest.Worker + " logs in with " + redact.Mark,
		} {
			text, err := os.ReadFile(filepath.Join(dir, name))
			if !strings.Contains(string(text), want) || strings.Contains(string(text), "swordfish") {
				t.Errorf("%s has %q: %v", name, text, err)
			}
		}
	})
}

func TestAClusterThatIsReadyWithoutItsManifestsCannotPass(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		const typo = `{apiVersion: example.com/v1, kind: Typo, metadata: {name: cni}}`
		m.Job.Provider.WorkloadManifests = [][]byte{[]byte(typo)}
		m.Run(ready).Expect(t, check.Inconclusive, "creating Typo cni")
	})
}

func TestAFailedAlwaysSavesEvenALogThatIsCutShort(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Job.DumpDir = t.TempDir()
		m.Job.Provider.KubeletLog = func(context.Context, types.NamespacedName, string, string) ([]byte, error) {
			return []byte("the first line"), errors.New("ssh: exit status 255")
		}
		const never = "- {expect: always, of: Machine, that: size(objects) == 0, within: wait-hold}"
		m.Run(ready+never).Expect(t, check.Fail, "always")

		dir := filepath.Join(m.Job.DumpDir, runnertest.Namespace, "workload", runnertest.Cluster)
		text, err := os.ReadFile(filepath.Join(dir, "kubelet", runnertest.Worker+".log"))
		if !strings.Contains(string(text), "the first line") || !strings.Contains(string(text), "exit status 255") {
			t.Errorf("the log has %q: %v", text, err)
		}
	})
}
