// Package explain is `capsize explain`: it diagnoses a cluster or a saved run.
package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Request is about one object or, with no name, about all that is terminating.
type Request struct {
	// Saved is a run's folder or timeline, in place of a cluster.
	Saved                 string
	Namespace, Kind, Name string
	allNamespaces         bool
}

// An Answer has a note where there is no tree, or where the trees may not be all.
type Answer struct {
	diagnosis.Diagnosis
	Note string `json:"note,omitempty"`
	// Incomplete describes each saved record that is cut short or missing.
	Incomplete []string `json:"incomplete,omitempty"`
}

// Parse reads KIND/NAME, KIND NAME, or a saved run with or without KIND/NAME.
func Parse(args []string, allNamespaces bool) (Request, error) {
	r := Request{allNamespaces: allNamespaces}
	if len(args) > 0 && isSavedRun(args[0]) {
		r.Saved = args[0]
		args = args[1:]
	}
	needsTarget := !allNamespaces && r.Saved == ""
	if len(args) == 0 && !needsTarget {
		return r, nil
	}
	target := strings.Join(args, "/")
	r.Kind, r.Name, _ = strings.Cut(target, "/")
	if r.Kind == "" || r.Name == "" || strings.Contains(r.Name, "/") {
		return r, fmt.Errorf(
			"%q is neither KIND/NAME, such as cluster/prod, nor a saved run; -A explains all that is terminating",
			target)
	}
	return r, nil
}

// isSavedRun tells a run from a kind that happens to be the name of a folder here.
func isSavedRun(path string) bool {
	paths, err := timeline.Find(path)
	return err == nil && len(paths) > 0
}

var shortNames = map[string]string{
	"ns":  "namespace",
	"cl":  "cluster",
	"ma":  "machine",
	"md":  "machinedeployment",
	"ms":  "machineset",
	"mp":  "machinepool",
	"kcp": "kubeadmcontrolplane",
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
		return diagnose.Terminating(snapshot)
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
	if len(d.Trees) > 0 {
		return Answer{Diagnosis: d}
	}
	if r.Name == "" {
		return Answer{Diagnosis: d, Note: "Nothing is stuck " + where + "."}
	}
	note := fmt.Sprintf("There is no %s/%s %s: it has gone, or the name is wrong.", r.Kind, r.Name, where)
	return Answer{Diagnosis: d, Note: note}
}
