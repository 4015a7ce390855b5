package check_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

const (
	grace   = 3 * time.Second
	refused = "connection refused"
)

// A run is a timeline at the current revision, whose windows are opened and closed as the runner does it.
type run struct {
	*timelinetest.Builder
	// resources and outage are what the next look finds.
	resources []chaos.Resource
	outage    string
	injected  int
}

func vmOf(machine string) chaos.Resource {
	return chaos.Resource{Kind: "VM", ID: "vm-" + machine, Cluster: "c", Machine: machine}
}

func newRun() *run {
	r := &run{Builder: timelinetest.Ready(), resources: []chaos.Resource{vmOf("cp"), vmOf("worker")}}
	r.Revision = timeline.Revision
	r.Grace = grace
	r.Put(timeline.Object{
		Ref:      timelinetest.Core("MachineDeployment", "md"),
		Machines: 2,
		Owners:   []timeline.Ref{timelinetest.Core("Cluster", "c")},
	})
	r.Add(timeline.Event{Synced: true})
	r.look()
	r.Act(timeline.Saw, "Cluster ready")
	return r
}

func (r *run) state() *timeline.State { return r.Replay(r.Now, nil) }

func (r *run) probe() {
	r.Add(timeline.Event{Probe: &timeline.Probe{
		Cluster: "c",
		Address: timelinetest.Address,
		Error:   r.outage,
		Began:   r.Now,
	}})
}

func (r *run) list() {
	r.HasInventory = true
	r.Add(timeline.Event{Inventory: &timeline.Inventory{Resources: slices.Clone(r.resources), Began: r.Now}})
}

func (r *run) look() {
	r.list()
	r.probe()
}

// after lets time pass, and then looks.
func (r *run) after(d time.Duration) {
	r.Now += d
	r.look()
}

func (r *run) step(do func()) {
	r.Steps = append(r.Steps, "a step")
	r.Add(timeline.Event{Step: &timeline.Step{Number: len(r.Steps)}})
	do()
	r.Add(timeline.Event{Step: &timeline.Step{Number: len(r.Steps), Done: true}})
}

func (r *run) act(a timeline.Action) { r.Add(timeline.Event{Action: &a}) }

// arm records an injection that has no proof yet.
func (r *run) arm(a timeline.Action) timeline.Action {
	r.injected++
	a.Verb = timeline.Injected
	a.Injection = r.injected
	a.Effect = faults.NewCatalog(nil).Definitions[a.Subject].Effect
	r.step(func() { r.act(a) })
	return a
}

func (r *run) prove(in timeline.Action) {
	r.act(timeline.Action{
		Verb:        timeline.Proved,
		Subject:     in.Subject,
		Injection:   in.Injection,
		StartsBound: in.Subject == faults.DestroyEndpoint,
	})
}

func (r *run) inject(fault, target string) timeline.Action {
	a := timeline.Action{Subject: fault}
	if target != "" {
		a.With = map[string]string{"target": target}
	}
	in := r.arm(a)
	r.prove(in)
	return in
}

func (r *run) lift(in timeline.Action) {
	r.step(func() {
		r.act(timeline.Action{Verb: timeline.Lifting, Subject: in.Subject, Injection: in.Injection})
		r.act(timeline.Action{Verb: timeline.Lifted, Subject: in.Subject, Injection: in.Injection})
	})
}

func (r *run) removeVM(machine string) {
	r.resources = slices.DeleteFunc(r.resources, func(resource chaos.Resource) bool {
		return resource.Machine == machine
	})
}

func (r *run) destroyMachine(name string) {
	in := r.arm(timeline.Action{Subject: faults.DestroyMachine, UIDs: []string{name}})
	r.removeVM(name)
	r.list()
	r.prove(in)
}

func (r *run) destroyEndpoint() {
	in := r.arm(timeline.Action{Subject: faults.DestroyEndpoint})
	r.outage = refused
	r.probe()
	r.prove(in)
}

