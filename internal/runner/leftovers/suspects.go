package leftovers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A suspect is an addition to the management cluster or, if resource is set, to a cloud.
type suspect struct {
	addition leakscan.Addition
	resource *chaos.Resource
	// run is the index of the run whose marks it bears, or -1.
	run int
}

func (item suspect) anonymous() bool { return item.run < 0 }

// sort is the same for things that are alike.
func (item suspect) sort() string {
	if item.resource != nil {
		return timeline.CountInventory + item.resource.Kind
	}
	return item.addition.Sort()
}

func (item suspect) judge(allowances []policy.Allowance) (violations []check.Violation, notes []string) {
	if item.resource != nil {
		return check.Leftovers(nil, []chaos.Resource{*item.resource}, allowances)
	}
	return check.Leftovers([]timeline.Leftover{item.addition.Leftover}, nil, allowances)
}

func (item suspect) String() string {
	if item.resource != nil {
		return fmt.Sprintf("%s %s in the inventory", item.resource.Kind, item.resource.ID)
	}
	a := item.addition
	return strings.TrimSpace(kube.Describe(a.Kind, a.Namespace, a.Name) + " " + strings.Join(a.Keys, ", "))
}

// excused returns the marks of what may stay: live clusters, whoever's they are, and runs that are accounted for or still going.
func (s Search) excused(now Look) []leakscan.Marks {
	before := s.Baseline.Objects.Words()
	all := []leakscan.Marks{now.Objects.LiveMarks().Exclusive(before, nil)}
	for _, run := range s.Runs {
		if run.Excused {
			all = append(all, run.Marks.Exclusive(before, nil))
		}
	}
	// Each of Capsize's namespaces ends in the token of its run.
	for _, name := range ownNamespaces(now) {
		all = append(all, leakscan.Marks{Token: name[strings.LastIndex(name, "-")+1:]})
	}
	return all
}

// suspects returns what is new and neither excused nor allowed.
func (s Search) suspects(now Look, excused []leakscan.Marks) (suspects []suspect, notes []string) {
	var strangers []string
	controllers := now.Objects.Controllers()
	joined := s.strangerJoined(now)
	for _, item := range append(s.newObjects(now, excused), s.newResources(now, excused)...) {
		violations, allowed := item.judge(s.Allowances)
		notes = append(notes, allowed...)
		switch {
		case len(violations) == 0:
		case s.Shared && (!item.byProvider(controllers) || joined && item.anonymous()):
			strangers = append(strangers, item.String())
		default:
			suspects = append(suspects, item)
		}
	}
	if len(strangers) > 0 {
		const most = 10
		notes = append(notes, fmt.Sprintf("%d new things are not judged, since they could be anyone's: %s", len(strangers), strings.Join(strangers[:min(most, len(strangers))], "; ")))
	}
	return suspects, notes
}

// strangerJoined holds if someone else has made a Cluster since the baseline. It may be of any shape, and hold anything.
func (s Search) strangerJoined(now Look) bool {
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

func ownNamespaces(now Look) (names []string) {
	for _, o := range now.Objects {
		if o.GetKind() == "Namespace" && o.GetLabels()[kube.OwnedLabel] != "" {
			names = append(names, o.GetName())
		}
	}
	return names
}

// byProvider goes by who wrote an object. An inventory does not say who made a resource, so there only a mark can.
func (item suspect) byProvider(controllers map[string]bool) bool {
	a := item.addition
	if len(a.By) == 0 {
		return !item.anonymous()
	}
	someoneElse := slices.ContainsFunc(a.By, func(manager string) bool { return !controllers[manager] && !kube.IsKubernetes(manager) })
	// Controllers adopt and report on what people make, such as a ClusterClass. A provider's shared object is another matter.
	sharedObject := len(a.Keys) > 0 && !strings.HasSuffix(a.Group, kube.CoreGroup)
	if someoneElse && !sharedObject && item.anonymous() {
		return false
	}
	return slices.ContainsFunc(a.By, func(manager string) bool { return controllers[manager] })
}

func (s Search) newObjects(now Look, excused []leakscan.Marks) (suspects []suspect) {
	additions := now.Objects.Since(s.Baseline.Objects, excused)
	if len(additions) == 0 {
		return nil
	}
	before := s.Baseline.Objects.Words()
	added := now.Objects.Holding(additions)
	var marks []leakscan.Marks
	for _, run := range s.Runs {
		marks = append(marks, run.Marks.Exclusive(before, nil))
	}
	for _, a := range additions {
		run := slices.IndexFunc(marks, func(m leakscan.Marks) bool { return added.Bears(a, m) })
		suspects = append(suspects, suspect{addition: a, run: run})
	}
	return suspects
}

func (s Search) newResources(now Look, excused []leakscan.Marks) (suspects []suspect) {
	if s.Baseline.Blind != nil {
		return nil // With no baseline, old resources cannot be told from new.
	}
	isExcused := leakscan.Matcher(excused...)
	for _, r := range check.Without(now.Resources, s.Baseline.Resources) {
		names := strings.Join([]string{r.Cluster, r.Name, r.ID, r.Machine}, " ")
		if isExcused(names) {
			continue
		}
		run := slices.IndexFunc(s.Runs, func(run Run) bool { return run.Marks.Token != "" && strings.Contains(names, run.Marks.Token) })
		suspects = append(suspects, suspect{resource: &r, run: run})
	}
	return suspects
}

// remaining returns the suspects that a later look still has.
func (s Search) remaining(suspects []suspect, now Look, excused []leakscan.Marks) (left []suspect) {
	var additions []leakscan.Addition
	runs := map[string]int{}
	listed := map[string]bool{}
	for _, r := range now.Resources {
		listed[r.Kind+" "+r.ID] = true
	}
	for _, item := range suspects {
		if item.resource == nil {
			additions, runs[item.addition.UID] = append(additions, item.addition), item.run
		} else if listed[item.resource.Kind+" "+item.resource.ID] {
			left = append(left, item)
		}
	}
	for _, a := range now.Objects.Still(additions, s.Baseline.Objects, excused) {
		left = append(left, suspect{addition: a, run: runs[a.UID]})
	}
	return left
}
