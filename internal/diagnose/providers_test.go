package diagnose_test

import (
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// addPool adds the healthy MachinePool pool, with the part group.
func (f *fixture) addPool() {
	pool := ref(kube.CoreGroup, "MachinePool", "pool")
	group := ref(infraGroup, "DevMachinePool", "group")
	f.Kinds = append(f.Kinds, "MachinePool."+kube.CoreGroup, "DevMachinePool."+infraGroup)
	f.Listed = append(f.Listed, "MachinePool."+kube.CoreGroup, "DevMachinePool."+infraGroup)
	f.put(timeline.Object{Ref: pool, Owners: []timeline.Ref{f.get("c").Ref}}, "ReplicasReady").InfraTemplate = group
	f.put(timeline.Object{Ref: group, Owners: []timeline.Ref{pool}}, "Ready")
}

// host leaves the control plane with no Machines.
func (f *fixture) host() {
	for _, name := range []string{"cp1", "cp2", "cp3"} {
		f.remove(name, name+"-vm", name+"-config")
	}
	f.get("kcp").Spec = timeline.Spec{}
}

// condemn has any object be deleting.
func (f *fixture) condemn(name string, ago time.Duration) {
	f.get(name).Deleting = true
	f.get(name).DeletedAt = now.Add(-ago)
}

func TestPoolsAndHostedControlPlanes(t *testing.T) {
	upgrades := func(wanted string, ago time.Duration) func(*fixture) {
		return func(f *fixture) {
			f.host()
			f.get("kcp").Object.Version = wanted
			f.get("kcp").Running = "v1.30.4-eks-a18"
			f.get("kcp").EditedAt = now.Add(-ago)
		}
	}
	surveyAll(t, map[string]surveyCase{
		"a pool at rest": {want: "healthy", change: (*fixture).addPool},
		"its Nodes are not ready": {want: "pool Stalled", says: "its Nodes to be ready", change: func(f *fixture) {
			f.addPool()
			f.say("pool", "ReplicasReady=False", long)
		}},
		"its part is out of sight": {want: "unknown", change: func(f *fixture) {
			f.addPool()
			f.remove("group")
			f.Listed = f.Listed[:len(f.Listed)-1]
		}},
		"its part waits for the control plane": {want: "kcp Stalled", change: func(f *fixture) {
			f.host()
			f.addPool()
			f.say("c", "ControlPlaneInitialized=False", long)
			f.say("group", "Ready=False", long)
		}},
		"a move has taken its part": {want: "c HalfMoved", never: "$ ", change: func(f *fixture) {
			f.addPool()
			f.remove("group")
			f.get("c").Paused = true
			f.get("c").PausedBy = "clusterctl"
		}},
		"a version with a suffix":    {change: upgrades("v1.30", long), want: "healthy"},
		"an upgrade":                 {change: upgrades("v1.31.0", long), want: "in progress"},
		"an upgrade that never ends": {change: upgrades("v1.31.0", 2*time.Hour), want: "kcp Stalled"},
	})
}

func TestWhatIsUsualIsNoCause(t *testing.T) {
	collects := func(failure string, ago time.Duration) func(*fixture) {
		return func(f *fixture) {
			f.Listed = append(f.Listed, "Network.cloud.example.com")
			owner := ref("cloud.example.com", "Network", "gone")
			f.put(timeline.Object{Ref: ref("cloud.example.com", "Subnet", "subnet"), Owners: []timeline.Ref{owner}})
			f.get("subnet").Error = failure
			f.condemn("subnet", ago)
		}
	}
	surveyAll(t, map[string]surveyCase{
		"the Machines were moved here": {want: "in progress", change: func(f *fixture) {
			for _, name := range []string{"cp1", "cp2", "cp3", "w"} {
				f.get(name).Copied = true
			}
			f.start(10 * time.Minute)
		}},
		"pods leave one at a time": {want: "in progress", change: func(f *fixture) {
			f.leave("w", "DrainingNode cannot evict pod", 5*time.Minute)
			f.get("w").WrittenAt = now.Add(-moment)
		}},
		"garbage is collected": {change: collects("", time.Minute), want: "in progress"},
		"that fails":           {change: collects("403", time.Minute), want: "subnet ControllerError", never: "strip"},
		"that never ends":      {change: collects("", long), want: "subnet OwnerGone"},
	})
}

func TestNoStepTakesWhatAnotherStillNeeds(t *testing.T) {
	const hooks = ".delete.hook.machine.cluster.x-k8s.io/"
	keepsSecret := func(finalizer string) func(*fixture) {
		return func(f *fixture) {
			f.Providers = map[string]string{"DevCluster." + infraGroup: "dev"}
			f.put(timeline.Object{Ref: ref("", "Secret", "login"), Owners: []timeline.Ref{f.get("net").Ref}})
			f.get("login").Finalizers = []string{finalizer}
			f.condemn("login", long)
		}
	}
	losesLastVM := func(change func(*fixture)) func(*fixture) {
		return func(f *fixture) {
			f.say("cp2", "NodeReady=False", moment)
			f.condemn("cp1-vm", time.Minute)
			change(f)
		}
	}
	surveyAll(t, map[string]surveyCase{
		"credentials": {change: keepsSecret("example.com/x"), want: "login ForeignFinalizer", never: "patch"},
		"a provider's credentials": {
			change: keepsSecret("devcluster/" + infraGroup),
			want:   "login ForeignFinalizer", says: "system/dev to remove",
		},
		"a lost Cluster, and another error": {want: "w-vm ClusterGone", never: "strip", change: func(f *fixture) {
			f.Objects = []timeline.Observed{*f.get("w-vm")}
			f.condemn("w-vm", long)
			f.get("w-vm").Error = "403"
		}},
		"a pause saves an etcd member": {
			change: losesLastVM(func(f *fixture) { f.get("cp1-vm").Paused = true }),
			want:   "cp1-vm Paused", says: "backed up etcd", never: "paused-",
		},
		"a webhook saves one": {
			change: losesLastVM(func(f *fixture) {
				f.get("cp1-vm").Admissions = []timeline.Admission{{Name: "check", Update: true, Down: "no endpoint"}}
			}),
			want: "cp1-vm WebhookDown", says: "Do not force", never: "failurePolicy",
		},
		"another control plane's own hook": {want: "kcp Stalled", never: "annotate", change: func(f *fixture) {
			f.get("cp1").Owners[0].Kind = "RKE2ControlPlane"
			f.get("cp1").Hooks = []string{"pre-drain" + hooks + "rke2-lb-exclusion"}
			f.leave("cp1", "WaitingForPreDrainHook", long)
		}},
		"a hook that looks like it": {want: "cp1 Hook", says: "storage-cleanup", change: func(f *fixture) {
			f.get("cp1").Hooks = []string{kcpHook, "pre-terminate" + hooks + "storage-cleanup"}
			f.leave("cp1", "WaitingForPreTerminateHook", long)
		}},
		"the control plane is out of sight": {want: "cp1 Hook", never: "annotate", change: func(f *fixture) {
			f.remove("kcp")
			f.Listed = nil
			f.leave("cp1", "WaitingForPreTerminateHook", long)
		}},
		"a kind that looks like a flag": {want: "md ReferenceMissing", never: "$ ", change: func(f *fixture) {
			f.get("md").InfraTemplate.Kind = "--filename=x"
		}},
	})
}

func TestANamespaceLeadsToAClusterThatAPlatformOwns(t *testing.T) {
	f := newLiving()
	f.remove("w-vm")
	f.get("c").Owners = []timeline.Ref{f.put(timeline.Object{Ref: ref("example.com", "Tenant", "tenant")}).Ref}
	f.put(timeline.Object{Ref: ref("", "Namespace", "ns")}).Namespace = ""
	if d := f.survey("ns"); causesIn(d) != "w InfraMachineGone" {
		t.Errorf("got:\n%s", d)
	}
}

func TestASickClassMakesEachOfItsClustersStuck(t *testing.T) {
	f := newLiving()
	class := f.put(timeline.Object{Ref: ref(kube.CoreGroup, "ClusterClass", "class"), Paused: true})
	class.Cluster = ""
	f.get("c").Class = class.Ref
	other := f.put(timeline.Object{Ref: ref(kube.CoreGroup, "Cluster", "other")}, "Available")
	other.Cluster = "other"
	other.Class = f.get("c").Class
	d := f.survey()
	if len(d.Trees) != 2 || d.Trees[0].State != diagnosis.Stuck || d.Trees[1].State != diagnosis.Stuck {
		t.Errorf("got:\n%s", d)
	}
}
