// Package explain is `capsize explain`: it diagnoses a cluster, a saved run or a dump.
package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Request is about one object or, with no name, about every cluster and all that is terminating.
type Request struct {
	// Saved is a run's folder or timeline, and Dump a folder or a file of objects. Either stands for a cluster.
	Saved, Dump           string
	Namespace, Kind, Name string
	// Workload allows a look into the workload clusters.
	Workload bool
	// StuckAfter, if set, is how long any wait may last.
	StuckAfter    *time.Duration
	allNamespaces bool
}

// An Answer has a note where there is no tree, or where the trees may not be all.
type Answer struct {
	diagnosis.Diagnosis
	Note string `json:"note,omitempty"`
	// Healthy names the Clusters that a survey of all found well. They have no trees.
	Healthy []string `json:"healthy,omitempty"`
	// Incomplete describes each saved record that is cut short or missing.
	Incomplete []string `json:"incomplete,omitempty"`
}

var shortNames = map[string]string{
	"ns":   "namespace",
	"cl":   "cluster",
	"ma":   "machine",
	"md":   "machinedeployment",
	"ms":   "machineset",
	"mp":   "machinepool",
	"kcp":  "kubeadmcontrolplane",
	"mhc":  "machinehealthcheck",
	"mhcs": "machinehealthcheck",
	"cc":   "clusterclass",
}

// matchesKind holds for the ways in which kubectl would let a user write an object's kind.
func (r Request) matchesKind(kind, resource, group string) bool {
	wantName, wantGroup, _ := strings.Cut(strings.ToLower(r.Kind), ".")
	wantName = cmp.Or(shortNames[wantName], wantName)
	// Other projects have a Cluster and a Machine too.
	if wantGroup == "" && slices.Contains([]string{"Cluster", "Machine", "MachineSet"}, kind) {
		wantGroup = kube.CoreGroup
	}
	if wantGroup != "" && wantGroup != group {
		return false
	}
	singular := strings.ToLower(kind)
	plural, _, _ := strings.Cut(resource, ".")
	return wantName == singular || wantName == plural || wantName == singular+"s"
}

// subjects returns the UIDs of what the request is about.
func (r Request) subjects(snapshot *timeline.Snapshot) []string {
	if r.Name == "" {
		return diagnose.Everything(snapshot)
	}
	var uids []string
	for _, o := range snapshot.Objects {
		if o.Gone || o.Name != r.Name {
			continue
		}
		inScope := r.Namespace == "" || o.Namespace == "" || o.Namespace == r.Namespace
		if inScope && r.matchesKind(o.Kind, o.Resource, o.Group) {
			uids = append(uids, o.UID)
		}
	}
	return uids
}

func (r Request) answer(d diagnosis.Diagnosis, where string) Answer {
	if r.Name == "" {
		return summarize(d, where)
	}
	if len(d.Trees) > 0 {
		return Answer{Diagnosis: d}
	}
	note := fmt.Sprintf("There is no %s/%s %s: it has gone, or the name is wrong.", r.Kind, r.Name, where)
	return Answer{Diagnosis: d, Note: note}
}

// summarize puts what is stuck first, and only counts what is healthy.
func summarize(d diagnosis.Diagnosis, where string) Answer {
	answer := Answer{Diagnosis: d}
	answer.Trees = []*diagnosis.Node{}
	states := []diagnosis.State{"", diagnosis.Stuck, diagnosis.Unknown, diagnosis.InProgress, diagnosis.Healthy}
	var counts []string
	for _, state := range states {
		count := 0
		for _, tree := range d.Trees {
			if tree.State != state {
				continue
			}
			count++
			if state == diagnosis.Healthy {
				answer.Healthy = append(answer.Healthy, tree.Object)
			} else {
				answer.Trees = append(answer.Trees, tree)
			}
		}
		if count > 0 && state != "" {
			counts = append(counts, fmt.Sprint(count, " ", state))
		}
	}
	isInDoubt := func(tree *diagnosis.Node) bool { return tree.State != diagnosis.InProgress }
	switch isWell := !slices.ContainsFunc(answer.Trees, isInDoubt); {
	case isWell && len(counts) == 0:
		answer.Note = "Nothing is stuck " + where + "."
	case isWell:
		answer.Note = "Nothing is stuck " + where + ": " + strings.Join(counts, ", ") + "."
	case len(counts) > 0:
		answer.Note = "Found " + where + ": " + strings.Join(counts, ", ") + "."
	}
	return answer
}