func (r *run) delete(role chaos.Role, names ...string) {
	r.step(func() {
		r.act(timeline.Action{Verb: timeline.Deleted, Subject: string(role), UIDs: names})
		r.Deleting(names...)
	})
}

func (r *run) hold(d time.Duration) {
	r.step(func() {
		r.after(d)
		r.Act(timeline.Waited, "wait-hold")
	})
}

// removeWorker and addWorker are what the controllers do.
func (r *run) removeWorker(name string) {
	r.removeVM(name)
	r.Gone(name+"-vm", name)
}

func (r *run) addWorker(name string) {
	r.resources = append(r.resources, vmOf(name))
	r.Machine(name, false)
}

func (r *run) replaceWorker() {
	r.removeWorker("worker")
	r.addWorker("second")
	r.look()
}

// expect takes an expect step around what happens meanwhile.
func (r *run) expect(step chaos.Step, meanwhile func()) {
	r.step(func() {
		w, err := check.Open(r.state(), step, timelinetest.Bound, r.Now)
		if err != nil {
			r.Add(timeline.Event{Problem: &timeline.Problem{Message: err.Error()}})
			return
		}
		r.keep(w, meanwhile)
	})
}

func (r *run) recovers(of chaos.Role, meanwhile func()) {
	r.expect(chaos.Step{Expect: chaos.Recovers, Of: of}, meanwhile)
}

// keep closes a window at the first moment at which it is satisfied, or else at its deadline.
func (r *run) keep(w timeline.Window, meanwhile func()) {
	opened := r.Events[len(r.Events)-1].At
	meanwhile()
	for {
		r.Replay(w.Deadline(), func(e timeline.Event, s *timeline.State) {
			if w.Closed == 0 && e.At >= opened && check.Over(s, w) {
				w.Closed = e.At
			}
		})
		if w.Closed > 0 {
			break
		}
		r.Now = max(r.Now, w.Deadline())
		if check.Satisfied(r.Replay(w.Deadline(), nil), w) || check.Extend(&r.Timeline, &w) == "" {
			break
		}
	}
	r.Add(timeline.Event{Window: &w})
}

// allGone removes what is left of the cluster, in good order.
func (r *run) allGone() {
	var names []string
	for _, o := range timeline.Present(r.state().Objects) {
		if o.Namespace == timelinetest.Namespace && o.Name != "infra" && o.Name != "c" {
			names = append(names, o.Name)
		}
	}
	r.resources = slices.DeleteFunc(r.resources, func(resource chaos.Resource) bool { return resource.Machine != "" })
	r.Gone(append(names, "infra", "c")...)
}

// deleteCluster is the start of the teardown that follows the last step.
func (r *run) deleteCluster(meanwhile func()) {
	r.act(timeline.Action{Verb: timeline.Deleted, Subject: string(chaos.Cluster), UIDs: []string{"c"}})
	r.Deleting("c")
	r.keep(check.Teardown(r.state(), timelinetest.Bound), meanwhile)
}

func (r *run) search() {
	r.list()
	r.Scan()
}

func (r *run) tearDown() {
	r.deleteCluster(r.allGone)
	r.search()
}

func nothing() {}

// A trial is a run, and the verdict and the violations that it must get.
type trial struct {
	play func(*run)
	want string
	// says is part of the reason, or of a note.
	says string
}

func judgeAll(t *testing.T, trials map[string]trial) {
	t.Helper()
	for name, trial := range trials {
		t.Run(name, func(t *testing.T) {
			r := newRun()
			trial.play(r)
			trial.expectOf(t, check.Judge(r.End()))
		})
	}
}

func (trial trial) expectOf(t *testing.T, j check.Judgement) {
	t.Helper()
	got := j.Verdict
	if j.Verdict == check.Fail {
		for _, v := range j.Violations {
			got += fmt.Sprintf(", %s %s", v.Kind, v.Reason)
		}
	}
	said := j.Reason + "\n" + strings.Join(j.Notes, "\n")
	if got != trial.want || !strings.Contains(said, trial.says) {
		t.Errorf("got %s, want %s with %q:\n%s", got, trial.want, trial.says, said)
	}
}
