package check

import (
	"cmp"
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Violation is one broken invariant.
type Violation struct {
	Invariant chaos.Invariant
	Object    string
	Kind      string
	Reason    string
	// Cause is set where the record shows one that a known issue can name.
	Cause   string
	Message string
	// That is the expression that was not true, if one was.
	That string
	// window is the one that was missed, if one was.
	window *timeline.Window
	// doubt says how the machine was starved, if that could explain the violation.
	doubt string
	// logged is the last logged error and warning about the object.
	logged string
	// component is set for a crash.
	component string
}

func (v Violation) String() string {
	return fmt.Sprintf("%s: %s: %s", v.Invariant, v.Object, v.Message)
}

// findings are what one rule has to say of a record.
type findings struct {
	violations []Violation
	// problems say what could not be judged, and so rule out a pass.
	problems []string
	notes    []string
}

func violated(violations ...Violation) findings { return findings{violations: violations} }

func notJudged(w timeline.Window, why string) findings {
	return findings{problems: []string{fmt.Sprintf("%s could not be judged, since %s", w.Invariant, why)}}
}

// subject names the object that a violation about a role is reported on.
func subject(s *timeline.State, role chaos.Role) (kind, object string) {
	if role == chaos.Endpoint {
		role = chaos.Cluster
	}
	objects := s.InRole(role)
	if len(objects) == 0 {
		return string(role), string(role)
	}
	for _, o := range objects {
		// One that an earlier step removed is not what this one is about.
		if !o.Past(s.Cutoff) {
			return o.Kind, o.String()
		}
	}
	return objects[0].Kind, objects[0].String()
}

// Complaint returns what the first unhealthy cluster, or its probe, has to say.
func Complaint(s *timeline.State) string {
	if s.Moving {
		return "; the move has not ended"
	}
	for _, cluster := range s.InRole(chaos.Cluster) {
		if shortfall := s.Shortfall(cluster); shortfall != "" && !cluster.Leaving() {
			return "; " + shortfall
		}
		for _, conditionType := range []string{"Deleting", "Available", "Ready"} {
			if c := cluster.Condition(conditionType); c.Type != "" && c.Abnormal() {
				return "; the Cluster says " + c.String()
			}
		}
		if complaint := probeComplaint(s, cluster); complaint != "" {
			return complaint
		}
	}
	if census := cmp.Or(s.CensusDiffers(), s.CensusLacking()); census != "" && clusterIs(s, chaos.Ready) {
		return "; " + census
	}
	return ""
}

// ComplaintAbout is Complaint for a wait on one role. The Cluster's conditions do not say why a probe failed.
func ComplaintAbout(s *timeline.State, role chaos.Role) string {
	if role != chaos.Endpoint {
		return Complaint(s)
	}
	for _, cluster := range s.InRole(chaos.Cluster) {
		if complaint := probeComplaint(s, cluster); complaint != "" {
			return complaint
		}
	}
	return Complaint(s)
}

func probeComplaint(s *timeline.State, cluster *timeline.Tracked) string {
	if probe := s.Probes[cluster.Name]; probe.Error != "" {
		return "; its endpoint gives " + probe.Error
	}
	return ""
}
