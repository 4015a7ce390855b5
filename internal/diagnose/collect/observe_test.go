package collect_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/diagnose/collect"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// observed reads one of Cluster API's objects, made at noon, with more metadata and other fields.
func observed(t *testing.T, kind, metadata, fields string) timeline.Observed {
	t.Helper()
	path := filepath.Join(t.TempDir(), "object.yaml")
	text := `{apiVersion: cluster.x-k8s.io/v1beta2, kind: ` + kind + `, ` + fields + `,
		metadata: {name: o, uid: o, creationTimestamp: "2020-01-01T12:00:00Z", ` + metadata + `}}`
	if err := os.WriteFile(path, []byte("---\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	dump, err := collect.ReadDump(path)
	if err != nil || len(dump.Snapshots) != 1 {
		t.Fatalf("got %+v, %v", dump, err)
	}
	return dump.Snapshots[0].Objects[0]
}

func TestAMachineThatWasMovedOrRestoredIsACopy(t *testing.T) {
	for _, test := range []struct {
		author, at string
		want       bool
	}{
		{author: "manager", at: "12:01", want: false},
		{author: "manager", at: "09:00", want: true},
		{author: "velero", at: "12:00", want: true},
	} {
		fields := `managedFields: [{manager: manager, subresource: status},
			{manager: ` + test.author + `, time: "2020-01-01T` + test.at + `:00Z",
				fieldsV1: {"f:spec": {"f:providerID": {}}}}]`
		expect(t, test.author+" at "+test.at, observed(t, "Machine", fields, "status: {}").Copied, test.want)
	}
}

func TestAPoolSaysThatItsNodesAreNotReady(t *testing.T) {
	pool := observed(t, "MachinePool", "",
		`status: {deprecated: {v1beta1: {conditions: [{type: ReplicasReady, status: "False"}]}}}`)
	expect(t, "ReplicasReady", pool.Condition("ReplicasReady").Status, "False")
}

func TestAGateIsClosedUnlessItsConditionIsAsItsPolaritySays(t *testing.T) {
	machine := observed(t, "Machine", "", `
		spec: {readinessGates: [{conditionType: Met}, {conditionType: Unset},
			{conditionType: Calm, polarity: Negative}, {conditionType: Hot, polarity: Negative}]},
		status: {conditions: [{type: Met, status: "True"}, {type: Calm, status: "False"},
			{type: Hot, status: "True"}]}`)
	expect(t, "closed gates", strings.Join(machine.ClosedGates, " "), "Unset Hot")
}
