package collect_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/capsize-e2e/capsize/internal/diagnose/collect"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	machinesPath  = "/apis/cluster.x-k8s.io/v1beta2/namespaces/ns/machines"
	admissionPath = "/apis/admissionregistration.k8s.io/v1/"
	logPath       = "/api/v1/namespaces/system/pods/capi-1/log"

	machine = `{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine",
		"metadata": {"name": "m", "namespace": "ns", "uid": "m", "deletionTimestamp": "2020-01-01T00:00:00Z",
			"finalizers": ["example.com/backup"],
			"managedFields": [{"manager": "velero", "fieldsType": "FieldsV1",
				"fieldsV1": {"f:metadata": {"f:finalizers": {"v:\"example.com/backup\"": {}}}}}]},
		"spec": {"identityRef": {"name": "cloud"}, "secretRef": {"name": "elsewhere", "namespace": "other"}}}`
	onDelete = `[{"operations": ["DELETE"], "apiGroups": ["*"], "resources": ["machines"]}]`
)

// An apiServer maps paths to replies. It forbids every other path.
type apiServer map[string]string

func list(items ...string) string { return `{"items": [` + strings.Join(items, ",") + `]}` }

// newAPIServer has a deleting Machine, whose controller crashes and whose webhook has no endpoint.
func newAPIServer() apiServer {
	return apiServer{
		machinesPath: `{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineList", "items": [` + machine + `]}`,

		machinesPath + "/m": machine,
		"/apis/apps/v1/deployments": list(`{"metadata": {"name": "capi", "namespace": "system"},
			"spec": {"selector": {"matchLabels": {"app": "capi"}}}}`),
		"/api/v1/namespaces/system/pods": list(`{"metadata": {"name": "capi-1", "namespace": "system"},
			"spec": {"containers": [{"name": "manager"}]},
			"status": {"containerStatuses": [{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]}}`),
		logPath: "",
		"/api/v1/namespaces/ns/events": list(`{"reason": "Failed", "message": "no drain",
			"lastTimestamp": "2020-01-02T00:00:00Z",
			"involvedObject": {"kind": "Machine", "namespace": "ns", "name": "m"}}`),
		"/apis/discovery.k8s.io/v1/endpointslices": list(),

		admissionPath + "validatingwebhookconfigurations": list(`{"metadata": {"name": "all"}, "webhooks": [
			{"name": "elsewhere", "rules": ` + onDelete + `, "namespaceSelector": {"matchLabels": {"a": "b"}}},
			{"name": "check", "rules": ` + onDelete + `,
				"clientConfig": {"service": {"namespace": "system", "name": "hook"}}}]}`),
		admissionPath + "mutatingwebhookconfigurations": list(),
		admissionPath + "validatingadmissionpolicies": list(`{"metadata": {"name": "keep"},
			"spec": {"matchConstraints": {"resourceRules": ` + onDelete + `}}}`),
		admissionPath + "validatingadmissionpolicybindings": list(
			`{"metadata": {"name": "warns"}, "spec": {"policyName": "keep", "validationActions": ["Warn"]}}`,
			`{"metadata": {"name": "denies"}, "spec": {"policyName": "keep", "validationActions": ["Deny"]}}`),
	}
}

func (s apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, found := s[r.URL.Path]
	if !found || r.Method != http.MethodGet {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, reply)
}

// snapshot collects the namespace, and requires that the Machine is in it.
func (s apiServer) snapshot(t *testing.T) *timeline.Snapshot {
	t.Helper()
	server := httptest.NewServer(s)
	defer server.Close()
	config := &rest.Config{Host: server.URL, QPS: -1}
	machines := schema.GroupVersionResource{Group: kube.CoreGroup, Version: "v1beta2", Resource: "machines"}
	collector := collect.Collector{
		Dynamic:   dynamic.NewForConfigOrDie(config),
		Clientset: kubernetes.NewForConfigOrDie(config),
		Kinds:     []kube.Kind{{Name: "Machine", Resource: machines, Namespaced: true, Custom: true}},
		Subject:   collect.Subject{Kind: "Machine." + kube.CoreGroup, Name: "m"},
	}
	snapshot := collector.Collect(t.Context(), "ns")
	if len(snapshot.Objects) != 1 {
		t.Fatalf("got %+v, want one Machine", snapshot)
	}
	return snapshot
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestASnapshotHasWhatOthersHoldAndSayAboutAnObject(t *testing.T) {
	snapshot := newAPIServer().snapshot(t)
	m := snapshot.Objects[0]
	expect(t, "unseen", snapshot.Unseen, nil)
	expect(t, "logs and admission seen", snapshot.LogsSeen && snapshot.AdmissionsSeen, true)
	expect(t, "listed", snapshot.Listed, []string{"Machine." + kube.CoreGroup})
	expect(t, "controller", snapshot.Controllers[0].Trouble, "it has no ready pod: CrashLoopBackOff")
	expect(t, "finalizers' authors", m.SetBy, map[string]string{"example.com/backup": "velero"})
	expect(t, "Secrets", m.Secrets, []string{"cloud"})
	expect(t, "event", m.Event, "Failed: no drain")
	expect(t, "admission", m.Admissions, []timeline.Admission{
		{
			Name: "check", Resource: "validatingwebhookconfigurations", Owner: "all", Index: 1, Delete: true,
			Down: "its Service, system/hook, has no ready endpoint",
		},
		{Name: "keep", Resource: timeline.PolicyBindings, Owner: "denies", Delete: true},
	})
}

func TestOnlyAnErrorThatStillHoldsIsCurrent(t *testing.T) {
	deleted := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		at                   time.Time
		logged, current, old string
	}{
		"recent":              {at: time.Now(), logged: "no disk", current: "no disk"},
		"retried since":       {at: deleted.Add(time.Second), logged: "no disk", old: "no disk"},
		"before the deletion": {at: deleted.Add(-time.Second), logged: "no disk"},
		"a conflict":          {at: time.Now(), logged: "the object has been modified"},
	} {
		server := newAPIServer()
		server[logPath] = fmt.Sprintf(`%s "Reconciler error" err=%q controllerKind="Machine" Machine="ns/m"`,
			test.at.Format(time.RFC3339), test.logged)
		m := server.snapshot(t).Objects[0]
		expect(t, name+": error", m.Error, test.current)
		expect(t, name+": old error", m.OldError, test.old)
	}
}

