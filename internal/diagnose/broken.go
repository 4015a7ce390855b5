package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Broken adds a node for a violation that is no hang. If its object, named as kube.Describe does, is in
// the scene, the node has what that object and its controller say.
func (q *Request) Broken(scene *timeline.Scene, described, kind string, cause diagnosis.Cause) {
	s := q.study(scene)
	n := &diagnosis.Node{Object: described, Kind: kind, Causes: []diagnosis.Cause{cause}}
	if i := slices.IndexFunc(scene.Objects, func(o object) bool { return !o.Gone && o.String() == described }); i >= 0 {
		o := &scene.Objects[i]
		n = s.node(o)
		n.Causes = []diagnosis.Cause{cause}
		s.pauses(o)
		s.deadControllers(o)
		s.missingSecrets(o)
		s.offerLogs(o)
	}
	q.trees = append(q.trees, n)
}

// Unnoticed adds a node for an infrastructure cluster whose endpoint is dead, if it says that all is well.
func (q *Request) Unnoticed(scene *timeline.Scene, infra *timeline.Object, lost []chaos.Resource) bool {
	ready := infra.Condition("Ready")
	if ready.Status != "True" {
		return false
	}
	message := "its endpoint, " + infra.Endpoint + ", does not answer"
	for _, r := range lost {
		message += fmt.Sprintf(", %s %s has left the inventory", r.Kind, cmp.Or(r.Name, r.ID))
	}
	q.Broken(scene, infra.String(), infra.Kind, diagnosis.Cause{Reason: "LossUnnoticed", Message: message + ", and yet it says " + ready.String()})
	return true
}

// Left offers a way to remove what outlived its cluster.
func (q *Request) Left(t timeline.Leftover) {
	o := &object{Object: timeline.Object{Ref: timeline.Ref{Kind: t.Kind, Name: t.Name}, Namespace: t.Namespace}, Resource: strings.TrimSuffix(strings.ToLower(t.Kind)+"."+t.Group, ".")}
	if len(t.Keys) > 0 {
		q.offer(mild, "Remove "+strings.Join(t.Keys, ", ")+" from "+o.String()+".", "the object is shared, so change nothing else.", q.kubectl(o, "edit")...)
	} else {
		q.offer(mild, "Delete "+o.String()+".", "it was traced to the run by its name, its content or its age, so look at it first.", q.kubectl(o, "delete")...)
	}
}

// LeftInCloud says to remove a real resource.
func (q *Request) LeftInCloud(described string) {
	q.offer(mild, "Remove "+described+" with your cloud's own tools.", "it was traced to the run by its name, its content or its age, so look at it first.")
}
