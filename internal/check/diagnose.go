package check

import (
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// sceneAt returns the close look that was taken when a window was missed or, with no window, the last one.
// A record that has none, or whose objects went just too late, gives what its watches saw.
func sceneAt(t *timeline.Timeline, w *timeline.Window) (*timeline.Scene, *timeline.State) {
	at, reached := t.Duration(), w == nil
	if w != nil && w.Invariant != chaos.NoLeak {
		at = min(at, w.Deadline())
	}
	var scene *timeline.Scene
	for _, e := range t.Events {
		if reached = reached || e.Window == w; reached && e.Scene != nil && (scene == nil || w == nil) {
			scene = e.Scene
		}
	}
	s := t.Replay(at, nil)
	if scene == nil || w != nil && w.Invariant == chaos.Terminates && !slices.ContainsFunc(scene.Objects, func(o timeline.Observed) bool { return slices.Contains(w.UIDs, o.UID) }) {
		scene = s.Scene(at)
	}
	return scene, s
}

// LastScene returns the latest close look in a record, or else what its watches last saw.
func LastScene(t *timeline.Timeline) *timeline.Scene {
	scene, _ := sceneAt(t, nil)
	return scene
}

// diagnose explains every violation, and notes beside each hang what was said of its object.
func (j *Judgement) diagnose(t *timeline.Timeline) {
	if len(j.Violations) == 0 {
		return
	}
	q := diagnose.Request{Kubectl: t.Kubectl}
	diagnosed := map[*timeline.Window]bool{}
	for i, v := range j.Violations {
		w := v.span
		scene, s := sceneAt(t, w)
		q.Resources = s.OwnResources()
		if at := slices.IndexFunc(scene.Objects, func(o timeline.Observed) bool { return o.String() == v.Object }); at >= 0 {
			j.Violations[i].said += scene.Objects[at].Error + scene.Objects[at].OldError + "\n" + scene.Objects[at].Event
		}
		first := !diagnosed[w]
		if diagnosed[w] = true; v.Invariant == chaos.Terminates {
			if first {
				q.Stuck(scene, w.UIDs)
			}
			continue
		}
		diagnoseBroken(&q, t, scene, s, v)
	}
	j.Diagnosis = new(q.Diagnosis())
}

func diagnoseBroken(q *diagnose.Request, t *timeline.Timeline, scene *timeline.Scene, s *timeline.State, v Violation) {
	cause := diagnosis.Cause{Reason: v.Reason, Message: v.Message}
	switch {
	case v.Invariant == chaos.Visible:
		// What the conditions should have said.
		var deleting []string
		for _, o := range slices.Concat(s.InRole(chaos.Cluster), s.InRole(v.span.Of)) {
			if o.Deleting && !o.Gone {
				deleting = append(deleting, o.UID)
			}
		}
		if q.Stuck(scene, deleting); len(deleting) > 0 {
			return
		}
	case v.Reason == "NotRecovered" && v.span.Of == chaos.Endpoint:
		var lost []chaos.Resource
		vanished(t, func(at time.Duration, r chaos.Resource) {
			if at <= v.span.Deadline() && !s.IsBystanders(r) {
				lost = append(lost, r)
			}
		})
		if infras := s.InRole(chaos.InfraCluster); len(infras) > 0 {
			if infra := infras[0]; !q.Unnoticed(scene, &infra.Object, lost) {
				q.Broken(scene, infra.String(), infra.Kind, cause)
			}
			return
		}
	case v.Reason == "NotRecovered":
		defer diagnoseUnready(q, scene, s)
	case v.Reason == "ResourceLeft":
		q.LeftInCloud(v.Object)
	case v.Invariant == chaos.NoLeak:
		for _, trace := range s.Leftovers {
			if kube.Describe(trace.Kind, trace.Namespace, trace.Name) == v.Object {
				q.Left(trace)
			}
		}
	}
	q.Broken(scene, v.Object, v.Kind, cause)
}

// DiagnoseLeftovers explains what Leftovers found outside any scenario's record.
func DiagnoseLeftovers(found []Violation, traces []timeline.Leftover) *diagnosis.Diagnosis {
	var q diagnose.Request
	for _, v := range found {
		diagnoseBroken(&q, nil, &timeline.Scene{}, &timeline.State{Leftovers: traces}, v)
	}
	return new(q.Diagnosis())
}

// diagnoseUnready looks at the Machines that keep a cluster from being ready.
func diagnoseUnready(q *diagnose.Request, scene *timeline.Scene, s *timeline.State) {
	for _, m := range timeline.Present(s.InRole(chaos.Machine)) {
		infra := s.Resolve(m.Namespace, m.Infrastructure)
		switch {
		case m.Deleting:
			q.Stuck(scene, []string{m.UID})
		case infra != nil && infra.Gone:
			q.Broken(scene, m.String(), m.Kind, diagnosis.Cause{Reason: "InfraMachineGone", Message: "its " + infra.Kind + ", " + infra.Name + ", is gone"})
		case infra != nil && !infra.Provisioned:
			q.Broken(scene, infra.String(), infra.Kind, diagnosis.Cause{Reason: "NotReady", Message: "it is not provisioned"})
		case !s.Ready(m):
			q.Broken(scene, m.String(), m.Kind, diagnosis.Cause{Reason: "NotReady", Message: "it is not ready"})
		}
	}
}
