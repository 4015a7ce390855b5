package diagnose_test

import (
	"math/rand/v2"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	infra   = "infrastructure.cluster.x-k8s.io"
	capi    = "cluster-api"
	machine = "machine.cluster.x-k8s.io"
)

// A stage is a scene with a deleting cluster c: its Machine m and that one's vm are deleting, and its net is not yet.
type stage struct{ timeline.Scene }

func newStage(clusters ...string) *stage {
	s := &stage{timeline.Scene{Taken: time.Unix(90, 0), GatesSeen: true, LogsSeen: true,
		Controllers: []timeline.Controller{{Name: "core", Namespace: "system", Provider: capi}, {Name: "dev", Namespace: "system", Provider: "dev"}},
		Kinds:       []string{"Cluster." + kube.CoreGroup, "Machine." + kube.CoreGroup, "MachineSet." + kube.CoreGroup, "DevCluster." + infra, "DevMachine." + infra}}}
	s.Listed = append(slices.Clone(s.Kinds), "Secret.")
	for _, suffix := range clusters {
		ref := func(group, kind, name string) timeline.Ref {
			return timeline.Ref{Group: group, Kind: kind, Name: name + suffix, UID: name + suffix}
		}
		c, m := ref(kube.CoreGroup, "Cluster", "c"), ref(kube.CoreGroup, "Machine", "m")
		net, vm := ref(infra, "DevCluster", "net"), ref(infra, "DevMachine", "vm")
		for _, o := range []timeline.Object{{Ref: c, Infrastructure: net, Deleting: true}, {Ref: net, Owners: []timeline.Ref{c}},
			{Ref: m, Infrastructure: vm, Owners: []timeline.Ref{c}, Deleting: true}, {Ref: vm, Owners: []timeline.Ref{m}, Deleting: true}} {
			o.Namespace, o.Cluster, o.Finalizers = "ns", c.Name, []string{strings.ToLower(o.Kind) + "." + o.Group}
			s.Objects = append(s.Objects, timeline.Observed{Object: o, Resource: strings.ToLower(o.Kind) + "s." + o.Group, DeletedAt: time.Unix(0, 0),
				Provider: map[string]string{kube.CoreGroup: capi, infra: "dev"}[o.Group]})
		}
	}
	return s
}

func (s *stage) get(name string) *timeline.Observed {
	return &s.Objects[slices.IndexFunc(s.Objects, func(o timeline.Observed) bool { return o.Name == name })]
}

func (s *stage) remove(names ...string) {
	s.Objects = slices.DeleteFunc(s.Objects, func(o timeline.Observed) bool { return slices.Contains(names, o.Name) })
}

func (s *stage) diagnose() diagnosis.Diagnosis {
	var q diagnose.Request
	q.Stuck(&s.Scene, diagnose.Terminating(&s.Scene))
	return q.Diagnosis()
}

func (s *stage) stuckAt(stage string) {
	s.get("vm").Deleting = false
	s.get("m").Conditions = []timeline.Condition{{Type: "Deleting", Status: "True", Reason: stage, Message: "pod web"}}
}

