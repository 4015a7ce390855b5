package runner_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/runner/runnertest"
)

func createAs(m *runnertest.Management, manager, kind, namespace, name string) {
	o := runnertest.NewObject("v1", kind, namespace, name)
	o.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: manager}})
	m.Create(o)
}

// addPlatform gives each namespace, a little late, what Istio and OpenShift would. Then it calls also.
func addPlatform(m *runnertest.Management, also func()) {
	seen := map[string]time.Time{}
	m.Reconcile = func() {
		for _, namespace := range m.List("Namespace", "") {
			name := namespace.GetName()
			if seen[name].IsZero() {
				seen[name] = time.Now()
			}
			if namespace.GetDeletionTimestamp() != nil {
				m.Delete(runnertest.NewObject("v1", "ConfigMap", "platform", "quota-of-"+name))
				continue
			}
			if time.Since(seen[name]) < 2*time.Second {
				continue
			}
			createAs(m, "pilot-discovery", "ConfigMap", name, "istio-ca-root-cert")
			createAs(m, "openshift", "Secret", name, "builder-dockercfg-"+name[:2]+"7k2")
			createAs(m, "openshift", "ConfigMap", "platform", "quota-of-"+name)
		}
		also()
	}
}

func TestWhatEveryNamespaceIsGivenIsNoLeak(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		addPlatform(m, func() {})
		m.Job.Journal = openJournal(t)
		result := m.Run(ready)
		result.Expect(t, check.Pass, "")
		if notes := strings.Join(result.Notes, "\n"); !strings.Contains(notes, "istio-ca-root-cert") {
			t.Errorf("the notes do not say what was excused: %s", notes)
		}
		if left := m.List("Namespace", ""); len(left) != 1 || !result.Complete {
			t.Errorf("%d namespaces are left: %+v", len(left), result.Cleanup)
		}
	})
}

func TestWhatEveryNamespaceIsGivenMustGoWithIt(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		addPlatform(m, func() {
			for _, namespace := range m.List("Namespace", "") {
				createAs(m, "provider", "ConfigMap", "provider", "binding-"+namespace.GetName())
			}
		})
		m.Run(ready).Expect(t, check.Fail, "binding-"+runnertest.Namespace+" outlived")
	})
}

func TestAPlatformHidesNoLeak(t *testing.T) {
	for name, manager := range map[string]string{
		"provider-settings":       "provider",
		"builder-dockercfg-zzzzz": "provider",
		"builder-dockercfg-yyyyy": "openshift",
	} {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			addPlatform(m, func() {
				if len(m.List("Machine", runnertest.Namespace)) > 0 {
					createAs(m, manager, "Secret", runnertest.Namespace, name)
				}
			})
			m.Run(ready).Expect(t, check.Fail, name+" outlived its cluster")
		})
	}
}
