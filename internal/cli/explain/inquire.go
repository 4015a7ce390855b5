// Package explain puts a user's question to a cluster or to a saved run.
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
	// all looks in every namespace.
	all bool
}

// An Answer has a note where there is no tree, or where the trees may not be all.
type Answer struct {
	diagnosis.Diagnosis
	Note string `json:"note,omitempty"`
	// Incomplete describes each saved record that is cut short or missing.
	Incomplete []string `json:"incomplete,omitempty"`
}

// Parse reads KIND/NAME, KIND NAME, or a saved run with or without KIND/NAME.
func Parse(args []string, all bool) (Request, error) {
	q := Request{all: all}
	if len(args) > 0 && saved(args[0]) {
		q.Saved, args = args[0], args[1:]
	}
	if len(args) == 0 && (all || q.Saved != "") {
		return q, nil
	}
	target := strings.Join(args, "/")
	if q.Kind, q.Name, _ = strings.Cut(target, "/"); q.Kind == "" || q.Name == "" || strings.Contains(q.Name, "/") {
		return q, fmt.Errorf("%q is neither KIND/NAME, such as cluster/prod, nor a saved run; -A explains all that is terminating", target)
	}
	return q, nil
}

// saved tells a run from a kind that happens to be the name of a folder here.
func saved(path string) bool {
	paths, err := timeline.Find(path)
	return err == nil && len(paths) > 0
}

// names holds for the ways in which kubectl would let a user write an object's kind.
func (q Request) names(kind, resource, group string) bool {
	plural, _, _ := strings.Cut(resource, ".")
	word, qualifier, _ := strings.Cut(strings.ToLower(q.Kind), ".")
	word = cmp.Or(map[string]string{"ns": "namespace", "cl": "cluster", "ma": "machine", "md": "machinedeployment", "ms": "machineset", "mp": "machinepool", "kcp": "kubeadmcontrolplane"}[word], word)
	// Other projects have a Cluster and a Machine too.
	if qualifier == "" && slices.Contains([]string{"Cluster", "Machine", "MachineSet"}, kind) {
		qualifier = kube.CoreGroup
	}
	return (word == strings.ToLower(kind) || word == plural || word == strings.ToLower(kind)+"s") && (qualifier == "" || qualifier == group)
}

// subjects returns the UIDs of what the question is about.
func (q Request) subjects(scene *timeline.Scene) (uids []string) {
	if q.Name == "" {
		return diagnose.Terminating(scene)
	}
	for _, o := range scene.Objects {
		if !o.Gone && o.Name == q.Name && q.names(o.Kind, o.Resource, o.Group) && (q.Namespace == "" || o.Namespace == "" || o.Namespace == q.Namespace) {
			uids = append(uids, o.UID)
		}
	}
	return uids
}

func (q Request) answer(d diagnosis.Diagnosis, where string) Answer {
	a := Answer{Diagnosis: d}
	switch {
	case len(d.Trees) > 0:
	case q.Name == "":
		a.Note = "Nothing is stuck " + where + "."
	default:
		a.Note = fmt.Sprintf("There is no %s/%s %s: it has gone, or the name is wrong.", q.Kind, q.Name, where)
	}
	return a
}