func TestEachRuleFindsItsCauseAndNoOther(t *testing.T) {
	policy := timeline.Admission{Name: "keep", Resource: timeline.PolicyBindings, Owner: "keep-all", Delete: true}
	denied := func(s *stage) {
		s.remove("m", "vm")
		s.get("c").Error = `devclusters.` + infra + ` "net" is forbidden: ValidatingAdmissionPolicy 'keep' denied request`
	}
	for name, test := range map[string]struct {
		change       func(*stage)
		causes, text string
	}{
		"nothing to go by": {func(*stage) {}, "vm Unexplained", "ruled out: a pause"},
		"logged error":     {func(s *stage) { s.get("vm").Error = "disk is attached" }, "vm ControllerError", "for system/dev to remove (running)"},
		"missing kind": {func(s *stage) { s.remove("m", "vm"); s.get("c").Infrastructure.Kind = "Bogus" },
			"c UnknownKind", `-p '{"spec":{"infrastructureRef":{"kind":"DevCluster"}}}'`},
		"missing kind, and the like-named object is another's": {func(s *stage) {
			s.remove("m", "vm")
			s.get("c").Infrastructure.Kind, s.get("net").Cluster = "Bogus", "other"
		}, "c UnknownKind", "2. As a last resort"},
		"missing owner": {func(s *stage) {
			s.get("vm").Deleting, s.get("m").Owners = false, []timeline.Ref{{Group: kube.CoreGroup, Kind: "MachineSet", Name: "set", UID: "set"}}
		}, "m OwnerGone", `"remove","path":"/metadata/ownerReferences/0"`},
		"missing Cluster":                {func(s *stage) { s.remove("c") }, "vm ClusterGone", "deleting for 1m30s"},
		"missing infrastructure cluster": {func(s *stage) { s.remove("net"); s.get("vm").ProviderID = "dev://7" }, "vm InfraClusterGone", "it strands the machine dev://7"},
		"infrastructure cluster out of sight": {func(s *stage) {
			s.remove("net")
			s.Listed, s.Unseen = nil, []string{"DevCluster: forbidden"}
		}, "vm Unexplained", "Not seen: DevCluster: forbidden"},
		"missing Secret": {func(s *stage) { s.get("net").Secrets = []string{"identity"} }, "vm SecretMissing", "Create the Secret identity"},
		"pause":          {func(s *stage) { s.get("vm").Paused = true }, "vm Paused", "annotate devmachines." + infra + "/vm cluster.x-k8s.io/paused-"},
		"hook":           {func(s *stage) { s.stuckAt("WaitingForPreDrainHook"); s.get("m").Hooks = []string{"pre-drain/mine"} }, "m Hook", "pre-drain/mine-"},
		"drain": {func(s *stage) {
			s.stuckAt("DrainingNode")
			s.get("m").Hooks = []string{"pre-terminate.delete.hook." + machine + "/kcp-cleanup"}
		}, "m DrainBlocked", "exclude-node-draining"},
		"volume": {func(s *stage) { s.stuckAt("WaitingForVolumeDetach") }, "m VolumeAttached", "exclude-wait-for-node-volume-detach"},
		"foreign finalizer": {func(s *stage) {
			s.remove("net")
			s.get("vm").Finalizers, s.get("vm").SetBy = []string{"example.com/backup"}, map[string]string{"example.com/backup": "velero"}
		}, "vm ForeignFinalizer", "velero added it"},
		"foreign finalizer named after the kind": {func(s *stage) {
			s.remove("m", "vm", "net")
			c := s.get("c")
			c.Finalizers, c.SetBy, c.Reporters = []string{"backup.example.com/cluster"}, map[string]string{"backup.example.com/cluster": "manager"}, []string{"manager"}
		}, "c ForeignFinalizer", "another controller added it"},
		"volume on v1beta1, after a drain that was given up": {func(s *stage) {
			s.get("vm").Deleting, s.get("m").Hooks = false, []string{"pre-terminate/mine"}
			s.get("m").Conditions = []timeline.Condition{{Type: "DrainingSucceeded", Status: "False"}, {Type: "VolumeDetachSucceeded", Status: "False"}}
		}, "m VolumeAttached", ""},
		"old error":            {func(s *stage) { s.get("vm").OldError = "failed calling webhook" }, "vm Unexplained", "logged: (long ago) failed calling"},
		"denied delete":        {func(s *stage) { denied(s); s.get("net").Gates = []timeline.Admission{policy} }, "net DeleteDenied", "delete validatingadmissionpolicybindings/keep-all"},
		"denial with no log":   {func(s *stage) { s.remove("m", "vm"); s.LogsSeen, s.get("net").Gates = false, []timeline.Admission{policy} }, "net DeleteDenied", "may be refusing"},
		"denial that has gone": {denied, "c ControllerError", ""},
		"dead webhook": {func(s *stage) {
			s.get("vm").Gates = []timeline.Admission{{Name: "check", Resource: "validatingwebhookconfigurations", Owner: "all", Index: 2, Update: true, Down: "no endpoint"}}
		}, "vm WebhookDown", "/webhooks/2/failurePolicy"},
		"dead controller":    {func(s *stage) { s.Controllers[1].Trouble, s.Controllers[1].Stopped = "it is scaled to 0", true }, "vm ControllerDown", "scale deployment/dev --replicas=1"},
		"removed controller": {func(s *stage) { s.Controllers = s.Controllers[:1] }, "vm ControllerDown", "NOT RUNNING"},
		"several causes": {func(s *stage) {
			s.get("c").Finalizers, s.get("vm").Paused, s.Controllers[1].Trouble = []string{"cluster.cluster.x-k8s.io", "example.com/x"}, true, "it has no ready pod"
		}, "c ForeignFinalizer, vm Paused, vm ControllerDown", ""},
		"cycle": {func(s *stage) { s.get("m").Owners = append(s.get("m").Owners, s.get("vm").Ref) }, "vm Cycle", ""},
	} {
		s := newStage("")
		test.change(s)
		d := s.diagnose()
		var causes []string
		for _, root := range d.Roots() {
			for _, c := range root.Causes {
				causes = append(causes, path.Base(root.Object)+" "+c.Reason)
			}
		}
		last := slices.IndexFunc(d.WayOut, func(s diagnosis.Step) bool { return s.LastResort })
		if got := strings.Join(causes, ", "); got != test.causes || !strings.Contains(d.String(), test.text) ||
			len(d.WayOut) == 0 || last >= 0 && slices.ContainsFunc(d.WayOut[last:], func(s diagnosis.Step) bool { return !s.LastResort }) {
			t.Errorf("%s: want %s with %q, and stripping last; got %s:\n%s", name, test.causes, test.text, got, d)
		}
	}
}

