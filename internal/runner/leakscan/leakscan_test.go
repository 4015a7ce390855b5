package leakscan_test

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
)

const uid = "3f2a9c1b-0d4e-4b6f-8a7c-1234567890ab"

var mine = leakscan.Marks{Token: "mine", UIDs: []string{uid}, Addresses: []string{"10.0.0.7", "dev://vm-42"}}

// snapshot reads objects of one made-up group, each on a line, and gives each its name for a UID.
func snapshot(t *testing.T, objects ...string) leakscan.Snapshot {
	t.Helper()
	var s leakscan.Snapshot
	for _, text := range objects {
		parsed, err := kube.Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		parsed[0].SetUID(types.UID(parsed[0].GetName()))
		s = append(s, parsed[0])
	}
	return s
}

func object(apiVersion, kind, fields string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, %s}", apiVersion, kind, fields)
}

func lease(holder string) string {
	return object("coordination.k8s.io/v1", "Lease", "metadata: {name: l}, spec: {holderIdentity: "+holder+"}")
}

func secret(fields string) string { return object("v1", "Secret", "metadata: {name: s}, "+fields) }

func widget(fields string) string {
	return object("x.io/v1", "Widget", "metadata: {name: w}, "+fields)
}

func withMetadata(fields string) string {
	return object("x.io/v1", "Widget", "metadata: {"+fields+"}")
}

func TestLeftoversFindsAClusterByAnyOfItsMarksAnywhere(t *testing.T) {
	for _, test := range []struct{ object, want string }{
		{withMetadata("name: w, namespace: ns-mine"), "[]"},
		{withMetadata("name: w, labels: {cluster: c-mine}"), "[]"},
		{withMetadata("name: w, ownerReferences: [{name: c-mine}]"), "[]"},
		{withMetadata("name: w, ownerReferences: [{uid: " + uid + "}]"), "[]"},
		{withMetadata("name: lock-" + uid), "[]"},
		{withMetadata("name: ip-10-0-0-7"), "[]"},
		{withMetadata("name: w, annotations: {for: c-mine}"), "[metadata.annotations.for]"},
		{withMetadata("name: w, finalizers: [x.io/c-mine]"), "[metadata.finalizers[0]]"},
		{widget("data: {sa.ns-mine: x, sa.ns-theirs: x}"), "[sa.ns-mine]"},
		{widget("data: {3f2a9c1b0d4e4b6f8a7c1234567890ab: x}"), "[3f2a9c1b0d4e4b6f8a7c1234567890ab]"},
		{widget("data: {all: 'a,10.0.0.7/24,b'}"), "[all]"},
		{widget("data: {DEV_VM_42: ''}"), "[DEV_VM_42]"},
		{widget("binaryData: {blob: Zm9yIG1pbmU=}"), "[blob]"},
		{widget("subjects: [{name: a}, {namespace: ns-mine}]"), "[subjects[1].namespace]"},
		{widget("status: {users: {c-mine: {}}}"), "[status.users.c-mine]"},
		{secret("data: {slot: Zm9yIG1pbmU=}"), "[slot]"},
		{
			object("v1", "ServiceAccount", "metadata: {name: default}, secrets: [{name: c-mine-pull}]"),
			"[secrets[0].name]",
		},
		{lease("mine"), "[spec.holderIdentity]"},

		{widget("data: {a: 10.0.0.77, b: 110.0.0.7, c: dev://vm-421}"), ""},
		{widget("data: {a: 3f2a9c1b-0d4e-4b6f-8a7c-1234567890ac}"), ""},
		{withMetadata("name: w, namespace: ns-theirs"), ""},
		{"{apiVersion: v1, kind: Namespace, metadata: {name: ns-mine}}", ""},
		{"{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: ns-mine}}", ""},
	} {
		var got string
		for _, leftover := range snapshot(t, test.object).Leftovers(mine, "ns-mine") {
			got += fmt.Sprint(leftover.Keys)
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", test.object, got, test.want)
		}
	}
}

func TestAnAddressThatIsNotTheClustersAloneMarksNothing(t *testing.T) {
	marks := leakscan.Marks{Token: "mine", Addresses: []string{"10.0.0.7", "10.0.0.8", "10.0.0.9"}}
	pool := snapshot(t, widget("spec: {addresses: [10.0.0.7]}"))
	const theirs = "metadata: {name: m, labels: {" + kube.ClusterNameLabel + ": theirs}}, status: {ip: 10.0.0.8}"
	reused := snapshot(t, object("x.io/v1", "VM", theirs))
	if got := marks.Exclusive(pool.Words(), reused).Addresses; !slices.Equal(got, []string{"10.0.0.9"}) {
		t.Errorf("got %q", got)
	}
}

func TestSinceFindsWhatWasAddedWhateverItsName(t *testing.T) {
	for _, test := range []struct{ name, before, after, want string }{
		{"an object", "", widget("spec: {}"), "[]"},
		{"a lease", "", lease("ab12"), "[]"},
		{"a key", widget("data: {a: x}"), widget("data: {a: x, ab12: x}"), "[ab12]"},
		{"a key in a set", widget("data: {a: x}"), widget("data: {a: x, ab12: ''}"), "[ab12]"},
		{"an item in a list", widget("spec: {l: [a]}"), widget("spec: {l: [b, a]}"), "[spec.l[]]"},
		{"an item in a text", widget("data: {l: 'a,b'}"), widget("data: {l: 'a,b,c'}"), "[l]"},
		{"an entry in status", widget("status: {}"), widget("status: {used: {ab12: 1}}"), "[status.used.ab12]"},
		{"beside an excused entry in a new object", "", widget("data: {c-mine: x, ab12: x}"), "[ab12]"},

		{"a new value", widget("data: {count: '1'}"), widget("data: {count: '2'}"), ""},
		{"an emptied list", widget("spec: {}"), widget("spec: {l: []}"), ""},
		{"a report", widget("spec: {}"), widget("status: {observedGeneration: 1, conditions: [{type: Ready}]}"), ""},
		{"a leader's lease", "", lease("host_" + uid), ""},
		{"Kubernetes' own", "", withMetadata("name: w, managedFields: [{manager: kubelet}]"), ""},
		{"a Secret's type", "", secret("type: Opaque, data: {c-mine: ''}"), ""},
		{"an excused object grows", withMetadata("name: c-mine"), withMetadata("name: c-mine, finalizers: [x]"), ""},
		{"an excused object", "", widget("spec: {for: c-mine, size: 3}"), ""},
		{"an excused list item", widget("spec: {l: []}"), widget("spec: {l: [{for: c-mine, size: 3}]}"), ""},
		{"an excused text item", widget("data: {l: a}"), widget("data: {l: 'a,10.0.0.7'}"), ""},
	} {
		var before leakscan.Snapshot
		if test.before != "" {
			before = snapshot(t, test.before)
		}
		var got string
		for _, a := range snapshot(t, test.after).Since(before, []leakscan.Marks{mine}) {
			got += fmt.Sprint(a.Keys)
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestTheLastLogLinesOfAKilledManagerAreNoLeftover(t *testing.T) {
	const status = "status: {containerStatuses: [{lastState: {terminated: {message: Reconciling c-mine}}}]}"
	for text, want := range map[string]int{
		object("v1", "Pod", "metadata: {name: manager}, "+status):                             0,
		object("v1", "Pod", "metadata: {name: manager, annotations: {for: c-mine}}, "+status): 1,
		widget(status): 1,
	} {
		if got := snapshot(t, text).Leftovers(mine, "ns-mine"); len(got) != want {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}
