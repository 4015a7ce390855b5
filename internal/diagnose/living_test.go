package diagnose_test

import (
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const controlPlaneGroup = "controlplane.cluster.x-k8s.io"

// now is a day after the living cluster came up.
var now = time.Unix(24*60*60, 0)

// newLiving returns a healthy Cluster c. It has the infrastructure cluster net, the control plane kcp with the
// Machines cp1 to cp3, and the MachineDeployment md, whose MachineSet set has the Machine w. Each Machine NAME has the
// parts NAME-vm and NAME-config, and took a minute for each stage.
func newLiving() *fixture {
	f := newFixture()
	f.Taken = now
	f.Kinds = append(f.Kinds, "MachineDeployment."+kube.CoreGroup, "KubeadmControlPlane."+controlPlaneGroup,
		"DevMachineTemplate."+infraGroup, "KubeadmConfig."+infraGroup)
	f.Listed = append(slices.Clone(f.Kinds), "Secret.")
	c := ref(kube.CoreGroup, "Cluster", "c")
	net := ref(infraGroup, "DevCluster", "net")
	kcp := ref(controlPlaneGroup, "KubeadmControlPlane", "kcp")
	md := ref(kube.CoreGroup, "MachineDeployment", "md")
	template := ref(infraGroup, "DevMachineTemplate", "template")
	f.put(timeline.Object{Ref: c, Infrastructure: net, ControlPlane: kcp, Endpoint: "host:6443"},
		"Available", "InfrastructureReady", "ControlPlaneInitialized", "RemoteConnectionProbe")
	f.put(timeline.Object{Ref: net, Owners: []timeline.Ref{c}}, "Ready")
	f.put(timeline.Object{Ref: template, Owners: []timeline.Ref{c}})
	for _, owner := range []timeline.Object{
		{Ref: kcp, Owners: []timeline.Ref{c}},
		{Ref: md, Owners: []timeline.Ref{c}},
		{Ref: ref(kube.CoreGroup, "MachineSet", "set"), Owners: []timeline.Ref{md}},
	} {
		f.put(owner, "Available").Spec = timeline.Spec{Replicas: new(1), InfraTemplate: template}
	}
	f.get("kcp").Replicas = new(3)
	for _, name := range []string{"cp1", "cp2", "cp3"} {
		f.addMachine(name, "kcp")
	}
	f.addMachine("w", "set")
	for _, purpose := range []string{"kubeconfig", "ca", "etcd", "sa", "proxy"} {
		f.put(timeline.Object{Ref: ref("", "Secret", "c-"+purpose)})
	}
	return f
}

// put adds a provisioned object, whose conditions have been true from the start.
func (f *fixture) put(o timeline.Object, conditions ...string) *timeline.Observed {
	o.Provisioned = true
	f.add("c", o)
	added := f.get(o.Name)
	added.Times = timeline.Times{CreatedAt: time.Unix(1, 0), Transitions: map[string]time.Time{}}
	for _, conditionType := range conditions {
		f.say(o.Name, conditionType+"=True", now.Sub(added.CreatedAt))
	}
	return added
}

func (f *fixture) addMachine(name, owner string) {
	machine := timeline.Object{
		Ref:            ref(kube.CoreGroup, "Machine", name),
		Owners:         []timeline.Ref{f.get(owner).Ref},
		Infrastructure: ref(infraGroup, "DevMachine", name+"-vm"),
		InControlPlane: owner == "kcp",
		Node:           name,
	}
	if machine.InControlPlane {
		machine.Hooks = []string{kcpHook}
	}
	config := ref(infraGroup, "KubeadmConfig", name+"-config")
	added := f.put(machine, "BootstrapConfigReady", "InfrastructureReady", "NodeReady", "Ready")
	added.Spec = timeline.Spec{Bootstrap: config, DataSecret: "c-ca"}
	added.Transitions["InfrastructureReady"] = added.CreatedAt.Add(time.Minute)
	added.Transitions["NodeReady"] = added.CreatedAt.Add(2 * time.Minute)
	for _, part := range []timeline.Ref{machine.Infrastructure, config} {
		owners := []timeline.Ref{machine.Ref}
		f.put(timeline.Object{Ref: part, Owners: owners, InControlPlane: machine.InControlPlane}, "Ready")
	}
}

const kcpHook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup"

// say sets a condition, written as TYPE=STATUS/REASON MESSAGE, that changed some time ago.
func (f *fixture) say(name, written string, ago time.Duration) {
	var c timeline.Condition
	written, c.Message, _ = strings.Cut(written, " ")
	written, c.Reason, _ = strings.Cut(written, "/")
	c.Type, c.Status, _ = strings.Cut(written, "=")
	o := f.get(name)
	o.Conditions = slices.DeleteFunc(o.Conditions, func(old timeline.Condition) bool { return old.Type == c.Type })
	o.Conditions = append(o.Conditions, c)
	o.Transitions[c.Type] = now.Add(-ago)
}

// start adds the Machine "new" to the MachineSet. Its vm has been starting for some time.
func (f *fixture) start(ago time.Duration) {
	const name = "new"
	f.addMachine(name, "set")
	for _, part := range []string{name, name + "-vm", name + "-config"} {
		f.get(part).CreatedAt = now.Add(-ago)
		f.get(part).Provisioned = false
		f.say(part, "Ready=False/Starting", ago)
	}
	f.get(name).Node = ""
	f.say(name, "BootstrapConfigReady=True", ago)
	f.say(name, "InfrastructureReady=False", ago)
}

// leave has a Machine be at a stage of its deletion, written as REASON MESSAGE.
func (f *fixture) leave(name, stage string, ago time.Duration) {
	f.get(name).Deleting = true
	f.get(name).DeletedAt = now.Add(-ago)
	f.say(name, "Deleting=True/"+stage, ago)
}

func (f *fixture) survey(names ...string) diagnosis.Diagnosis {
	var request diagnose.Request
	if len(names) == 0 {
		names = diagnose.Everything(&f.Snapshot)
	}
	request.Survey(&f.Snapshot, names)
	return request.Diagnosis()
}
