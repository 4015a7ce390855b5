package diagnose_test

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	moment = 20 * time.Second
	long   = 20 * time.Minute
)

type surveyCase struct {
	change func(*fixture)
	// want is the causes or, if there is none, the state.
	want, says, never string
}

func surveyAll(t *testing.T, cases map[string]surveyCase) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			f := newLiving()
			test.change(f)
			d := f.survey()
			got := cmp.Or(causesIn(d), string(d.Trees[0].State))
			if got != test.want || (len(d.Roots()) > 0) != (d.Trees[0].State == diagnosis.Stuck) {
				t.Errorf("got %s, want %s:\n%s", got, test.want, d)
			}
			if !strings.Contains(d.String(), test.says) {
				t.Errorf("want %q in:\n%s", test.says, d)
			}
			if test.never != "" && strings.Contains(d.String(), test.never) {
				t.Errorf("want no %q in:\n%s", test.never, d)
			}
		})
	}
}

func TestAWaitIsACauseOnlyOnceItIsUnusual(t *testing.T) {
	starts := func(ago time.Duration) func(*fixture) { return func(f *fixture) { f.start(ago) } }
	startsAlone := func(ago time.Duration) func(*fixture) {
		return func(f *fixture) {
			f.start(ago)
			for _, name := range []string{"cp1", "cp2", "cp3", "w"} {
				f.say(name, "InfrastructureReady=True", time.Hour) // It has flapped, and so shows nothing.
			}
		}
	}
	drains := func(message string, ago time.Duration) func(*fixture) {
		return func(f *fixture) { f.leave("w", "DrainingNode "+message, ago) }
	}
	fails := func(ago time.Duration) func(*fixture) {
		return func(f *fixture) {
			f.start(2 * time.Minute)
			f.get("new-vm").Error = "no quota"
			f.get("new-vm").FailingSince = now.Add(-ago)
		}
	}
	surveyAll(t, map[string]surveyCase{
		"at rest": {change: func(*fixture) {}, want: "healthy", never: "Machine"},
		"as slow as the others": {
			change: starts(2 * time.Minute), want: "in progress", says: "provisioned (2m0s, since",
		},
		"much slower":             {change: starts(4 * time.Minute), want: "new-vm Stalled", says: "took at most 1m0s"},
		"none to go by":           {change: startsAlone(10 * time.Minute), want: "in progress"},
		"none to go by, for long": {change: startsAlone(long), want: "new-vm Stalled"},
		"pods are stopping":       {change: drains("not removed", 5*time.Minute), want: "in progress"},
		"pods never stop":         {change: drains("not removed", long), want: "w DrainBlocked"},
		"an eviction is refused":  {change: drains("cannot evict pod", time.Minute), want: "w DrainBlocked"},
		"only just":               {change: drains("cannot evict pod", moment), want: "in progress"},
		"a passing error":         {change: fails(moment), want: "in progress", says: "logged: no quota"},
		"a lasting error":         {change: fails(time.Minute), want: "new-vm ControllerError"},
		"a Machine and its vm are listed apart": {want: "in progress", change: func(f *fixture) {
			f.start(time.Second)
			f.remove("new-vm")
		}},
		"each Machine is replaced in turn": {want: "set NoProgress", change: func(f *fixture) {
			f.remove("w", "w-vm", "w-config")
			f.start(moment)
			f.say("set", "Available=False", 2*time.Hour)
		}},
		"a long rollout that moves": {want: "in progress", change: func(f *fixture) {
			f.start(moment)
			f.say("md", "RollingOut=True", 9*time.Hour)
			f.say("w", "Ready=True", 5*time.Minute)
		}},
	})
}

