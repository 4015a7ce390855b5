package timeline

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// An Event has a time since the start and one other field.
type Event struct {
	At        time.Duration `json:"at"`
	Object    *Object       `json:"object,omitempty"`
	Action    *Action       `json:"action,omitempty"`
	Window    *Window       `json:"window,omitempty"`
	Probe     *Probe        `json:"probe,omitempty"`
	Inventory *Inventory    `json:"inventory,omitempty"`
	Scan      *Scan         `json:"sweep,omitempty"`
	Load      *Load         `json:"load,omitempty"`
	Snapshot  *Snapshot     `json:"scene,omitempty"`
	Problem   *Problem      `json:"problem,omitempty"`
	Write     *Write        `json:"write,omitempty"`
	Step      *Step         `json:"step,omitempty"`
	Change    *Change       `json:"change,omitempty"`
	Nodes     *Nodes        `json:"nodes,omitempty"`
	Watch     *Watch        `json:"watch,omitempty"`
	Crash     *Crash        `json:"crash,omitempty"`
	Value     *Value        `json:"value,omitempty"`
	Census    *Census       `json:"census,omitempty"`
	// Synced says that the watches have delivered all that existed when they began.
	Synced bool `json:"synced,omitempty"`
	// Unseen names something that cannot be observed on this cluster. The result repeats it.
	Unseen string `json:"unseen,omitempty"`
	// Call is the method of a call to the cloud.
	Call string `json:"call,omitempty"`
	// Withheld is a kind whose news another scenario's stale watch has kept from a manager.
	Withheld string `json:"withheld,omitempty"`
	// End closes the record. Clean-up comes after it and is not judged.
	End bool `json:"end,omitempty"`
}

// redact hides credentials in the fields that hold others' words.
func (e Event) redact(hide func(string) string) {
	switch {
	case e.Object != nil:
		e.Object.redact(hide)
	case e.Probe != nil:
		e.Probe.Error = hide(e.Probe.Error)
	case e.Inventory != nil:
		e.Inventory.Error = hide(e.Inventory.Error)
	case e.Snapshot != nil:
		e.Snapshot.Redact(hide)
	case e.Problem != nil:
		e.Problem.Message = hide(e.Problem.Message)
	case e.Watch != nil:
		e.Watch.Error = hide(e.Watch.Error)
	case e.Crash != nil:
		e.Crash.Summary = hide(e.Crash.Summary)
		e.Crash.Log = hide(e.Crash.Log)
	case e.Value != nil:
		e.Value.Error = hide(e.Value.Error)
		e.Value.Unseen = hide(e.Value.Unseen)
		e.Value.Saw = hide(e.Value.Saw)
	case e.Census != nil:
		e.Census.Error = hide(e.Census.Error)
	case e.Action != nil:
		e.Action.Subject = hide(e.Action.Subject)
		e.Action.Error = hide(e.Action.Error)
		for name, value := range e.Action.With {
			e.Action.With[name] = hide(value)
		}
	}
}

// A Probe is the outcome of an authenticated request to a cluster's endpoint.
type Probe struct {
	Cluster string `json:"cluster"`
	Address string `json:"address"`
	// Error is empty if the endpoint answered.
	Error string `json:"error,omitempty"`
	// TimedOut means that there was no answer of any kind, which is also how a starved machine looks.
	TimedOut bool          `json:"timedOut,omitempty"`
	Began    time.Duration `json:"began,omitempty"`
}

// Nodes is one listing of a workload cluster's Nodes.
type Nodes struct {
	Cluster string   `json:"cluster"`
	Names   []string `json:"names,omitempty"`
}

// A Watch says that the watch on some objects has broken or, with no error, that it works again.
type Watch struct {
	Of    string `json:"of"`
	Error string `json:"error,omitempty"`
}

// InventoryWatch is what a Watch is of while a listing that failed is tried again.
const InventoryWatch = "the inventory"

// An Inventory is one listing of the real resources of the run's clusters and its bystander.
type Inventory struct {
	Resources []chaos.Resource `json:"resources"`
	Error     string           `json:"error,omitempty"`
	Began     time.Duration    `json:"began,omitempty"`
}

// A Scan is one leak scan: a search of the whole management cluster for leftovers of the run.
type Scan struct {
	Leftovers []Leftover `json:"traces"`
	// Prepared marks what the user set up in a new namespace. None of it is a cluster's to remove.
	Prepared bool `json:"prepared,omitempty"`
	// Bystander marks a search for what the bystander holds outside its namespace.
	Bystander bool `json:"bystander,omitempty"`
}

// A Leftover is an object of the run or, with Keys, entries in someone else's object.
type Leftover struct {
	Group     string   `json:"group,omitempty"`
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace,omitempty"`
	Name      string   `json:"name"`
	UID       string   `json:"uid"`
	Owners    []string `json:"owners,omitempty"`
	Deleting  bool     `json:"deleting,omitempty"`
	Keys      []string `json:"keys,omitempty"`
	// Platform means that a namespace which never held a cluster has the like of it.
	Platform bool `json:"platform,omitempty"`
	// By names the field managers that wrote it.
	By []string `json:"by,omitempty"`
	// ByControllers means that only controllers wrote it. It is set once the namespace has gone.
	ByControllers bool `json:"byControllers,omitempty"`
}

// WrittenOnlyBy reports whether someone besides Kubernetes has written it, and each of them passes a test.
func (l Leftover) WrittenOnlyBy(test func(manager string) bool) bool {
	writers := slices.DeleteFunc(slices.Clone(l.By), kube.IsKubernetes)
	return len(writers) > 0 && !slices.ContainsFunc(writers, func(manager string) bool { return !test(manager) })
}

// OnlyByKubectl holds for what a user's command has written, and no controller.
func (l Leftover) OnlyByKubectl() bool {
	return l.WrittenOnlyBy(func(manager string) bool { return strings.HasPrefix(manager, "kubectl") })
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// WithoutIndexes turns a leftover's key such as "users[2].name" into "users[].name". Keys are compared in
// that form, since an item's place in a list moves as others come and go.
func WithoutIndexes(key string) string { return listIndex.ReplaceAllString(key, "[]") }

// A Load says how hard the machine was pressed since the last sample.
type Load struct {
	// Lag is how much later than due the API server's answer to a read arrived.
	Lag time.Duration `json:"lag"`
	// Pressure is the share of the time in which some task waited for a CPU.
	Pressure float64 `json:"pressure"`
	// Runnable is the number of runnable threads for each core.
	Runnable float64 `json:"runnable"`
}

// A Problem is a reason why the run cannot pass.
type Problem struct {
	Message string `json:"message"`
	// Fatal means that the record cannot be trusted to show a failure either.
	Fatal bool `json:"fatal,omitempty"`
	// Unreached means that a deferred fault was never triggered.
	Unreached bool `json:"unreached,omitempty"`
}

// KeysAddedIn returns those of some later keys that the leftover did not have. An item may move within its list.
func (l Leftover) KeysAddedIn(keys []string) []string {
	had := map[string]int{}
	for _, key := range l.Keys {
		had[WithoutIndexes(key)]++
	}
	var added []string
	for _, key := range keys {
		had[WithoutIndexes(key)]--
		if had[WithoutIndexes(key)] < 0 {
			added = append(added, key)
		}
	}
	return added
}
