package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// visible: a condition points at what is wrong, and still does when the bound ends.
func visible() invariant {
	return invariant{
		name: chaos.Visible,
		step: stepRules{
			takesMentions:  true,
			validate:       validateVisible,
			readsInventory: true,
			open:           openVisible,
		},
		window: windowRules{
			satisfied:        pointedAt,
			missed:           noCondition,
			mustLast:         true,
			measured:         notOfBystander,
			sinceInRevision0: firstCauseAtOpening,
		},
		diagnose: diagnoseInvisible,
	}
}

func validateVisible(step chaos.Step, deleted bool) error {
	if step.Of == "" || step.Of == chaos.Endpoint {
		return needsTarget(step, deleted)
	}
	return yamlfile.At(timeline.ValidateTarget(step.Of), "of")
}

func openVisible(s *timeline.State, w timeline.Window, now time.Duration) (timeline.Window, error) {
	w.From = now
	w.Since = firstCause(s)
	return w, nil
}

// firstCause returns the earliest action that a condition could still rightly be about.
func firstCause(s *timeline.State) time.Duration {
	first := firstStruck(s, timeline.Present(s.Objects))
	for _, in := range s.Injections {
		if in.InForce() && !in.Fixture {
			first = min(first, in.At)
		}
	}
	return first
}

func firstCauseAtOpening(t *timeline.Timeline, w timeline.Window) time.Duration {
	return firstCause(t.Replay(w.From, nil))
}

func pointedAt(s *timeline.State, w timeline.Window) bool {
	for _, o := range timeline.Present(s.InRole(reportingRole(w))) {
		for _, c := range o.Conditions {
			if !c.Abnormal() || o.ConditionSince[c.Type] < w.Since {
				continue
			}
			text := strings.ToLower(c.Type + "=" + c.Status + "/" + c.Reason + " " + c.Message)
			if pointsAt(text, s, w) && !strings.Contains(text, "logs") {
				return true
			}
		}
	}
	return false
}

// reportingRole says where a user would look: at the Cluster's conditions and, for the endpoint, at those
// of the infrastructure cluster, which provides it. Words that a step asks for are sought on the role itself.
func reportingRole(w timeline.Window) chaos.Role {
	switch {
	case w.Of == chaos.Endpoint:
		return chaos.InfraCluster
	case w.Mentions != "":
		return w.Of
	}
	return chaos.Cluster
}

var (
	endpointWords = regexp.MustCompile(`endpoint|load ?balancer`)
	// A word takes in dots and dashes, so that no kind is found inside a name or an API group.
	word = regexp.MustCompile(`\w+([.-]\w+)*`)
)

// pointsAt reports whether a text in lower case names what a window is about.
func pointsAt(text string, s *timeline.State, w timeline.Window) bool {
	if w.Of == chaos.Endpoint {
		return endpointWords.MatchString(text)
	}
	if w.Mentions != "" {
		return strings.Contains(text, strings.ToLower(w.Mentions))
	}
	words := word.FindAllString(text, -1)
	objects := s.InRole(w.Of)
	if w.Of == chaos.WorkerMachine || w.Of == chaos.ControlPlaneMachine {
		// Their kind does not tell them apart.
		return hasKindOf(words, objects) && hasNameOf(words, objects)
	}
	return hasKindOf(words, objects)
}

func hasKindOf(words []string, objects []*timeline.Tracked) bool {
	for _, o := range objects {
		kind := strings.ToLower(o.Kind)
		for _, form := range []string{kind, kind + "s", kind + "." + o.Group, kind + "s." + o.Group} {
			if slices.Contains(words, form) {
				return true
			}
		}
	}
	return false
}

func hasNameOf(words []string, objects []*timeline.Tracked) bool {
	return slices.ContainsFunc(objects, func(o *timeline.Tracked) bool { return slices.Contains(words, o.Name) })
}

func noCondition(s *timeline.State, w timeline.Window, bound time.Duration) findings {
	kind, object := subject(s, w.Of)
	return violated(Violation{
		Invariant: chaos.Visible,
		Object:    object,
		Kind:      kind,
		Reason:    "NoCondition",
		Message:   fmt.Sprintf("no condition points at it after %s%s", bound, Complaint(s)),
	})
}

// diagnoseInvisible works out what the conditions should have said.
func diagnoseInvisible(request *diagnose.Request, e evidence, v Violation) {
	var deleting []string
	for _, o := range inRoles(e.state, chaos.Cluster, v.window.Of) {
		if o.Deleting && !o.Gone {
			deleting = append(deleting, o.UID)
		}
	}
	request.Stuck(e.snapshot, deleting)
	if len(deleting) == 0 {
		diagnoseAsStated(request, e, v)
	}
}
