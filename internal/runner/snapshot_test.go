package runner_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/runner/runnertest"
)

// leakSecret leaves one in a namespace, for the scenario's cluster.
func leakSecret(m *runnertest.Management, namespace string) {
	m.Reconcile = func() {
		if len(m.List("Machine", runnertest.Namespace)) > 0 {
			m.Create(runnertest.NewObject("v1", "Secret", namespace, runnertest.Cluster+"-leak"))
		}
	}
}

func forbidSecretsAcrossTheCluster(m *runnertest.Management) {
	m.Forbids = func(_ *http.Request, kind, namespace string) bool { return kind == "Secret" && namespace == "" }
}

func TestAForbiddenKindIsNamedInTheResult(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		forbidSecretsAcrossTheCluster(m)
		result := m.Run(ready)
		result.Expect(t, check.Pass, "")
		const want = "not checked: leftovers outside the namespace of the kinds that may not be listed there: Secret"
		if !slices.Contains(result.Notes, want) {
			t.Errorf("the notes are %q", result.Notes)
		}
	})
}

func TestAForbiddenKindIsStillSearchedInTheNamespace(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		forbidSecretsAcrossTheCluster(m)
		leakSecret(m, runnertest.Namespace)
		m.Run(ready).Expect(t, check.Fail, "-leak outlived its cluster")
	})
}

func TestALeakIsFoundPastManyPagesOfOtherPeoplesObjects(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		for i := range 1100 {
			m.Create(runnertest.NewObject("v1", "ConfigMap", "theirs", fmt.Sprint("theirs-", i)))
		}
		baseline, _, err := m.Env.Scan(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		m.Env.SetBaseline(baseline)
		m.Forbids = func(r *http.Request, kind, namespace string) bool {
			if kind == "ConfigMap" && namespace == "" && !r.URL.Query().Has("limit") {
				t.Error("a list was not paged")
			}
			return false
		}
		m.Blocks = func(*unstructured.Unstructured) bool {
			last := runnertest.NewObject("v1", "ConfigMap", "theirs", "theirs-1099")
			m.Edit(last, func(o *unstructured.Unstructured) {
				o.Object["data"] = map[string]any{runnertest.Cluster: "left"}
			})
			return false
		}
		m.Run(ready).Expect(t, check.Fail, "theirs-1099 still has the keys")
	})
}

func TestOneScanServesAllWhoAskedBeforeItBegan(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		var lists atomic.Int32
		m.BeforeRequest = func(_, kind string) bool {
			if kind == "Secret" {
				lists.Add(1)
			}
			// The answer about Secrets is on its way while this kind keeps the scan going.
			if kind == "ConfigMap" {
				time.Sleep(time.Second)
			}
			return true
		}
		var scans sync.WaitGroup
		scans.Go(func() { _, _, _ = m.Env.Scan(t.Context()) })
		synctest.Wait()
		m.Create(runnertest.NewObject("v1", "Secret", "late", "late"))
		for range 10 {
			scans.Go(func() {
				objects, _, err := m.Env.Scan(t.Context())
				if !slices.ContainsFunc(objects, kube.IsSecret) {
					t.Errorf("got a scan that began before it was asked for: %v", err)
				}
			})
		}
		scans.Wait()
		if lists.Load() != 2 {
			t.Errorf("eleven callers made %d scans", lists.Load())
		}
	})
}
