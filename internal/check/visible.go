package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// pointedAt looks where a user would: at the Cluster's conditions and, for the
// endpoint, at those of the infrastructure cluster, which provides it.
func pointedAt(s *timeline.State, w timeline.Window) bool {
	readers := s.InRole(chaos.Cluster)
	points := func(text string) bool { return namesKind(text, s.InRole(w.Of)) }
	switch {
	case w.Of == chaos.Endpoint:
		readers, points = s.InRole(chaos.InfraCluster), endpointWords.MatchString
	case w.Mentions == "" && (w.Of == chaos.WorkerMachine || w.Of == chaos.ControlPlaneMachine):
		// Their kind does not tell them apart.
		points = func(text string) bool { return namesKind(text, s.InRole(w.Of)) && namesOne(text, s.InRole(w.Of)) }
	case w.Mentions != "":
		readers = s.InRole(w.Of)
		points = func(text string) bool { return strings.Contains(text, strings.ToLower(w.Mentions)) }
	}
	for _, o := range timeline.Present(readers) {
		for _, c := range o.Conditions {
			if !c.Abnormal() || o.ConditionSince[c.Type] < w.Since {
				continue
			}
			text := strings.ToLower(c.Type + "=" + c.Status + "/" + c.Reason + " " + c.Message)
			if points(text) && !strings.Contains(text, "logs") {
				return true
			}
		}
	}
	return false
}

var (
	endpointWords = regexp.MustCompile(`endpoint|load ?balancer`)
	// A word takes in dots and dashes, so that no kind is found inside a name or an API group.
	word = regexp.MustCompile(`\w+([.-]\w+)*`)
)

// namesKind reports whether a text in lower case has the kind of one of some objects as a whole word.
func namesKind(text string, objects []*timeline.Tracked) bool {
	words := word.FindAllString(text, -1)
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

func namesOne(text string, objects []*timeline.Tracked) bool {
	words := word.FindAllString(text, -1)
	return slices.ContainsFunc(objects, func(o *timeline.Tracked) bool { return slices.Contains(words, o.Name) })
}
