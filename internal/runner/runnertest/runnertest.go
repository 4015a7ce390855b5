// Package runnertest runs scenarios with no cluster, on a fake clock. The runner, its clients and the checks
// are real. The API server, the controllers and the cloud are small simulations, so a test here shows
// what Capsize does, and nothing about Cluster API.
package runnertest

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// The names in every run.
const (
	Token     = "t0ken"
	Namespace = "capsize-" + Token
	Cluster   = "c-" + Token
	Worker    = Cluster + "-worker"
	Bystander = runner.BystanderPrefix + "id1e"
)

const clusterTemplate = `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: "${CLUSTER_NAME}"}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: TestCluster, name: "${CLUSTER_NAME}"}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: TestCluster
metadata: {name: "${CLUSTER_NAME}"}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: "${CLUSTER_NAME}"
  labels: {cluster.x-k8s.io/cluster-name: "${CLUSTER_NAME}"}
spec: {replicas: 1}
`

// A Management is a simulated management cluster. Its controllers give each Cluster a control plane Machine
// and a worker, replace a deleted Machine, honour spec.paused, and take a deleted Cluster down in good order.
type Management struct {
	*Store
	// Workload holds the objects of all the workload clusters.
	Workload *Store
	Cloud    Cloud
	Env      *runner.Env
	// Job is what Run runs, but for its steps. A test may change it, and its Provider, beforehand.
	Job runner.Job
	// Faults are those that the provider supplies.
	Faults []chaos.Definition
	// Reconcile, if set, is called after each pass of the controllers. It is where a test adds a behaviour or a bug.
	Reconcile func()
	// Blocks, if set, is asked about each deleted object. While it returns true, the controllers leave that object,
	// and what stands behind it, in place.
	Blocks func(*unstructured.Unstructured) bool

	t *testing.T
	// noticed holds when the controllers first saw each Cluster.
	noticed map[types.UID]time.Time
}

// A Result is a run, and the verdict on it.
type Result struct {
	runner.Outcome
	check.Judgement
}

// Test calls test with a new management cluster, on a fake clock.
func Test(t *testing.T, test func(*testing.T, *Management)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newManagement(t)) })
}

func newManagement(t *testing.T) *Management {
	m := &Management{Store: newStore(), Workload: newStore(), t: t, noticed: map[types.UID]time.Time{}}
	installCRDs(m.Store)
	m.Workload.Create(NewObject("v1", "Namespace", "", metav1.NamespaceSystem))

	management := newServer(t, apiServer{m.Store})
	management.Start()
	config := &rest.Config{Host: "http://localhost", Dial: management.dial}
	config.ContentType = "application/json"
	env, err := runner.Connect(t.Context(), config, nil)
	if err != nil {
		t.Fatal(err)
	}
	workload := newServer(t, apiServer{m.Workload})
	workload.StartTLS()
	env.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		cluster, _, _ := net.SplitHostPort(address)
		if !m.Cloud.Has(LoadBalancer, cluster) {
			return nil, errors.New("connection refused")
		}
		return workload.dial(ctx, network, address)
	}

	m.Env = env
	m.Job = runner.Job{
		Scenario:     chaos.Scenario{Name: "test"},
		Token:        Token,
		Namespace:    Namespace,
		ClusterNames: []string{Cluster},
		Bystander:    Bystander,
		Progress:     func(text string) { t.Log(time.Now().Format("04:05.0"), text) },
		Provider: &runner.Provider{
			Name:      "test",
			Templates: map[string][]byte{runner.DefaultFlavor: []byte(clusterTemplate)},
			Intervals: defaultIntervals(t),
			Inventory: m.Cloud.Inventory,
		},
	}
	return m
}

func defaultIntervals(t *testing.T) e2econfig.Intervals {
	defaults, err := e2econfig.Defaults()
	if err != nil {
		t.Fatal(err)
	}
	return defaults.Intervals
}

// Run runs steps, which are written as in a scenario file, with the default intervals. A test calls it once.
func (m *Management) Run(steps string) Result { return m.RunContext(m.t.Context(), steps) }

// RunContext is Run for a test that interrupts it.
func (m *Management) RunContext(ctx context.Context, steps string) Result {
	m.t.Helper()
	job := m.Job
	job.Provider.Catalog = faults.NewCatalog(m.Faults)
	rules := &scenarios.Rules{Catalog: job.Provider.Catalog, Intervals: job.Provider.Intervals}
	file := "formatVersion: 1\nkind: Scenario\nname: test\nsteps:\n" + steps
	parsed, err := scenarios.Parse("test.yaml", []byte(file), rules)
	if err != nil {
		m.t.Fatal(err)
	}
	job.Scenario = parsed[0]

	m.startControllers()
	if job.Bystander != "" {
		m.createBystander()
	}
	outcome := m.Env.Run(ctx, job)
	return Result{Outcome: outcome, Judgement: check.Judge(outcome.Timeline)}
}

// startControllers keeps them running until the test ends.
func (m *Management) startControllers() {
	go wait.UntilWithContext(m.t.Context(), func(context.Context) { m.reconcile() }, reconcileEvery)
}

func (m *Management) createBystander() {
	job := runner.Job{
		Provider:     m.Job.Provider,
		Token:        Bystander,
		Namespace:    Bystander,
		ClusterNames: []string{Bystander},
		Progress:     m.Job.Progress,
	}
	if err := m.Env.CreateBystander(m.t.Context(), job); err != nil {
		m.t.Fatal(err)
	}
}

// Expect fails the test unless the run has a verdict, and its reason has some words.
func (r Result) Expect(t *testing.T, verdict, words string) {
	t.Helper()
	if r.Verdict != verdict || !strings.Contains(r.Reason, words) {
		t.Errorf("got %s (%s), want %s (%s)", r.Verdict, r.Reason, verdict, words)
	}
}

// Actions returns the recorded actions that have a verb, as events.
func (r Result) Actions(verb timeline.Verb) []timeline.Event {
	var events []timeline.Event
	for _, e := range r.Timeline.Events {
		if e.Action != nil && e.Action.Verb == verb {
			events = append(events, e)
		}
	}
	return events
}
