package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// leaksIn judges a no-leak window. The notes name the leftovers that the profile allows.
func leaksIn(s *timeline.State, w timeline.Window) (violations []Violation, notes []string) {
	if w.Of == chaos.Machine {
		return nodesLeft(s, w)
	}
	return leaks(s)
}

// landedLate finds a creation that was still in flight, and landed after the search for leftovers.
func landedLate(t *timeline.Timeline) []Violation {
	searched := slices.ContainsFunc(t.Events, func(e timeline.Event) bool {
		return e.Window != nil && e.Window.Invariant == chaos.NoLeak && e.Window.Of == ""
	})
	if !searched {
		return nil
	}
	violations, _ := Leftovers(nil, t.Replay(t.Duration(), nil).OwnResources(), t.Policy.AllowedLeftovers)
	return violations
}

// leaks judges the latest sweep and inventory, taken once the clusters are gone.
func leaks(s *timeline.State) (violations []Violation, notes []string) {
	var traces []timeline.Leftover
	for _, t := range s.Leftovers {
		if len(t.Keys) == 0 && usersOwn(s, t, map[string]bool{}) {
			continue
		}
		if before, ok := prepared(s, t); ok && len(t.Keys) > 0 {
			if t.Keys = slices.DeleteFunc(slices.Clone(t.Keys), func(key string) bool { return slices.Contains(before.Keys, key) }); len(t.Keys) == 0 {
				continue
			}
		}
		traces = append(traces, t)
	}
	return Leftovers(traces, s.OwnResources(), s.Policy.AllowedLeftovers)
}

// prepared returns what a trace's object held before any cluster was made.
func prepared(s *timeline.State, t timeline.Leftover) (timeline.Leftover, bool) {
	if i := slices.IndexFunc(s.Prepared, func(before timeline.Leftover) bool { return before.UID == t.UID }); i >= 0 {
		return s.Prepared[i], true
	}
	return timeline.Leftover{}, false
}

// Leftovers makes violations of what remains, but for users' data and what is allowed.
func Leftovers(traces []timeline.Leftover, resources []chaos.Resource, allowances []policy.Allowance) (violations []Violation, notes []string) {
	allowed := func(object, kind, name, key string) bool {
		i := slices.IndexFunc(allowances, func(a policy.Allowance) bool { return a.Permits(kind, name, key) })
		if i >= 0 {
			notes = append(notes, fmt.Sprintf("allowed leftover %s: %s", strings.TrimSpace(object+" "+key), allowances[i].Reason))
		}
		return i >= 0
	}
	for _, t := range traces {
		v := Violation{Invariant: chaos.NoLeak, Object: kube.Describe(t.Kind, t.Namespace, t.Name), Kind: t.Kind}
		keys := slices.DeleteFunc(slices.Clone(t.Keys), func(key string) bool { return allowed(v.Object, t.Kind, t.Name, key) })
		switch {
		case len(keys) > 0:
			v.Reason, v.Message = "EntryLeft", fmt.Sprintf("%s still has the keys %s", v.Object, strings.Join(keys, ", "))
		case len(t.Keys) == 0 && !allowed(v.Object, t.Kind, t.Name, ""):
			v.Reason, v.Message = "ObjectLeft", v.Object+" outlived its cluster"+writtenBy(t)
		default:
			continue
		}
		violations = append(violations, v)
	}
	for _, r := range resources {
		if object := describe(r); !r.UserData && !allowed(object, r.Kind, resourceName(r), "") {
			violations = append(violations, Violation{Invariant: chaos.NoLeak, Object: object, Kind: r.Kind, Reason: "ResourceLeft",
				Message: fmt.Sprintf("%s (ID %s) is still in the inventory", object, r.ID)})
		}
	}
	return violations, notes
}

func writtenBy(t timeline.Leftover) string {
	if len(t.By) == 0 {
		return ""
	}
	return "; it was written by " + strings.Join(t.By, ", ")
}

// usersOwn holds for an object of the template that no cluster took over, such as a
// ClusterClass, and for what such objects own. Deleting a Cluster is not meant to remove them.
func usersOwn(s *timeline.State, t timeline.Leftover, visiting map[string]bool) bool {
	if t.Deleting || visiting[t.UID] {
		return false
	}
	if _, ok := prepared(s, t); ok {
		return true
	}
	if len(t.Owners) == 0 {
		return s.Applied(t.UID) && !partOfCluster(s, t.UID)
	}
	visiting[t.UID] = true
	defer delete(visiting, t.UID)
	return slices.ContainsFunc(s.Leftovers, func(owner timeline.Leftover) bool {
		return slices.Contains(t.Owners, owner.UID) && usersOwn(s, owner, visiting)
	})
}

func partOfCluster(s *timeline.State, uid string) bool {
	// A Cluster that went before core took it on has deleted nothing, and was not meant to.
	if !s.Holds(chaos.Trigger{Role: chaos.Cluster, State: chaos.Reconciled}) {
		return false
	}
	parts := slices.Concat(s.InRole(chaos.InfraCluster), s.InRole(chaos.ControlPlane), s.InRole(chaos.MachineDeployment), s.InRole(chaos.Machine))
	return slices.Contains(parts, s.ByUID(uid))
}

func resourceName(r chaos.Resource) string {
	if r.Name != "" {
		return r.Name
	}
	return r.ID
}

func describe(r chaos.Resource) string { return r.Kind + " " + resourceName(r) }
