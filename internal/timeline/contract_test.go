package timeline_test

import (
	"testing"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestAMachineWithADeadNodeIsNotReadyOnV1Beta1(t *testing.T) {
	const ready = `{type: Ready, status: "True"}`
	for status, want := range map[string]bool{
		`conditions: [` + ready + `]`: true,
		`conditions: [` + ready + `], v1beta2: {conditions: [{type: Ready, status: Unknown}]}`: false,
		`conditions: [` + ready + `, {type: NodeHealthy, status: "False"}]`:                    false,
		`conditions: [` + ready + `, {type: NodeHealthy, status: "True"}]`:                     true,
	} {
		objects, err := kube.Parse([]byte(`{apiVersion: cluster.x-k8s.io/v1beta1, kind: Machine, ` +
			`metadata: {name: m, uid: m}, status: {nodeRef: {name: node}, ` + status + `}}`))
		if err != nil {
			t.Fatal(err)
		}
		s := timeline.NewState(timeline.Header{})
		s.Apply(timeline.Event{Object: new(timeline.Summarize(objects[0]))})
		if got := s.Ready(s.ByUID("m")); got != want {
			t.Errorf("with %s: ready is %t", status, got)
		}
	}
}
