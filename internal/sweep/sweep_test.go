package sweep_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sweep"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const before = `
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: system, name: shared}, data: {old: x}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: system, name: keys}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: all}}
`

// The Secret's value is "for mine" in base64.
const after = `
{apiVersion: v1, kind: Namespace, metadata: {name: ns-mine}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: system, name: shared}, data: {old: y, sa.ns-mine: x, sa.ns-theirs: x, nobodys: x}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: system, name: keys}, data: {slot-1: Zm9yIG1pbmU=}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: all}, subjects: [{namespace: ns-mine}]}
---
{apiVersion: x.io/v1, kind: Widget, metadata: {name: labelled, labels: {cluster: c-mine}}}
---
{apiVersion: x.io/v1, kind: Widget, metadata: {namespace: other, name: owned, ownerReferences: [{name: c-mine}]}}
---
{apiVersion: x.io/v1, kind: Widget, metadata: {namespace: ns-mine, name: inside}}
---
{apiVersion: x.io/v1, kind: Widget, metadata: {namespace: ns-theirs, name: concurrent}}
---
{apiVersion: x.io/v1, kind: Widget, metadata: {name: anonymous}}
`

func snapshot(t *testing.T, text string) sweep.Snapshot {
	t.Helper()
	objects, err := kube.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func expect(t *testing.T, traces []timeline.Trace, want ...string) {
	t.Helper()
	var got []string
	for _, trace := range traces {
		got = append(got, fmt.Sprint(trace.Name, trace.Keys))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTracesFindsOneRunsLeftoversAndNoOthers(t *testing.T) {
	expect(t, snapshot(t, after).Traces("mine", "ns-mine"),
		"shared[sa.ns-mine]", "keys[slot-1]", "all[subjects[0].namespace]", "labelled[]", "owned[]", "inside[]")
}

func TestSinceFindsWhatNoRunAccountsFor(t *testing.T) {
	expect(t, snapshot(t, after).Since(snapshot(t, before), []string{"mine", "theirs"}), "shared[nobodys]", "anonymous[]")
}
