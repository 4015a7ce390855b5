package diagnose

import (
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Request builds one diagnosis, from one snapshot or from several.
type Request struct {
	// Kubectl starts each command. By default it is kubectl alone.
	Kubectl []string
	// Resources are the real ones, by which the risk of stripping a finalizer is told.
	Resources []chaos.Resource
	// StuckAfter, if set, replaces a survey's estimates of how long a wait may last.
	StuckAfter *time.Duration

	trees  []*diagnosis.Node
	steps  []step
	unseen []string
}

// Diagnosis returns what has been found so far.
func (r *Request) Diagnosis() diagnosis.Diagnosis {
	return diagnosis.Diagnosis{
		// In JSON, no trees must be an empty list and not null.
		Trees:  append([]*diagnosis.Node{}, r.trees...),
		WayOut: safestFirst(r.steps),
		Unseen: r.unseen,
	}
}

// Stuck adds a tree for each of some objects that should have gone by now, unless it is part of another's.
func (r *Request) Stuck(snapshot *timeline.Snapshot, uids []string) {
	a := r.analyze(snapshot)
	roots := a.present(uids)
	a.sortByDepth(roots)
	var trees []*diagnosis.Node
	for _, root := range roots {
		a.mustGo[root] = true
		if !a.inTree(root) {
			trees = append(trees, a.growTree(root))
		}
	}
	a.findCauses()
	for _, tree := range trees {
		prune(tree)
	}
	r.trees = append(r.trees, trees...)
	r.steps = append(r.steps, a.steps...)
}

// Broken adds a node for a violation that is no hang. If its object, named as kube.Describe does, is in
// the snapshot, the node has what that object and its controller say.
func (r *Request) Broken(snapshot *timeline.Snapshot, described, kind string, violation diagnosis.Cause) {
	a := r.analyze(snapshot)
	o := a.described(described)
	if o == nil {
		r.trees = append(r.trees, &diagnosis.Node{Object: described, Kind: kind, Causes: []diagnosis.Cause{violation}})
		return
	}
	node := a.addNode(o)
	node.Causes = []diagnosis.Cause{violation}
	for _, c := range causes() {
		if c.beyondDeletion {
			a.record(c, c.detect(a, o))
		}
	}
	r.trees = append(r.trees, node)
	r.steps = slices.Concat(r.steps, a.steps, a.readLogs(o))
}

// Unnoticed adds a node for an infrastructure cluster whose endpoint is dead, if it says that all is well.
func (r *Request) Unnoticed(snapshot *timeline.Snapshot, infra *timeline.Object, lost []chaos.Resource) bool {
	if !infra.SaysReady() {
		return false
	}
	claim := "that it is ready"
	if ready := infra.Condition("Ready"); ready.Type != "" {
		claim = ready.String()
	}
	message := "its endpoint, " + infra.Endpoint + ", does not answer"
	for _, resource := range lost {
		message += ", " + describeResource(resource) + " has left the inventory"
	}
	message += ", and yet it says " + claim
	r.Broken(snapshot, infra.String(), infra.Kind, diagnosis.Cause{Reason: "LossUnnoticed", Message: message})
	return true
}

const leftoverRisk = "it was traced to the run by its name, its content or its age, so look at it first."

// Left offers a way to remove what outlived its cluster.
func (r *Request) Left(leftover timeline.Leftover) {
	resource := strings.TrimSuffix(strings.ToLower(leftover.Kind)+"."+leftover.Group, ".")
	described := kube.Describe(leftover.Kind, leftover.Namespace, leftover.Name)
	remove := step{danger: mild, action: "Delete " + described + ".", risk: leftoverRisk}
	verb := "delete"
	if len(leftover.Keys) > 0 {
		remove.action = "Remove " + strings.Join(leftover.Keys, ", ") + " from " + described + "."
		remove.risk = "the object is shared, so change nothing else."
		verb = "edit"
	}
	remove.command = kubectl(r.Kubectl).onResource(leftover.Namespace, resource, leftover.Name, verb)
	r.steps = append(r.steps, remove)
}

// LeftInCloud says to remove a real resource.
func (r *Request) LeftInCloud(described string) {
	r.steps = append(r.steps, step{
		danger: mild,
		action: "Remove " + described + " with your cloud's own tools.",
		risk:   leftoverRisk,
	})
}

// Terminating returns the UIDs of all that is being deleted.
func Terminating(snapshot *timeline.Snapshot) []string {
	var uids []string
	for _, o := range snapshot.Objects {
		if o.Deleting && !o.Gone {
			uids = append(uids, o.UID)
		}
	}
	return uids
}

// analyze begins the work on a snapshot, and notes what is missing from it.
func (r *Request) analyze(snapshot *timeline.Snapshot) *analysis {
	for _, unseen := range snapshot.Unseen {
		if !slices.Contains(r.unseen, unseen) {
			r.unseen = append(r.unseen, unseen)
		}
	}
	return &analysis{
		graph:      newGraph(snapshot),
		kubectl:    r.Kubectl,
		resources:  r.Resources,
		stuckAfter: new(time.Duration(0)),
		mustGo:     map[*object]bool{},
		nodes:      map[*object]*diagnosis.Node{},
	}
}
