package diagnose_test

import (
	"path"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestEachRuleFindsItsCauseAndNoOther(t *testing.T) {
	for name, test := range map[string]struct {
		change       func(*fixture)
		causes, text string
	}{
		"nothing to go by": {
			change: func(*fixture) {},
			causes: "vm Unexplained",
			text:   "ruled out: a pause",
		},
		"logged error": {
			change: func(f *fixture) { f.get("vm").Error = "disk is attached" },
			causes: "vm ControllerError",
			text:   "for system/dev to remove (running)",
		},
		"missing kind": {
			change: func(f *fixture) {
				f.remove("m", "vm")
				f.get("c").Infrastructure.Kind = "Bogus"
			},
			causes: "c UnknownKind",
			text:   `-p '{"spec":{"infrastructureRef":{"kind":"DevCluster"}}}'`,
		},
		"missing kind, and the like-named object is another's": {
			change: func(f *fixture) {
				f.remove("m", "vm")
				f.get("c").Infrastructure.Kind = "Bogus"
				f.get("net").Cluster = "other"
			},
			causes: "c UnknownKind",
			text:   "2. As a last resort",
		},
		"missing owner": {
			change: func(f *fixture) {
				f.get("vm").Deleting = false
				f.get("m").Owners = []timeline.Ref{ref(kube.CoreGroup, "MachineSet", "set")}
			},
			causes: "m OwnerGone",
			text:   `"remove","path":"/metadata/ownerReferences/0"`,
		},
		"missing Cluster": {
			change: func(f *fixture) { f.remove("c") },
			causes: "vm ClusterGone",
			text:   "deleting for 1m30s",
		},
		"missing infrastructure cluster": {
			change: func(f *fixture) {
				f.remove("net")
				f.get("vm").ProviderID = "dev://7"
			},
			causes: "vm InfraClusterGone",
			text:   "it strands the machine dev://7",
		},
		"infrastructure cluster out of sight": {
			change: func(f *fixture) {
				f.remove("net")
				f.Listed = nil
				f.Unseen = []string{"DevCluster: forbidden"}
			},
			causes: "vm Unexplained",
			text:   "Not seen: DevCluster: forbidden",
		},
		"missing Secret": {
			change: func(f *fixture) { f.get("net").Secrets = []string{"identity"} },
			causes: "vm SecretMissing",
			text:   "Create the Secret identity",
		},
		"pause": {
			change: func(f *fixture) { f.get("vm").Paused = true },
			causes: "vm Paused",
			text:   "annotate devmachines." + infraGroup + "/vm cluster.x-k8s.io/paused-",
		},
		"hook": {
			change: func(f *fixture) {
				f.stopMachineAt("WaitingForPreDrainHook")
				f.get("m").Hooks = []string{"pre-drain/mine"}
			},
			causes: "m Hook",
			text:   "pre-drain/mine-",
		},
		"drain": {
			change: func(f *fixture) {
				f.stopMachineAt("DrainingNode")
				f.get("m").Hooks = []string{"pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup"}
			},
			causes: "m DrainBlocked",
			text:   "exclude-node-draining",
		},
		"volume": {
			change: func(f *fixture) { f.stopMachineAt("WaitingForVolumeDetach") },
			causes: "m VolumeAttached",
			text:   "exclude-wait-for-node-volume-detach",
		},
		"foreign finalizer": {
			change: func(f *fixture) {
				f.remove("net")
				f.get("vm").Finalizers = []string{"example.com/backup"}
				f.get("vm").SetBy = map[string]string{"example.com/backup": "velero"}
			},
			causes: "vm ForeignFinalizer",
			text:   "velero added it",
		},
		"foreign finalizer named after the kind": {
			change: func(f *fixture) {
				f.remove("m", "vm", "net")
				c := f.get("c")
				c.Finalizers = []string{"backup.example.com/cluster"}
				c.SetBy = map[string]string{"backup.example.com/cluster": "manager"}
				c.Reporters = []string{"manager"}
			},
			causes: "c ForeignFinalizer",
			text:   "another controller added it",
		},
		"volume on v1beta1, after a drain that was given up": {
			change: func(f *fixture) {
				f.get("vm").Deleting = false
				f.get("m").Hooks = []string{"pre-terminate/mine"}
				f.get("m").Conditions = []timeline.Condition{
					{Type: "DrainingSucceeded", Status: "False"},
					{Type: "VolumeDetachSucceeded", Status: "False"},
				}
			},
			causes: "m VolumeAttached",
		},
		"old error": {
			change: func(f *fixture) { f.get("vm").OldError = "failed calling webhook" },
			causes: "vm Unexplained",
			text:   "to remove (running)\n         ruled out",
		},
		"denied delete": {
			change: func(f *fixture) {
				f.logDeniedDelete()
				f.guardWithPolicy("net")
			},
			causes: "net DeleteDenied",
			text:   "delete validatingadmissionpolicybindings/keep-all",
		},
		"denial with no log": {
			change: func(f *fixture) {
				f.remove("m", "vm")
				f.LogsSeen = false
				f.guardWithPolicy("net")
			},
			causes: "net DeleteDenied",
			text:   "may be refusing",
		},
		"denial that has gone": {
			change: func(f *fixture) { f.logDeniedDelete() },
			causes: "c ControllerError",
		},
		"dead webhook": {
			change: func(f *fixture) {
				f.get("vm").Admissions = []timeline.Admission{{
					Name:     "check",
					Resource: "validatingwebhookconfigurations",
					Owner:    "all",
					Index:    2,
					Update:   true,
					Down:     "no endpoint",
				}}
			},
			causes: "vm WebhookDown",
			text:   "/webhooks/2/failurePolicy",
		},
		"dead controller": {
			change: func(f *fixture) {
				f.Controllers[1].Trouble = "it is scaled to 0"
				f.Controllers[1].Stopped = true
			},
			causes: "vm ControllerDown",
			text:   "scale deployment/dev --replicas=1",
		},
		"removed controller": {
			change: func(f *fixture) { f.Controllers = f.Controllers[:1] },
			causes: "vm ControllerDown",
			text:   "NOT RUNNING",
		},
		"several causes": {
			change: func(f *fixture) {
				f.get("c").Finalizers = []string{"cluster.cluster.x-k8s.io", "example.com/x"}
				f.get("vm").Paused = true
				f.Controllers[1].Trouble = "it has no ready pod"
			},
			causes: "c ForeignFinalizer, vm Paused, vm ControllerDown",
		},
		"cycle": {
			change: func(f *fixture) { f.get("m").Owners = append(f.get("m").Owners, f.get("vm").Ref) },
			causes: "vm Cycle",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture("")
			test.change(f)
			d := f.diagnose()
			if got := causesIn(d); got != test.causes {
				t.Errorf("got the causes %s, want %s:\n%s", got, test.causes, d)
			}
			if !strings.Contains(d.String(), test.text) {
				t.Errorf("want %q in:\n%s", test.text, d)
			}
			if len(d.WayOut) == 0 || !lastResortsComeLast(d.WayOut) {
				t.Errorf("want steps, with the last resorts last:\n%s", d)
			}
		})
	}
}

func causesIn(d diagnosis.Diagnosis) string {
	var causes []string
	for _, root := range d.Roots() {
		for _, cause := range root.Causes {
			causes = append(causes, path.Base(root.Object)+" "+cause.Reason)
		}
	}
	return strings.Join(causes, ", ")
}

func lastResortsComeLast(steps []diagnosis.Step) bool {
	for i := 1; i < len(steps); i++ {
		if steps[i-1].LastResort && !steps[i].LastResort {
			return false
		}
	}
	return true
}
