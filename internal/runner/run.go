package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Job is one run of one scenario.
type Job struct {
	Scenario chaos.Scenario
	Provider *Provider
	// Token is unique to the job and part of all its names, so that leftovers can be traced to it.
	Token        string
	Namespace    string
	ClusterNames []string
	// Bystander is empty if there is none.
	Bystander string
	// Workload, if set, is told of each thing before it is made.
	Journal *journal.Workload
	// NamespaceCreated, if set, prepares the namespace.
	NamespaceCreated func(ctx context.Context, namespace string) error
	// Repeat is the command that runs the job again.
	Repeat string
	// Timeline receives the record as it grows.
	Timeline io.Writer
	// DumpDir receives the objects, by namespace, kind and name.
	DumpDir string
	// Keep leaves what the scenario left, for a person to look at.
	Keep bool
	// MayForce lets clean-up strip finalizers, which strands real machines.
	MayForce bool
	Progress func(string)
}

// An Outcome is a job's record, and what came after it.
type Outcome struct {
	Timeline *timeline.Timeline
	// Marks are what a provider could know the job's clusters by.
	Marks leakscan.Marks
	// TornDown means that the clusters went within the record, with no help from clean-up.
	TornDown bool
	Cleanup
}

type run struct {
	*Env
	Job
	recorder *timeline.Recorder
	redactor *redact.Redactor
	manifest []*unstructured.Unstructured
	// outside lists the manifest's objects that are outside the namespace.
	outside []journal.Object
	// adopted means that the cluster is the caller's, in a namespace that may hold others.
	adopted bool
	// background runs the watches and samplers.
	background sync.WaitGroup
	// watched holds the kinds that are watched in the namespace, as Kind.group.
	watched map[string]bool
	// changed maps an object and some of its fields to the time.Time at which such a change was last recorded.
	changed sync.Map
	// accompanied means that another scenario has run meanwhile.
	accompanied atomic.Bool
	// objects maps UIDs to the latest *unstructured.Unstructured.
	objects sync.Map
	// workloads maps cluster names to their *rest.Config, whose Secret may go before the cluster does.
	workloads sync.Map
	// handshakes maps cluster names to their *tls.Config.
	handshakes sync.Map
	// attentive makes probes frequent, while an outage is being measured.
	attentive atomic.Bool
	sampling  sync.Mutex
	// owners maps resources to the token or the bystander's name.
	owners map[string]string
	// calls counts the calls to the cloud that are in the record.
	calls int
	load  loadMeter

	// injections are the faults in place, and injected counts all so far.
	injections []*injection
	injected   int
	// notUndone lists the faults whose Undo failed, for `capsize clean` to try again.
	notUndone []journal.Fault
	// nodesSought holds the UIDs of the Machines whose Nodes have been looked for.
	nodesSought []string
	// bystanderErr says why the bystander never became ready.
	bystanderErr error
	// holdingsKnown means that the record has what the bystander holds outside its namespace.
	holdingsKnown bool
	// hung means that the last wait for something to go ran out.
	hung bool
}

// NameClusters names the clusters of a job.
func NameClusters(token string, shape chaos.Shape) []string {
	names := []string{"c-" + token}
	for n := 2; n <= shape.Count; n++ {
		names = append(names, "c"+strconv.Itoa(n)+"-"+token)
	}
	return names
}

// begin starts a job's record. Observers outlast an interruption, since clean-up needs them, and so end only with stop.
func (e *Env) begin(ctx context.Context, job Job) (r *run, observing context.Context, stop func()) {
	r = &run{Env: e, Job: job, owners: map[string]string{}, redactor: redact.New(slices.Concat(e.credentials, redact.Credentials(job.Provider.Variables))...)}
	r.Progress = func(text string) { job.Progress(r.redactor.Text(text)) }
	header := timeline.Header{Scenario: job.Scenario.Name, Provider: job.Provider.Name, Namespace: job.Namespace, Clusters: job.ClusterNames,
		Bystander: job.Bystander, HasInventory: job.Provider.Inventory != nil, Policy: job.Provider.Policy, Note: job.Provider.Note, Repeat: job.Repeat, Kubectl: e.Kubectl,
		Steps: describeSteps(job.Scenario), Grace: r.Bound(e2econfig.WaitTrailing)}
	for _, kind := range e.Kinds {
		if kind.Custom {
			header.Kinds = append(header.Kinds, kind.Qualified())
		}
	}
	r.recorder = timeline.NewRecorder(header, cmp.Or(job.Timeline, io.Discard), r.redactor.Text)
	observing, stopObserving := context.WithCancel(logr.NewContext(context.WithoutCancel(ctx), logr.Discard()))
	return r, observing, func() { stopObserving(); r.background.Wait() }
}