func TestTheRootOfEachKindOfSickness(t *testing.T) {
	claims := func(poolKind string) func(*fixture) {
		return func(f *fixture) {
			f.Kinds = append(f.Kinds, "Pool."+kube.IPAMGroup)
			f.Providers = map[string]string{"Pool." + kube.IPAMGroup: "ipam", "DevMachine." + infraGroup: "dev"}
			f.Controllers = append(f.Controllers,
				timeline.Controller{Name: "ipam", Namespace: "system", Provider: "ipam", Trouble: "it crashes"})
			claim := f.put(timeline.Object{Ref: ref(kube.IPAMGroup, "IPAddressClaim", "eth0"), Deleting: true})
			claim.Provider = "cluster-api"
			claim.Pool = ref(kube.IPAMGroup, poolKind, "pool")
			claim.Finalizers = []string{kube.IPAMGroup + "/ReleaseAddress", "devmachine." + infraGroup + "/keep"}
		}
	}
	surveyAll(t, map[string]surveyCase{
		"a provider gives up": {want: "new-vm Failed", change: func(f *fixture) {
			f.start(moment)
			f.get("new-vm").Failure = "no such image"
			f.get("new").Failure = "no such image"
		}},
		"the network is not up": {want: "net Stalled", says: "infrastructure comes first", change: func(f *fixture) {
			f.start(long)
			f.get("c").Provisioned = false
			f.get("net").Provisioned = false
		}},
		"bootstrap data is not made": {want: "new-config Stalled", change: func(f *fixture) {
			f.start(long)
			f.get("new").DataSecret = ""
		}},
		"a Node does not join": {want: "new Stalled", says: "for its Node to join", change: func(f *fixture) {
			f.addMachine("new", "set")
			f.get("new").Node = ""
		}},
		"out of reach": {want: "c WorkloadUnreachable", never: "drain", change: func(f *fixture) {
			f.say("c", "RemoteConnectionProbe=False/ProbeFailed", moment)
			f.say("cp1", "NodeReady=Unknown/ConnectionDown", long)
			f.leave("w", "DrainingNode", long)
		}},
		"out of reach, for a reason": {want: "net Stalled", says: "cannot be reached", change: func(f *fixture) {
			f.say("c", "RemoteConnectionProbe=False/ProbeFailed", moment)
			f.say("net", "Ready=False/NoBalancer", time.Minute)
		}},
		"one etcd member puts the others in doubt": {want: "cp1 NodeNotReady", change: func(f *fixture) {
			f.say("cp1", "NodeReady=False", long)
			f.say("cp2", "Ready=Unknown", long)
		}},
		"an old MachineSet's template has gone": {want: "healthy", change: func(f *fixture) {
			f.get("set").InfraTemplate.Name = "old"
		}},
		"a controller is down, and nothing waits yet": {want: "net ControllerDown", change: func(f *fixture) {
			f.Controllers[1].Trouble = "it crashes"
		}},
		"workers with no Cluster": {want: "md ReferenceMissing", change: func(f *fixture) {
			f.remove("c", "kcp", "cp1", "cp2", "cp3")
		}},
		"Machines out of sight": {want: "unknown", change: func(f *fixture) {
			f.remove("cp1", "cp2", "cp3", "w")
			f.Listed = nil
			f.Unlisted = map[string]string{"Machine." + kube.CoreGroup: "forbidden"}
		}},
		"the copy of a move": {want: "c HalfMoved", says: "this is the copy", change: func(f *fixture) {
			f.get("c").Paused = true
			f.get("c").Provisioned = false
			f.get("w").ProviderID = "dev://w"
		}},
		"the IPAM provider is down": {
			change: claims("Pool"),
			want:   "eth0 ControllerDown",
			says:   "ReleaseAddress, for system/ipam to remove (NOT RUNNING)",
			never:  "system/core",
		},
		"the IPAM provider is absent": {
			change: claims("Other"),
			want:   "eth0 ControllerDown",
			says:   "/keep, for system/dev to remove (running)",
			never:  `"finalizers":null`,
		},
		"an error of a finished controller": {want: "w ForeignFinalizer", never: "denied", change: func(f *fixture) {
			f.leave("w", "DeletionCompleted", moment)
			f.get("w").Finalizers = []string{"example.com/hold"}
			f.get("w").Error = "denied request"
			f.get("w").Event = "denied request"
		}},
	})
}

