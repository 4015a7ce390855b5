package leftovers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// excused returns the marks of what may stay: live clusters, whoever's they are, and runs that are
// accounted for or still going.
func (s Search) excused(now Listing) []leakscan.Marks {
	all := []leakscan.Marks{now.Objects.LiveMarks().Exclusive(s.before, nil)}
	for _, run := range s.Runs {
		if run.Excused {
			all = append(all, run.Marks.Exclusive(s.before, nil))
		}
	}
	// Each of Capsize's namespaces ends in the token of its run.
	for _, name := range ownNamespaces(now) {
		token := name[strings.LastIndex(name, "-")+1:]
		all = append(all, leakscan.Marks{Token: token})
	}
	return all
}

// withMoved adds the marks of runs whose objects may stay, though their resources in the cloud may not.
func (s Search) withMoved(excused []leakscan.Marks) []leakscan.Marks {
	all := slices.Clone(excused)
	for _, run := range s.Runs {
		if run.Moved {
			all = append(all, run.Marks.Exclusive(s.before, nil))
		}
	}
	return all
}

// suspects returns what is new and neither excused nor allowed.
func (s Search) suspects(now Listing, excused []leakscan.Marks) (suspects []suspect, notes []string) {
	controllers := now.Objects.Controllers()
	strangerJoined := s.strangerJoined(now)
	var anyones []string
	for _, item := range slices.Concat(s.newObjects(now, s.withMoved(excused)), s.newResources(now, excused)) {
		violations, allowed := item.judge(s.Allowances)
		notes = append(notes, allowed...)
		if len(violations) == 0 {
			continue
		}
		mayBeStrangers := strangerJoined && item.unmarked()
		couldBeAnyones := mayBeStrangers || !item.byProvider(controllers)
		if s.Shared && couldBeAnyones {
			anyones = append(anyones, item.String())
			continue
		}
		suspects = append(suspects, item)
	}
	if len(anyones) > 0 {
		notes = append(notes, noteOnAnyones(anyones))
	}
	return suspects, notes
}

func noteOnAnyones(names []string) string {
	const mostListed = 10
	listed := strings.Join(names[:min(mostListed, len(names))], "; ")
	return fmt.Sprintf("%d new things are not judged, since they could be anyone's: %s", len(names), listed)
}

// strangerJoined holds if someone else has made a Cluster since the baseline.
// It may be of any shape, and hold anything.
func (s Search) strangerJoined(now Listing) bool {
	known := map[string]bool{}
	for _, cluster := range s.Baseline.Objects.Clusters() {
		known[kube.Name(cluster)] = true
	}
	ours := ownNamespaces(now)
	for _, cluster := range now.Objects.Clusters() {
		if !known[kube.Name(cluster)] && !slices.Contains(ours, cluster.GetNamespace()) {
			return true
		}
	}
	return false
}

func ownNamespaces(now Listing) []string {
	var names []string
	for _, o := range now.Objects {
		if o.GetKind() == "Namespace" && o.GetLabels()[kube.OwnedLabel] != "" {
			names = append(names, o.GetName())
		}
	}
	return names
}

func (s Search) newObjects(now Listing, excused []leakscan.Marks) []suspect {
	additions := slices.DeleteFunc(now.Objects.Since(s.Baseline.Objects, excused), s.madeByHooks)
	if len(additions) == 0 {
		return nil
	}
	var marks []leakscan.Marks
	for _, run := range s.Runs {
		marks = append(marks, run.Marks.Exclusive(s.before, nil))
	}
	added := now.Objects.ObjectsOf(additions)
	var suspects []suspect
	for _, a := range additions {
		suspects = append(suspects, suspect{addition: a, run: runOfAddition(a, added, marks)})
	}
	return suspects
}

// madeByHooks holds for an object that a run's hooks made, and for as many entries as the hooks of all runs did.
// What has no run's marks is known for a hook's only if kubectl alone wrote it.
func (s Search) madeByHooks(a leakscan.Addition) bool {
	if s.HasHooks && a.OnlyByKubectl() {
		return true
	}
	var keys []string
	for _, run := range s.Runs {
		for _, prepared := range run.Prepared {
			if prepared.UID != a.UID {
				continue
			}
			if len(prepared.Keys) == 0 {
				return true
			}
			keys = append(keys, prepared.Keys...)
		}
	}
	return len(a.Keys) > 0 && a.Count <= len(keys) && len(timeline.Leftover{Keys: keys}.KeysAddedIn(a.Keys)) == 0
}

func runOfAddition(a leakscan.Addition, objects leakscan.Snapshot, marksByRun []leakscan.Marks) int {
	for i, marks := range marksByRun {
		if objects.HasMarks(a, marks) {
			return i
		}
	}
	return noRun
}

func (s Search) newResources(now Listing, excused []leakscan.Marks) []suspect {
	if s.Baseline.Blind != nil {
		return nil // With no baseline, old resources cannot be told from new.
	}
	isExcused := leakscan.Matcher(excused...)
	var suspects []suspect
	for _, r := range check.Without(now.Resources, s.Baseline.Resources) {
		names := strings.Join([]string{r.Cluster, r.Name, r.ID, r.Machine}, " ")
		if !isExcused(names) {
			suspects = append(suspects, suspect{resource: &r, run: s.runNamedIn(names)})
		}
	}
	return suspects
}

func (s Search) runNamedIn(text string) int {
	for i, run := range s.Runs {
		token := run.Marks.Token
		if token != "" && strings.Contains(text, token) {
			return i
		}
	}
	return noRun
}

// remaining returns the suspects that a later look still has.
func (s Search) remaining(suspects []suspect, now Listing, excused []leakscan.Marks) []suspect {
	listed := map[string]bool{}
	for _, r := range now.Resources {
		listed[resourceKey(r)] = true
	}
	var left []suspect
	var additions []leakscan.Addition
	runByUID := map[string]int{}
	for _, item := range suspects {
		if item.resource == nil {
			additions = append(additions, item.addition)
			runByUID[item.addition.UID] = item.run
		} else if listed[resourceKey(*item.resource)] {
			left = append(left, item)
		}
	}
	for _, a := range now.Objects.Remaining(additions, s.Baseline.Objects, excused) {
		left = append(left, suspect{addition: a, run: runByUID[a.UID]})
	}
	return left
}

func resourceKey(r chaos.Resource) string { return r.Kind + " " + r.ID }