func TestWhatIsForbiddenIsUnseenAndNotAbsent(t *testing.T) {
	server := newAPIServer()
	delete(server, machinesPath)
	delete(server, logPath)
	delete(server, admissionPath+"mutatingwebhookconfigurations")
	snapshot := server.snapshot(t)
	expect(t, "listed", snapshot.Listed, nil)
	expect(t, "logs or admission seen", snapshot.LogsSeen || snapshot.AdmissionsSeen, false)
	expect(t, "unseen", snapshot.Unseen,
		[]string{"Machine: forbidden", "the controllers' logs: forbidden", "admission webhooks: forbidden"})
}

func TestAControllerIsRetryingWhileItsErrorsKeepComing(t *testing.T) {
	for name, test := range map[string]struct {
		secondsAgo []time.Duration
		want       bool
	}{
		"a back-off":         {secondsAgo: []time.Duration{100, 98, 94, 86, 70, 38}, want: true},
		"one that has ended": {secondsAgo: []time.Duration{100, 99, 98, 96, 92, 84}},
		"two stray errors":   {secondsAgo: []time.Duration{100, 5}},
	} {
		server := newAPIServer()
		server[logPath] = ""
		for _, ago := range test.secondsAgo {
			server[logPath] += time.Now().Add(-ago*time.Second).Format(time.RFC3339) +
				` "Reconciler error" err="no disk" controllerKind="Machine" Machine="ns/m"` + "\n"
		}
		expect(t, name, server.snapshot(t).Objects[0].Retrying, test.want)
	}
}

func TestAnErrorIsOverOnceItsObjectHasBeenWrittenTo(t *testing.T) {
	server := newAPIServer()
	written := fmt.Sprintf(`"manager": "velero", "time": %q,`, time.Now().Format(time.RFC3339))
	server[machinesPath] = strings.Replace(server[machinesPath], `"manager": "velero",`, written, 1)
	server[logPath] = time.Now().Add(-10*time.Second).Format(time.RFC3339) +
		` "Reconciler error" err="no disk" controllerKind="Machine" Machine="ns/m"`
	expect(t, "error", server.snapshot(t).Objects[0].Error, "")
}

func TestAWorkloadsKubeconfigRunsNoProgramAndSendsNoFile(t *testing.T) {
	dir := t.TempDir()
	ran, private := filepath.Join(dir, "ran"), filepath.Join(dir, "private")
	expect(t, "writing a file", os.WriteFile(private, []byte("mine"), 0o600), nil)
	var tokens []string
	workload := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tokens = append(tokens, r.Header.Get("Authorization"))
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, list(`{"metadata": {"name": "one"}}`))
	}))
	defer workload.Close()

	plugin := `exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: touch, args: ["` + ran + `"]}`
	for user, wantNodes := range map[string]int{
		plugin:                             0,
		"tokenFile: " + private:            0,
		"token: ok, " + plugin:             1,
		"token: ok, tokenFile: " + private: 1,
	} {
		kubeconfig := `{apiVersion: v1, kind: Config, current-context: c, users: [{name: c, user: {` + user + `}}],
  contexts: [{name: c, context: {cluster: c, user: c}}],
  clusters: [{name: c, cluster: {insecure-skip-tls-verify: true, server: "` + workload.URL + `"}}]}`
		secret := `{"data": {"value": "` + base64.StdEncoding.EncodeToString([]byte(kubeconfig)) + `"}}`
		management := httptest.NewServer(apiServer{"/api/v1/namespaces/ns/secrets/c-kubeconfig": secret})
		collector := collect.Collector{Clientset: kubernetes.NewForConfigOrDie(&rest.Config{Host: management.URL})}
		cluster := timeline.Observed{Object: timeline.Object{Namespace: "ns", Ref: timeline.Ref{Name: "c", UID: "c"}}}
		var snapshot timeline.Snapshot
		collector.LookIntoWorkloads(t.Context(), &snapshot, []timeline.Observed{cluster})
		management.Close()
		expect(t, user+": Nodes", len(snapshot.Workloads["c"].Nodes), wantNodes)
		expect(t, user+": unseen", len(snapshot.Unseen), 1-wantNodes)
	}
	_, err := os.Stat(ran)
	expect(t, "the program has not run", errors.Is(err, fs.ErrNotExist), true)
	expect(t, "tokens", slices.Compact(tokens), []string{"Bearer ok"})
}