// Run runs a job. It does not fail: whatever goes wrong is a problem in the timeline.
func (e *Env) Run(ctx context.Context, job Job) Outcome {
	r, observing, stop := e.begin(ctx, job)
	defer stop()
	outcome := r.record(ctx, func() error { return r.play(ctx, observing) })
	saving := outcome.Notes
	outcome.Cleanup = r.cleanUp(ctx)
	outcome.Notes = append(outcome.Notes, saving...)
	return outcome
}

// record takes some steps, and closes the record.
func (r *run) record(ctx context.Context, play func() error) (outcome Outcome) {
	err := guarded(play)
	if err != nil || ctx.Err() != nil {
		r.problem(ctx, err, true)
	} else if t := r.recorder.SoFar(); !slices.ContainsFunc(t.Events, func(e timeline.Event) bool { return e.Scene != nil }) && len(check.Judge(t).Violations) > 0 {
		r.lookClosely(ctx)
	}
	outcome.Marks = r.marks(r.Namespace, r.Token)
	outcome.TornDown = !r.hung && len(r.Objects(chaos.Cluster)) == 0
	if outcome.Timeline, err = r.recorder.End(); err != nil {
		outcome.Notes = []string{err.Error()}
	}
	return outcome
}

// prepare renders the manifest and makes its namespace.
func (r *run) prepare(ctx context.Context) (err error) {
	if r.manifest, err = r.Provider.Render(r.Scenario.Cluster, r.Namespace, r.ClusterNames); err != nil {
		return err
	}
	r.redactor.Add(redact.SecretData(r.manifest...)...)
	return r.createNamespace(ctx)
}

func (r *run) play(ctx, observing context.Context) error {
	if err := r.checkCounts(); err != nil {
		return err
	}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	if err := r.observe(ctx, observing); err != nil {
		return err
	}
	// A shared fault would upset a bystander that is still coming up, and its controllers'
	// retries would look like harm.
	if r.Provider.Serial(r.Scenario) {
		if err := r.awaitBystander(ctx); err != nil {
			return err
		}
	}
	// A scenario that goes astray is still torn down and judged: it cannot pass, but it can fail.
	if err := r.takeSteps(ctx); err != nil {
		if ctx.Err() != nil {
			return err
		}
		r.problem(ctx, err, false)
	}
	if err := r.tearDown(ctx); err != nil {
		return err
	}
	if err := r.lookAtBystander(ctx); err != nil {
		return err
	}
	return r.recordCrashes(ctx)
}

func (r *run) problem(ctx context.Context, err error, fatal bool) {
	if ctx.Err() != nil {
		err, fatal = context.Cause(ctx), true
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	r.recorder.Record(timeline.Event{Problem: &timeline.Problem{Message: err.Error(), Fatal: fatal, Unreached: errors.Is(err, steps.ErrUnreached)}})
}

func (r *run) Act(a timeline.Action) {
	r.Progress(string(a.Verb) + " " + a.Subject)
	r.recorder.Record(timeline.Event{Action: &a})
}

// Within returns a context that ends after the interval with the given key.
func (r *run) Within(ctx context.Context, key string) (context.Context, context.CancelFunc) {
	bound := r.Bound(key)
	return context.WithTimeoutCause(ctx, bound, fmt.Errorf("%s (%s) ran out", key, bound))
}

// Bound is only given keys that validation has checked or that have defaults.
func (r *run) Bound(key string) time.Duration {
	bound, _ := r.Provider.Intervals.Bound(r.Scenario.Name, key)
	return bound
}

// AwaitState blocks until the state satisfies a test.
func (r *run) AwaitState(ctx context.Context, test func(*timeline.State) bool) error {
	return r.recorder.Await(ctx, func() bool { return timeline.Read(r.recorder, test) })
}

// awaitSetup is awaitState for set-up, which can fail for good.
func (r *run) awaitSetup(ctx context.Context, test func(*timeline.State) bool) error {
	var failure error
	err := r.AwaitState(ctx, func(s *timeline.State) bool {
		if test(s) {
			return true
		}
		for _, o := range timeline.Present(s.Objects) {
			for _, f := range r.Provider.SetupFailures {
				if c := o.Condition(f.Type); c.Type != "" && c.Reason == f.Reason {
					failure = fmt.Errorf("%s says %s", o, c)
				}
			}
		}
		return failure != nil
	})
	return cmp.Or(failure, err)
}

// uids returns those of the objects in a role that pass a test.
func (r *run) uids(role chaos.Role, keep func(*timeline.Tracked) bool) []string {
	return timeline.Read(r.recorder, func(s *timeline.State) []string {
		var uids []string
		for _, o := range s.InRole(role) {
			if keep(o) && !slices.Contains(uids, o.UID) {
				uids = append(uids, o.UID)
			}
		}
		return uids
	})
}

// guarded turns a panic in a provider's fault or inventory into an error, so that one
// scenario's bug does not cost the others their verdicts or their clean-up.
func guarded(call func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	return call()
}
