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

const infraGroup = "infrastructure.cluster.x-k8s.io"

// A fixture is a snapshot with a deleting Cluster c. Its Machine m and that one's vm are deleting, and its
// infrastructure cluster, net, is not yet.
type fixture struct{ timeline.Snapshot }

// newFixture makes one such cluster for each suffix.
func newFixture(suffixes ...string) *fixture {
	kinds := []string{
		"Cluster." + kube.CoreGroup, "Machine." + kube.CoreGroup, "MachineSet." + kube.CoreGroup,
		"DevCluster." + infraGroup, "DevMachine." + infraGroup,
	}
	f := &fixture{timeline.Snapshot{
		Taken:          time.Unix(90, 0),
		AdmissionsSeen: true,
		LogsSeen:       true,
		Kinds:          kinds,
		Listed:         append(slices.Clone(kinds), "Secret."),
		Controllers: []timeline.Controller{
			{Name: "core", Namespace: "system", Provider: "cluster-api"},
			{Name: "dev", Namespace: "system", Provider: "dev"},
		},
	}}
	for _, suffix := range suffixes {
		c := ref(kube.CoreGroup, "Cluster", "c"+suffix)
		m := ref(kube.CoreGroup, "Machine", "m"+suffix)
		net := ref(infraGroup, "DevCluster", "net"+suffix)
		vm := ref(infraGroup, "DevMachine", "vm"+suffix)
		f.add(c.Name, timeline.Object{Ref: c, Infrastructure: net, Deleting: true})
		f.add(c.Name, timeline.Object{Ref: net, Owners: []timeline.Ref{c}})
		f.add(c.Name, timeline.Object{Ref: m, Infrastructure: vm, Owners: []timeline.Ref{c}, Deleting: true})
		f.add(c.Name, timeline.Object{Ref: vm, Owners: []timeline.Ref{m}, Deleting: true})
	}
	return f
}

func ref(group, kind, name string) timeline.Ref {
	return timeline.Ref{Group: group, Kind: kind, Name: name, UID: name}
}

func (f *fixture) add(cluster string, o timeline.Object) {
	o.Namespace = "ns"
	o.Cluster = cluster
	o.Finalizers = []string{strings.ToLower(o.Kind) + "." + o.Group}
	provider := "dev"
	if o.Group == kube.CoreGroup {
		provider = "cluster-api"
	}
	f.Objects = append(f.Objects, timeline.Observed{
		Object:   o,
		Resource: strings.ToLower(o.Kind) + "s." + o.Group,
		Times:    timeline.Times{DeletedAt: time.Unix(0, 0)},
		Provider: provider,
	})
}

func (f *fixture) get(name string) *timeline.Observed {
	return &f.Objects[slices.IndexFunc(f.Objects, func(o timeline.Observed) bool { return o.Name == name })]
}

func (f *fixture) remove(names ...string) {
	f.Objects = slices.DeleteFunc(f.Objects, func(o timeline.Observed) bool { return slices.Contains(names, o.Name) })
}

// stopMachineAt holds m at a stage of its deletion, which comes before that of its vm.
func (f *fixture) stopMachineAt(stage string) {
	f.get("vm").Deleting = false
	f.get("m").Conditions = []timeline.Condition{{Type: "Deleting", Status: "True", Reason: stage, Message: "pod web"}}
}

// logDeniedDelete brings c to the deletion of net, which the policy "keep" refuses.
func (f *fixture) logDeniedDelete() {
	f.remove("m", "vm")
	f.get("c").Error = `devclusters.` + infraGroup +
		` "net" is forbidden: ValidatingAdmissionPolicy 'keep' denied request`
}

func (f *fixture) guardWithPolicy(name string) {
	policy := timeline.Admission{Name: "keep", Resource: timeline.PolicyBindings, Owner: "keep-all", Delete: true}
	f.get(name).Admissions = []timeline.Admission{policy}
}

func (f *fixture) diagnose() diagnosis.Diagnosis {
	var request diagnose.Request
	request.Stuck(&f.Snapshot, diagnose.Terminating(&f.Snapshot))
	return request.Diagnosis()
}
