package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// noLeak: nothing outlives its cluster, and no Node its Machine. The runner opens its windows: one with no
// role for the leak scan, and one of Machine for Nodes, whose rules are in nodes.go.
func noLeak() invariant {
	return invariant{
		name: chaos.NoLeak,
		window: windowRules{
			satisfied:      nothingLeft,
			judge:          judgeLeaks,
			measured:       isLeakScan,
			diagnosedAtEnd: true,
		},
		everyRun: runRules{unlessReported: landedLate, notes: noteUnseenNodes},
		diagnose: diagnoseLeak,
	}
}

func isLeakScan(w timeline.Window) bool { return w.Invariant == chaos.NoLeak && w.Of == "" }

// scannedForLeaks asks about the clusters that were created last.
func scannedForLeaks(t *timeline.Timeline) bool {
	for _, e := range slices.Backward(t.Events) {
		if startsOver(e) {
			return false
		}
		if e.Window != nil && isLeakScan(*e.Window) {
			return true
		}
	}
	return false
}

func nothingLeft(s *timeline.State, w timeline.Window) bool {
	cloudUnseen := s.ListingFailed && w.Of != chaos.Machine
	return !cloudUnseen && len(leaks(s, w).violations) == 0
}

// judgeLeaks counts the last scan even if it ended past the deadline, since a scan takes time.
// No load excuses a leak.
func judgeLeaks(t *timeline.Timeline, w timeline.Window, recorded time.Duration) (time.Duration, findings) {
	return recorded - w.From, leaks(t.Replay(recorded, nil), w)
}

// leaks judges the latest scan and inventory, taken once the clusters are gone.
// The notes name the leftovers that the profile allows.
func leaks(s *timeline.State, w timeline.Window) findings {
	if w.Of == chaos.Machine {
		return nodesLeft(s, w)
	}
	var leftovers []timeline.Leftover
	var platforms []string
	for _, leftover := range clustersLeftovers(s) {
		if leftover.Platform {
			platforms = append(platforms, leftover.Kind+" "+leftover.Name)
		} else {
			leftovers = append(leftovers, leftover)
		}
	}
	violations, notes := Leftovers(leftovers, stillListed(s), s.Policy.AllowedLeftovers)
	if len(platforms) > 0 {
		notes = append(notes, "no leak, since an empty namespace is given the same: "+strings.Join(platforms, ", "))
	}
	return findings{violations: violations, notes: notes}
}

// stillListed returns no resource if the last listing failed, since an older one shows no leak.
// The failure rules out a pass.
func stillListed(s *timeline.State) []chaos.Resource {
	if s.ListingFailed {
		return nil
	}
	return s.OwnResources()
}

// landedLate finds a creation that was still in flight, and landed after the scan.
func landedLate(t *timeline.Timeline) findings {
	if !scannedForLeaks(t) {
		return findings{}
	}
	violations, _ := Leftovers(nil, stillListed(finalState(t)), t.Policy.AllowedLeftovers)
	if len(violations) > 0 {
		return violated(violations...)
	}
	return findings{problems: listedAgain(t)}
}

// listedAgain finds the resources that the inventory dropped, and then listed again after the scan. The scan relied
// on a listing that cannot be trusted, so it proves nothing, even if the last listing is empty once more.
func listedAgain(t *timeline.Timeline) []string {
	var problems []string
	scanned := false
	listed, dropped := sets.New[string](), sets.New[string]()
	t.Replay(t.Duration(), func(e timeline.Event, s *timeline.State) {
		if e.Window != nil && isLeakScan(*e.Window) {
			scanned = true
		}
		if startsOver(e) {
			scanned = false
		}
		if e.Inventory == nil {
			return
		}
		now := sets.New[string]()
		for _, r := range s.OwnResources() {
			if !mayStay(r, s.Policy.AllowedLeftovers) {
				now.Insert(r.Kind + " " + r.ID)
			}
		}
		if scanned {
			for _, resource := range sets.List(now.Intersection(dropped)) {
				const format = "no-leak could not be judged, since the inventory dropped %s and later listed it again"
				problems = append(problems, fmt.Sprintf(format, resource))
			}
		}
		dropped = dropped.Union(listed).Difference(now)
		listed = now
	})
	return slices.Compact(problems)
}

// clustersLeftovers returns the latest scan without the objects and the entries that are the user's.
func clustersLeftovers(s *timeline.State) []timeline.Leftover {
	var leftovers []timeline.Leftover
	for _, leftover := range s.Leftovers {
		if len(leftover.Keys) == 0 {
			if !usersOwn(s, leftover, map[string]bool{}) {
				leftovers = append(leftovers, leftover)
			}
			continue
		}
		if s.RanHooks && leftover.OnlyByKubectl() {
			continue // Another cluster's claim can name this one's address, as a list of free ones does.
		}
		before, _ := prepared(s, leftover)
		if added := before.KeysAddedIn(leftover.Keys); len(added) > 0 {
			leftover.Keys = added
			leftovers = append(leftovers, leftover)
		}
	}
	return leftovers
}

// prepared returns what an object held before any cluster was made.
// It goes by name, since a move gives it a new UID.
func prepared(s *timeline.State, leftover timeline.Leftover) (before timeline.Leftover, found bool) {
	if leftover.ByControllers {
		return timeline.Leftover{}, false // They made it while the hooks ran, and it had to go with the namespace.
	}
	for _, candidate := range s.Prepared {
		if candidate.Group == leftover.Group && describeLeftover(candidate) == describeLeftover(leftover) {
			return candidate, true
		}
	}
	return timeline.Leftover{}, false
}

// usersOwn holds for an object of the template that no cluster took over, such as a
// ClusterClass, and for what such objects own. Deleting a Cluster is not meant to remove them.
func usersOwn(s *timeline.State, leftover timeline.Leftover, visiting map[string]bool) bool {
	if leftover.Deleting || visiting[leftover.UID] {
		return false
	}
	if _, found := prepared(s, leftover); found {
		return true
	}
	if len(leftover.Owners) == 0 && s.RanCommand && leftover.OnlyByKubectl() {
		return true
	}
	if len(leftover.Owners) == 0 {
		return s.Applied(leftover.UID) && !partOfCluster(s, leftover.UID)
	}
	visiting[leftover.UID] = true
	defer delete(visiting, leftover.UID)
	return slices.ContainsFunc(s.Leftovers, func(owner timeline.Leftover) bool {
		return slices.Contains(leftover.Owners, owner.UID) && usersOwn(s, owner, visiting)
	})
}

func partOfCluster(s *timeline.State, uid string) bool {
	// A Cluster that went before core took it on has deleted nothing, and was not meant to.
	if !clusterIs(s, chaos.Reconciled) {
		return false
	}
	parts := inRoles(s, chaos.InfraCluster, chaos.ControlPlane, chaos.MachineDeployment, chaos.Machine)
	return slices.Contains(parts, s.ByUID(uid))
}

func diagnoseLeak(request *diagnose.Request, e evidence, v Violation) {
	if v.Reason == reasonResourceLeft {
		request.LeftInCloud(v.Object)
	} else {
		for _, leftover := range e.state.Leftovers {
			if describeLeftover(leftover) == v.Object {
				request.Left(leftover)
			}
		}
	}
	diagnoseAsStated(request, e, v)
}
