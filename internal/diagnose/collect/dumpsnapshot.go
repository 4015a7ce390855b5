package collect

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/logs"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// snapshot makes one of the objects of a namespace.
func (r *dumpReader) snapshot(objects []dumped) *timeline.Snapshot {
	b := &builder{snapshot: &timeline.Snapshot{Workloads: map[string]timeline.Workload{}}}
	seen := map[types.UID]bool{}
	// Of two forms of an object, the later is kept.
	slices.SortStableFunc(objects, func(x, y dumped) int { return y.written.Compare(x.written) })
	for _, o := range objects {
		if seen[o.GetUID()] {
			continue
		}
		seen[o.GetUID()] = true
		resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
		observed := observe(o.Unstructured, kube.Kind{Name: o.GetKind(), Resource: resource})
		b.snapshot.Objects = append(b.snapshot.Objects, observed)
		b.snapshot.Taken = later(b.snapshot.Taken, later(o.written, observed.WrittenAt))
		if observed.Is("Cluster") {
			b.snapshot.Workloads[observed.UID] = r.workloadOf(observed.Name)
		}
	}
	b.assumeKinds()
	r.attributeErrors(b)
	b.snapshot.Unseen = []string{
		"Secrets, controllers, events and webhooks: a dump has none",
		"when the dump was made: waits are counted up to the time of its files",
	}
	return b.snapshot
}

// assumeKinds takes a dump that has one of a provider's objects to have all of that kind. It has no CRDs, so any
// kind that is referred to counts as installed.
func (b *builder) assumeKinds() {
	listed, installed := sets.New[string](), sets.New[string]()
	for _, o := range b.snapshot.Objects {
		if strings.HasSuffix(o.Group, kube.CoreGroup) {
			listed.Insert(o.Kind + "." + o.Group)
		}
		refs := []timeline.Ref{
			o.Ref, o.Infrastructure, o.ControlPlane, o.Bootstrap, o.InfraTemplate, o.BootstrapTemplate, o.Class, o.Pool,
		}
		for _, ref := range refs {
			installed.Insert(ref.Kind + "." + ref.Group)
		}
	}
	b.snapshot.Listed = sets.List(listed)
	b.snapshot.Kinds = sets.List(installed)
}

// workloadOf goes by the folders, which both Cluster API's suites and Capsize name after the cluster.
func (r *dumpReader) workloadOf(cluster string) timeline.Workload {
	var nodes []corev1.Node
	var pods []corev1.Pod
	for _, o := range r.inWorkloads[cluster] {
		var node corev1.Node
		var pod corev1.Pod
		convert := runtime.DefaultUnstructuredConverter.FromUnstructured
		switch {
		case o.GetKind() == "Node" && convert(o.Object, &node) == nil:
			nodes = append(nodes, node)
		case o.GetKind() == "Pod" && convert(o.Object, &pod) == nil:
			pods = append(pods, pod)
		}
	}
	return summarizeWorkload(nodes, pods, nil)
}

func (r *dumpReader) attributeErrors(b *builder) {
	if r.errors == nil {
		r.readErrors(b.snapshot)
	}
	for described, o := range b.objectsByDescription() {
		for _, line := range r.errors[described] {
			_, failure, _ := line.Failure()
			if isAboutDumpedState(line.At, o, b.snapshot.Taken) && !isConflict(failure) {
				o.Error = failure
				o.FailingSince = cmp.Or(o.FailingSince, line.At)
			}
		}
	}
}

// isAboutDumpedState holds only for what was logged just after an object's last change. The logs go on after the dump.
func isAboutDumpedState(logged time.Time, o *timeline.Observed, dumped time.Time) bool {
	tooEarly := logged.IsZero() || predates(logged, o) || o.WrittenAfter(logged)
	tooLate := logged.After(o.WrittenAt.Add(time.Minute)) || logged.After(dumped)
	return !tooEarly && !tooLate
}

func (r *dumpReader) readErrors(snapshot *timeline.Snapshot) {
	// klog writes no year and no zone. Containers keep UTC.
	var around time.Time
	for _, o := range snapshot.Objects {
		around = later(around, o.CreatedAt)
	}
	var lines []logs.Line
	for _, path := range r.logFiles {
		file, err := os.Open(path)
		if err != nil {
			r.damaged = append(r.damaged, err.Error())
			continue
		}
		lines = append(lines, logs.Read(file, "", around.UTC())...)
		file.Close()
	}
	slices.SortStableFunc(lines, func(x, y logs.Line) int { return x.At.Compare(y.At) })
	r.errors = map[string][]logs.Line{}
	for _, line := range lines {
		if described, _, isFailure := line.Failure(); isFailure {
			r.errors[described] = append(r.errors[described], line)
		}
	}
}