func TestNoStepEndangersEtcd(t *testing.T) {
	withPeerDown := func(change func(*fixture)) func(*fixture) {
		return func(f *fixture) {
			f.say("cp2", "NodeReady=False", moment)
			change(f)
		}
	}
	drains := func(f *fixture) { f.leave("cp1", "DrainingNode cannot evict", long) }
	losesVM := func(f *fixture) { f.remove("cp1-vm") }
	isHeld := func(f *fixture) { f.leave("cp1", "WaitingForPreTerminateHook", long) }
	const refusal = "Do not force Machine ns/cp1"
	surveyAll(t, map[string]surveyCase{
		"a drain":                {change: drains, want: "cp1 DrainBlocked", says: "exclude-node-draining"},
		"a drain, a peer down":   {change: withPeerDown(drains), want: "cp1 DrainBlocked", says: refusal, never: "$ "},
		"a lost vm":              {change: losesVM, want: "cp1 InfraMachineGone", says: "delete machines"},
		"a lost vm, a peer down": {change: withPeerDown(losesVM), want: "cp1 InfraMachineGone", never: "$ "},
		"a hook, out of reach": {want: "c Stalled, cp1 Hook", says: refusal, change: func(f *fixture) {
			f.leave("cp1", "WaitingForPreDrainHook", long)
			f.get("cp1").Hooks = append(f.get("cp1").Hooks, "pre-drain.delete.hook.machine.cluster.x-k8s.io/backup")
			f.say("c", "RemoteConnectionProbe=False", long)
		}},
		"the control plane's hook": {
			change: isHeld, want: "kcp Stalled", says: "holds it on purpose", never: "kcp-cleanup-",
		},
		"its hook, with the control plane's controller down": {
			change: func(f *fixture) {
				isHeld(f)
				f.Controllers[1].Trouble = "it crashes"
			},
			want:  "kcp ControllerDown, cp1 ControllerDown",
			never: "kcp-cleanup-",
		},
	})
}

// Whatever else is wrong, no command may take the last healthy control plane Machine, or a running controller's hook.
func TestNoMixOfTroublesLeadsToAHarmfulStep(t *testing.T) {
	stages := []string{"DrainingNode cannot evict", "WaitingForVolumeDetach", "WaitingForPreTerminateHook", "X"}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		f := newLiving()
		f.remove("cp3", "cp3-vm", "cp3-config")
		f.say("cp2", "NodeReady=False", long)
		troubles := []func(){
			func() { f.leave("cp1", stages[random.IntN(len(stages))], long) },
			func() { f.get("cp1").Hooks = append(f.get("cp1").Hooks, "pre-terminate.example.com/theirs") },
			func() { f.get("cp1").Paused = true },
			func() { f.get("cp1-vm").Deleting = true },
			func() { f.say("cp1", "HealthCheckSucceeded=False", long) },
			func() { f.say("cp1", "OwnerRemediated=False/CannotBeRemediated", long) },
			func() { f.say("c", "RemoteConnectionProbe=False", long) },
			func() { f.Controllers = f.Controllers[:1] },
			func() { f.remove("net") },
			func() { f.remove("kcp") },
		}
		for _, trouble := range troubles {
			if random.IntN(3) == 0 {
				trouble()
			}
		}
		d := f.survey()
		if len(d.Roots()) == 0 {
			t.Fatalf("seed %d: there is no cause:\n%s", seed, d)
		}
		for _, step := range d.WayOut {
			isAboutLast := strings.Contains(step.Command, "/cp1")
			isGentle := strings.Contains(step.Command, " describe ") || strings.Contains(step.Command, "paused-")
			if isAboutLast && !isGentle {
				t.Fatalf("seed %d: %s\n%s", seed, step.Command, d)
			}
		}
	}
}

func TestAMachineLeadsToTheRootAndToNoOtherWorker(t *testing.T) {
	f := newLiving()
	f.addMachine("other", "set")
	f.remove("other-vm", "cp1-vm")
	f.say("c", "RemoteConnectionProbe=False", long)
	f.leave("w", "DrainingNode", long)
	if d := f.survey("w"); causesIn(d) != "cp1 InfraMachineGone" || d.Trees[0].State != diagnosis.Stuck {
		t.Errorf("got:\n%s", d)
	}
}

func TestALookIntoTheWorkloadClusterAddsWhatItShows(t *testing.T) {
	f := newLiving()
	f.addMachine("new", "set")
	f.get("new").Node = ""
	f.say("w", "NodeReady=False", long)
	f.Workloads = map[string]timeline.Workload{"c": {
		Nodes: []timeline.WorkloadNode{{Name: "w", Trouble: "no network"}, {Name: "stray"}},
		Pods: []timeline.WorkloadPod{
			{Name: "system/cni", Node: "w", Stays: true, Trouble: "CrashLoopBackOff"},
			{Name: "system/elsewhere", Node: "cp1", Stays: true, Trouble: "CrashLoopBackOff"},
		},
	}}
	text := f.survey().String()
	for _, want := range []string{"stray has no provider ID", "not ready: no network", "system/cni: CrashLoop"} {
		if !strings.Contains(text, want) || strings.Contains(text, "elsewhere") {
			t.Errorf("want %q, and no other Node's pod, in:\n%s", want, text)
		}
	}
}
