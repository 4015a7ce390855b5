package check_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

func TestAMachineWhoseInfrastructureIsGoneIsWhyItsClusterIsNotBack(t *testing.T) {
	s := timelinetest.Ready()
	s.Change("c", func(o *timeline.Object) { o.Conditions = nil })
	s.Change("worker-vm", func(o *timeline.Object) { o.Provisioned = false })
	s.Gone("worker-vm")
	s.Expect(timeline.Window{Invariant: chaos.Recovers, Of: chaos.Cluster}, true, func() {})
	clean(s)
	d := check.Judge(s.End()).Diagnosis
	isCause := func(n *diagnosis.Node) bool { return n.Kind == "Machine" && n.Causes[0].Reason == "InfraMachineGone" }
	if !slices.ContainsFunc(d.Roots(), isCause) {
		t.Errorf("got:\n%s", d)
	}
}

func TestAMachineThatIsOnlyOutOfDateIsSaidToBe(t *testing.T) {
	s := timelinetest.Ready()
	s.Change("worker", func(o *timeline.Object) { o.Stale = true })
	s.Expect(timeline.Window{Invariant: chaos.Recovers, Of: chaos.Cluster}, true, func() {})
	clean(s)
	d := check.Judge(s.End()).Diagnosis
	isCause := func(n *diagnosis.Node) bool {
		return n.Kind == "Machine" && strings.Contains(n.Causes[0].Message, "observedGeneration")
	}
	if !slices.ContainsFunc(d.Roots(), isCause) {
		t.Errorf("got:\n%s", d)
	}
}
