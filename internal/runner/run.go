package runner

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A run is a job in progress. It is the faults' chaos.Target and the actions' steps.Runner.
type run struct {
	*Env
	Job
	recorder *timeline.Recorder
	redactor *redact.Redactor
	// adopted means that the cluster is the caller's, in a namespace that may hold others.
	adopted bool

	// The observers share these with the steps. Each is safe for concurrent use.

	// observers counts the goroutines of the watches and samplers.
	observers sync.WaitGroup
	// objects holds the latest form of each object, by UID.
	objects syncMap[*unstructured.Unstructured]
	// lastChanges holds when a change to some fields of an object was last recorded.
	lastChanges syncMap[time.Time]
	// othersRan means that another scenario has run meanwhile.
	othersRan atomic.Bool
	// addOnErrors holds why the workload manifests are not yet in a cluster.
	addOnErrors syncMap[error]
	// addedOn holds the clusters that have had them.
	addedOn   syncMap[bool]
	endpoints endpoints
	inventory inventorySampler
	load      loadMeter
	// sites says which management cluster holds the clusters. Env stays the first, which holds the bystander.
	sites sites
	// spawn starts an observer.
	spawn func(observer func(context.Context)) *task

	// Only the goroutine that takes the steps changes these.

	manifest []*unstructured.Unstructured
	// filled is the scenario with the values of its variables.
	filled chaos.Scenario
	// outside lists the manifest's objects that are outside the namespace.
	outside []journal.Object
	// added lists those that steps have made there.
	added []addedObject
	// claimed lists the clusters that have a claim to release, and claimedValues what each was given.
	claimed       []string
	claimedValues ClaimedValues
	// emptyIn is the management cluster in which an empty namespace has been made, if one has.
	emptyIn *Env
	// watchedKinds holds the kinds that are watched in the namespace, as Kind.group.
	watchedKinds sets.Set[string]
	// created means that the template has been created before.
	created bool
	// operation is the rest of an upgrade, and move the latest move. Each is nil until there is one.
	operation, move *task
	// judgedHandover is the end of the last move or provider's upgrade that has been given time to show harm.
	judgedHandover time.Duration
	// injections are the faults in place, and injectionCount counts all so far.
	injections     []*injection
	injectionCount int
	// notUndone lists the faults whose Undo failed, for `capsize clean` to try again.
	notUndone []journal.Fault
	// nodesSought holds the UIDs of the Machines whose Nodes have been looked for.
	nodesSought []string
	// bystanderErr says why the bystander never became ready.
	bystanderErr error
	// bystanderScanned means that the record has what the bystander holds outside its namespace.
	bystanderScanned bool
	workloadsDumped  bool
	// hung means that the last wait for something to go ran out.
	hung bool
}

// Run runs a job. It does not fail: whatever goes wrong is a problem in the timeline.
func (e *Env) Run(ctx context.Context, job Job) Outcome {
	r, observing, stop := e.begin(ctx, job)
	defer stop()
	outcome := r.record(ctx, func() error { return r.play(ctx, observing) })
	recordNotes := outcome.Notes
	outcome.Cleanup = r.cleanUp(ctx)
	outcome.Notes = append(outcome.Notes, recordNotes...)
	return outcome
}

// play is the life of a scenario.
func (r *run) play(ctx, observing context.Context) error {
	if err := r.checkScenario(); err != nil {
		return err
	}
	if err := r.connectSecond(ctx); err != nil {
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
	// After a step fails the cluster is still torn down and judged. The scenario cannot pass, but it can fail.
	if err := r.takeSteps(ctx); err != nil {
		if ctx.Err() != nil {
			return err
		}
		r.recordProblem(ctx, err)
		r.dumpWorkloads(ctx)
	}
	if err := r.tearDown(ctx); err != nil {
		return err
	}
	if err := r.checkBystander(ctx); err != nil {
		return err
	}
	return r.recordCrashes(ctx)
}

// begin starts a job's record. Clean-up needs the observers even after an interruption,
// so they run under observing, which only stop ends.
func (e *Env) begin(ctx context.Context, job Job) (r *run, observing context.Context, stop func()) {
	credentials := slices.Concat(e.credentials, redact.Credentials(job.Provider.Variables))
	r = &run{Env: e, Job: job, redactor: redact.New(credentials...)}
	r.inventory.turn = semaphore.NewWeighted(1)
	r.inventory.owners = map[string]string{}
	r.Progress = func(text string) { job.Progress(r.redactor.Text(text)) }
	r.recorder = timeline.NewRecorder(r.header(), cmp.Or(job.Timeline, io.Discard), r.redactor.Text)

	// Informers log through their context. Their errors go into the record instead.
	quiet := logr.NewContext(context.WithoutCancel(ctx), logr.Discard())
	observing, stopObserving := context.WithCancel(quiet)
	r.spawn = func(observer func(context.Context)) *task { return startTask(observing, &r.observers, observer) }
	r.sites.start(e)
	stop = func() {
		stopObserving()
		r.observers.Wait()
	}
	return r, observing, stop
}

func (r *run) header() timeline.Header {
	header := timeline.Header{
		Scenario:     r.Scenario.Name,
		Provider:     r.Provider.Name,
		Note:         r.Provider.Note,
		Repeat:       r.Repeat,
		Kubectl:      r.Kubectl,
		Namespace:    r.Namespace,
		Clusters:     r.ClusterNames,
		Bystander:    r.Bystander,
		HasInventory: r.Provider.Inventory != nil,
		Policy:       r.Provider.Policy,
		Grace:        r.Bound(e2econfig.WaitTrailing),
	}
	for _, step := range r.Scenario.Steps {
		header.Steps = append(header.Steps, steps.Describe(step))
	}
	for _, kind := range r.Kinds {
		if kind.Custom {
			header.Kinds = append(header.Kinds, kind.Qualified())
		}
	}
	return header
}

// record calls play, and closes the record.
func (r *run) record(ctx context.Context, play func() error) Outcome {
	err := catchPanic(play)
	switch {
	case err != nil || ctx.Err() != nil:
		r.recordFatal(ctx, err)
	case r.needsDiagnostics():
		r.collectDiagnostics(ctx)
	}
	outcome := Outcome{
		Marks:    r.marks(r.Namespace, r.Token),
		Prepared: timeline.Read(r.recorder, func(s *timeline.State) []timeline.Leftover { return s.Prepared }),
		Moved:    r.move != nil,
		TornDown: !r.hung && len(r.Objects(chaos.Cluster)) == 0,
	}
	outcome.Timeline, err = r.recorder.End()
	if err != nil {
		outcome.Notes = []string{err.Error()}
	}
	return outcome
}

// needsDiagnostics holds if the record has a violation, and no snapshot to explain it with.
func (r *run) needsDiagnostics() bool {
	soFar := r.recorder.SoFar()
	collected := slices.ContainsFunc(soFar.Events, func(e timeline.Event) bool { return e.Snapshot != nil })
	return !collected && len(check.Judge(soFar).Violations) > 0
}

// collectDiagnostics records what a diagnosis needs. The verdict is fixed by then.
func (r *run) collectDiagnostics(ctx context.Context) {
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	r.recorder.Record(timeline.Event{Snapshot: r.sites.current().Collect(ctx, r.Namespace)})
	r.dumpWorkloads(ctx)
}
