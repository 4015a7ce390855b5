package collect

import (
	"cmp"
	"os"
	"path/filepath"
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
	for _, o := range r.inWorkloads {
		if !slices.Contains(strings.Split(filepath.Dir(o.path), string(filepath.Separator)), cluster) {
			continue
		}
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

// attributeErrors takes only what was logged just after an object's last change. The logs go on after the dump.
func (r *dumpReader) attributeErrors(b *builder) {
	const aboutThisState = time.Minute
	objects := b.objectsByDescription()
	for _, line := range r.loggedErrors(b.snapshot) {
		described, failure, _ := line.Failure()
		o := objects[described]
		if o == nil || line.At.IsZero() || predates(line.At, o) || isConflict(failure) {
			continue
		}
		tooLate := line.At.After(o.WrittenAt.Add(aboutThisState)) || line.At.After(b.snapshot.Taken)
		if tooLate || o.WrittenAfter(line.At) {
			continue
		}
		o.Error = failure
		o.FailingSince = cmp.Or(o.FailingSince, line.At)
	}
}

func (r *dumpReader) loggedErrors(snapshot *timeline.Snapshot) []logs.Line {
	// klog writes no year and no zone. Containers keep UTC.
	var around time.Time
	for _, o := range snapshot.Objects {
		around = later(around, o.CreatedAt)
	}
	for _, path := range r.logFiles {
		file, err := os.Open(path)
		if err != nil {
			r.damaged = append(r.damaged, err.Error())
			continue
		}
		r.errors = append(r.errors, logs.Read(file, "", around.UTC())...)
		file.Close()
	}
	r.logFiles = nil
	slices.SortStableFunc(r.errors, func(x, y logs.Line) int { return x.At.Compare(y.At) })
	return r.errors
}
