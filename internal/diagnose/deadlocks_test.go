package diagnose_test

import (
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestAPartThatIsDeletedWithoutItsCluster(t *testing.T) {
	deletes := func(name string, gone ...string) func(*fixture) {
		return func(f *fixture) {
			f.leave(name, "Waiting", time.Minute)
			f.remove(gone...)
		}
	}
	surveyAll(t, map[string]surveyCase{
		"the control plane":  {change: deletes("kcp"), want: "kcp ClusterStays", says: "nothing deletes Machine ns/w"},
		"the infrastructure": {change: deletes("net"), want: "net ClusterStays", never: "strip"},
		"no worker holds it": {change: deletes("kcp", "md", "set", "w", "w-vm", "w-config"), want: "in progress"},
		"a sick worker holds it": {
			change: deletes("kcp", "w-vm"), want: "kcp ClusterStays, w InfraMachineGone", never: "makes another",
		},
	})
}

func TestAReadinessGateCostsNoMachine(t *testing.T) {
	gated := func(name, condition string, ago time.Duration) func(*fixture) {
		return func(f *fixture) {
			f.get(name).ClosedGates = []string{"Gate"}
			f.say(name, "Ready=False", ago)
			if condition != "" {
				f.say(name, condition, ago)
			}
		}
	}
	const while = 5 * time.Minute
	surveyAll(t, map[string]surveyCase{
		"just added": {change: gated("w", "", moment), want: "in progress"},
		"never set": {
			change: gated("w", "", while), want: "w ReadinessGate",
			says: "from MachineDeployment ns/md", never: "makes another",
		},
		"at work":     {change: gated("w", "Gate=False", while), want: "in progress"},
		"never met":   {change: gated("w", "Gate=False", long), want: "w ReadinessGate", never: "makes another"},
		"a component": {change: gated("cp1", "Gate=False", while), want: "cp1 Stalled", never: "took at most"},
	})
}

func TestTroubleThatNoConditionShows(t *testing.T) {
	withCheck := func(change func(*timeline.Observed)) func(*fixture) {
		return func(f *fixture) {
			check := ref(kube.CoreGroup, "MachineHealthCheck", "check")
			change(f.put(timeline.Object{Ref: check, Owners: []timeline.Ref{f.get("c").Ref}}))
		}
	}
	fails := func(retrying bool) func(*fixture) {
		return withCheck(func(o *timeline.Observed) {
			o.Error = "no access"
			o.FailingSince = now.Add(-time.Minute)
			o.Retrying = retrying
		})
	}
	surveyAll(t, map[string]surveyCase{
		"an error at each retry": {change: fails(true), want: "check ControllerError"},
		"a single error":         {change: fails(false), want: "healthy", never: "no access"},
		"a template's capacity": {want: "healthy", change: func(f *fixture) {
			f.get("template").Error = "no engine"
			f.get("template").Retrying = true
		}},
		"no remediation template": {want: "check ReferenceMissing", change: withCheck(func(o *timeline.Observed) {
			o.RemediationTemplate = ref(infraGroup, "DevMachineTemplate", "absent")
		})},
		"paused rollouts": {want: "md Paused", never: "no controller works", change: func(f *fixture) {
			f.get("md").Paused = true
			f.get("md").SpecPaused = true
		}},
	})
}

func TestAResourceSetThatCannotBeApplied(t *testing.T) {
	f := newLiving()
	f.put(timeline.Object{Ref: ref("addons."+kube.CoreGroup, "ClusterResourceSet", "cni")})
	f.say("cni", "ResourcesApplied=False/WrongSecretType its type is not supported", time.Minute)
	if d := f.survey("cni"); causesIn(d) != "cni ControllerError" {
		t.Errorf("got\n%s", d)
	}
}

func TestAHealthyObjectQuotesNoError(t *testing.T) {
	f := newLiving()
	f.get("md").Error = "no access"
	if d := f.survey("md"); d.Trees[0].State != diagnosis.Healthy || d.Trees[0].LoggedError != "" {
		t.Errorf("got\n%s", d)
	}
}