func TestAnyOwnershipEndsInACauseWithEachObjectOnce(t *testing.T) {
	for seed := range uint64(300) {
		random, s := rand.New(rand.NewPCG(seed, 0)), newStage("1", "2")
		for i := range s.Objects {
			s.Objects[i].Deleting, s.Objects[i].Owners = true, []timeline.Ref{s.Objects[random.IntN(len(s.Objects))].Ref}
		}
		if d := s.diagnose(); len(d.Roots()) == 0 || strings.Count(d.String(), ", deleting for") != len(s.Objects) {
			t.Fatalf("seed %d:\n%s", seed, d)
		}
	}
}

func TestNamesStayTextInCommandsAndTrees(t *testing.T) {
	const hostile = "x'; touch pwned; echo '$(id)"
	s := newStage("")
	s.get("vm").Error, s.get("vm").Finalizers = "failed\n      $ kubectl delete ns prod", []string{"devmachine." + infra, hostile}
	s.get("vm").Namespace, s.get("vm").Name = hostile, "--all"
	d := s.diagnose()
	if strings.Contains(d.String(), "\n      $ kubectl delete ns") {
		t.Errorf("an error passes for a command:\n%s", d)
	}
	shell := exec.CommandContext(t.Context(), "sh", "-c", `kubectl() { printf '%s\n' "$@"; }; `+d.WayOut[len(d.WayOut)-1].Command)
	shell.Dir = t.TempDir()
	if out, err := shell.Output(); err != nil || !strings.HasPrefix(string(out), "-n\n"+hostile+"\npatch\ndevmachines."+infra+"/--all\n") {
		t.Errorf("got %q, %v", out, err)
	}
}

func BenchmarkDiagnose(b *testing.B) {
	for _, clusters := range []int{20, 200} {
		var names []string
		for n := range clusters {
			names = append(names, strconv.Itoa(n))
		}
		s := newStage(names...)
		b.Run(strconv.Itoa(clusters), func(b *testing.B) {
			for b.Loop() {
				s.diagnose()
			}
		})
	}
}
