package apiproxy

import (
	"cmp"
	"strings"
	"testing"
)

func TestWritesAreNamedByWhatTheyChange(t *testing.T) {
	object := func(text string) fields { return decode([]byte(text), "") }
	cache := objectCache{
		{"Machine", "m-x7k2"}: {Object: object(`{
			"metadata": {"labels": {"cluster.x-k8s.io/set-name": "s"}, "finalizers": ["a"]},
			"spec": {"version": "v1"}}`)},
		{"Infra", "i-9q"}: {Object: object(`{
			"metadata": {"ownerReferences": [{"kind": "Machine", "name": "m-x7k2"}]}}`)},
	}
	const apply = "application/apply-patch+yaml"
	for want, r := range map[string]*request{
		"patch Machine worker -finalizer": {
			method: "PATCH", kind: "Machine", name: "m-x7k2",
			body: object(`{"metadata": {"finalizers": null}}`),
		},
		"patch Machine worker spec.providerID": {
			method: "PATCH", contentType: apply, kind: "Machine", name: "m-x7k2",
			body: object(`{"spec": {"version": "v1", "providerID": "p"}}`),
		},
		"patch Infra worker progress": {
			method: "PATCH", kind: "Infra", name: "i-9q",
			body: object(`{"status": {"conditions": [], "phase": "x"}}`),
		},
		"create Machine control-plane": {
			method: "PATCH", contentType: apply, kind: "Machine", name: "new",
			body: object(`{"metadata": {"labels": {"cluster.x-k8s.io/control-plane": ""}}}`),
		},
		"create VM worker": {
			method: "POST", kind: "VM", name: "v",
			body: object(`{"metadata": {"ownerReferences": [{"kind": "Infra", "name": "i-9q"}]}}`),
		},
		"create Secret kubeconfig": {method: "POST", kind: "Secret", name: "c-abc-kubeconfig", body: fields{}},
		"patch ConfigMap shared -entry": {
			method: "PATCH", namespace: "system", kind: "ConfigMap", name: "all",
			body: object(`{"data": {"key.ns": null}}`),
		},
	} {
		r.namespace = cmp.Or(r.namespace, "ns")
		if got := cache.describe(r, "ns"); got.Name() != want || !got.Is(want) {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestChangesComeInOrderOfWeight(t *testing.T) {
	body := decode([]byte(`{
		"metadata": {"labels": {"a": "b"}, "annotations": {"a": "b"}, "ownerReferences": [], "finalizers": ["a"]},
		"status": {"conditions": [], "ready": true}, "spec": {"b": 1, "a": 1}, "data": {"a": "b"}}`), "")
	write := objectCache{}.describe(&request{method: "PATCH", namespace: "ns", body: body}, "ns")
	const want = "+finalizer data spec.a spec.b status.ready owner annotations labels progress"
	if got := strings.Join(write.Changes, " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// nameOf sends a request through a rig that watches "ours". It returns "" if no write is published.
func (r *rig) nameOf(t *testing.T, method, path, body string) string {
	r.do(t.Context(), method, path, body)
	select {
	case write := <-r.watches["ours"].writes:
		return write.Name()
	default:
		return ""
	}
}

func TestThePathSaysWhatIsWritten(t *testing.T) {
	const (
		pods  = "/api/v1/namespaces/ours/pods"
		patch = `{"status": {"ready": true}}`
	)
	for _, test := range []struct{ method, path, body, want string }{
		{"POST", pods, "{}", "create Pod cluster"},
		{"POST", pods + "?dryRun=All", "{}", ""},
		{"GET", pods + "/p", "", ""},
		{"DELETE", pods, "", "delete Pod cluster"},
		{"DELETE", pods + "/p", "", "delete Pod cluster"},
		{"PATCH", pods + "/p/status", patch, "patch Pod cluster status.ready"},
		{"POST", pods + "/p/eviction", `{"kind": "Eviction", "metadata": {"name": "p"}}`, "delete Pod cluster"},
		{"POST", pods + "/p/exec", "", ""},
		{"POST", "/api/v1/namespaces/ours/unknowns", "{}", ""},
		{"POST", "/api/v1/namespaces", `{"metadata": {"name": "ours-2"}}`, "create Namespace shared"},
		{"DELETE", "/api/v1/namespaces/ours", "", "delete Namespace shared"},
		{"POST", "/version", "ours", ""},
	} {
		r := newRig(t)
		r.Watch(t.Context(), "ours")
		if got := r.nameOf(t, test.method, test.path, test.body); got != test.want {
			t.Errorf("%s %s: got %q, want %q", test.method, test.path, got, test.want)
		}
	}
}

func TestScalingIsAWriteToItsObjectsReplicas(t *testing.T) {
	const (
		sets   = "/apis/cluster.x-k8s.io/v1beta2/namespaces/ours/machinesets"
		scale  = sets + "/s/scale"
		scaled = " MachineSet worker spec.replicas"
		set    = `{"metadata": {"name": "s", "uid": "1", "labels": {"cluster.x-k8s.io/deployment-name": "d"}},
			"spec": {"replicas": 1}}`
	)
	scaleWith := func(spec string) string {
		return `{"metadata": {"name": "s", "uid": "1"}, "spec": ` + spec + `, "status": {"replicas": 7}}`
	}
	r := newRig(t)
	r.Watch(t.Context(), "ours")
	for i, step := range []struct{ method, path, body, want string }{
		{"POST", sets, set, "create MachineSet worker"},
		{"PUT", scale, scaleWith(`{"replicas": 1}`), ""},
		{"PUT", scale, scaleWith(`{"replicas": 3}`), "update" + scaled},
		{"PATCH", scale, scaleWith(`{"replicas": 1}`), "patch" + scaled},
		{"PUT", scale, scaleWith(`{}`), "update" + scaled},
		{"PATCH", sets + "/s", `{"spec": {"replicas": 0, "version": "v2"}}`, "patch MachineSet worker spec.version"},
	} {
		if got := r.nameOf(t, step.method, step.path, step.body); got != step.want {
			t.Errorf("step %d: got %q, want %q", i, got, step.want)
		}
	}
}
