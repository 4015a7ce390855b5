package check_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

const (
	// A bound is four and a half ticks, so that nothing happens at a deadline.
	tick       = timelinetest.Bound * 2 / 9
	boundTicks = 4
	never      = 1000
)

// A model is the truth about a cluster, of which the record shows what the runner would see. It knows
// the right verdict from that truth alone.
type model struct {
	*run
	draw *rapid.T
	// ticks is the model's clock, and due what the controllers will do at each later tick.
	ticks int
	due   map[int][]func()

	balancerUp, controlPlaneUp bool
	// worker is the name of the Machine, or "". It is healthy if it runs and is not being deleted.
	worker        string
	workerHealthy bool
	made          int
	// going is set from a step's delete of the worker until another step has accounted for it.
	going *deletion
	// lastAction is the tick of the last delete or fault.
	lastAction int

	broken []chaos.Invariant
	// aborted means that a step had nothing to expect, and hung that a deletion missed its bound.
	// Each ends the steps.
	aborted, hung bool
}

// A deletion has the ticks at which it began and, once it has, ended.
type deletion struct{ began, ended int }

func (d *deletion) gone() bool { return d.ended > 0 }

func (m *model) later(what string, do func()) {
	ticks := m.ticks + rapid.SampledFrom([]int{1, 2, 4, 5, 7, never}).Draw(m.draw, what)
	m.due[ticks] = append(m.due[ticks], do)
}

func (m *model) endpointUp() bool { return m.balancerUp && m.controlPlaneUp }

func (m *model) advance() {
	m.ticks++
	m.Now += tick
	for _, do := range m.due[m.ticks] {
		do()
	}
	m.outage = refused
	if m.endpointUp() {
		m.outage = ""
	}
	m.look()
}

// becomes lets up to some ticks pass, and reports whether something was true within them.
func (m *model) becomes(truth func() bool, ticks int) bool {
	m.look()
	for ; !truth() && ticks > 0; ticks-- {
		m.advance()
	}
	return truth()
}

func (m *model) acted() {
	m.lastAction = m.ticks
	m.forgetWhatWent()
}

func (m *model) forgetWhatWent() {
	if m.going != nil && m.going.gone() {
		m.going = nil
	}
}

func (m *model) makeWorker() {
	m.made++
	m.worker = fmt.Sprint("worker-", m.made)
	m.workerHealthy = true
	m.addWorker(m.worker)
}

func (m *model) destroyBalancer() {
	if !m.endpointUp() {
		return
	}
	m.balancerUp = false
	m.destroyEndpoint()
	m.acted()
	m.later("the balancer is back", func() { m.balancerUp = true })
}

// destroyControlPlane leaves the endpoint answering until the next tick, as a real one can.
func (m *model) destroyControlPlane() {
	if !m.controlPlaneUp {
		return
	}
	m.controlPlaneUp = false
	m.destroyMachine("cp")
	m.acted()
}

// destroyWorker leaves the Machine looking ready until a health check has it replaced.
func (m *model) destroyWorker() {
	if !m.workerHealthy {
		return
	}
	m.workerHealthy = false
	m.destroyMachine(m.worker)
	m.acted()
	m.later("the worker is remediated", func() {
		m.going = &deletion{began: m.ticks, ended: m.ticks}
		m.removeWorker(m.worker)
		m.makeWorker()
	})
}

func (m *model) deleteWorker() {
	if !m.workerHealthy {
		return
	}
	m.workerHealthy = false
	m.delete(chaos.WorkerMachine, m.worker)
	m.acted()
	m.going = &deletion{began: m.ticks}
	m.later("the worker goes", func() {
		m.removeWorker(m.worker)
		m.worker = ""
		m.going.ended = m.ticks
		m.later("the next worker is ready", m.makeWorker)
	})
}

func (m *model) wait() {
	m.step(func() {
		for range rapid.IntRange(1, 6).Draw(m.draw, "ticks held") {
			m.advance()
		}
		m.Act(timeline.Waited, "wait-hold")
	})
}

// expectTrue takes a step that the truth must meet within the bound.
func (m *model) expectTrue(step chaos.Step, truth func() bool) {
	m.expect(step, func() {
		if !m.becomes(truth, boundTicks) {
			m.broken = append(m.broken, step.Expect)
		}
	})
}

func (m *model) expectEndpoint() {
	m.expectTrue(chaos.Step{Expect: chaos.Recovers, Of: chaos.Endpoint}, m.endpointUp)
}

func (m *model) expectCluster() {
	m.expectTrue(chaos.Step{Expect: chaos.Recovers, Of: chaos.Cluster}, func() bool {
		return m.endpointUp() && m.workerHealthy
	})
	m.forgetWhatWent()
}

func (m *model) expectTwoVMs() {
	m.expectTrue(
		chaos.Step{Expect: chaos.SameState, Counts: map[string]int{"inventory/VM": 2}},
		func() bool { return len(m.resources) == 2 },
	)
}

// expectWorkerGone counts from the last action, however long the steps since then have waited.
func (m *model) expectWorkerGone() {
	m.aborted = m.going == nil
	m.expect(chaos.Step{Expect: chaos.Terminates, Of: chaos.WorkerMachine}, func() {
		deadline := max(m.lastAction, m.going.began) + boundTicks
		m.hung = !m.becomes(m.going.gone, deadline-m.ticks) || m.going.ended > deadline
	})
	if m.hung {
		m.broken = append(m.broken, chaos.Terminates)
	}
	m.going = nil
}

func (m *model) want() string {
	switch {
	case len(m.broken) > 0:
		return check.Fail
	case m.aborted:
		return check.Inconclusive
	}
	return check.Pass
}

func TestTheJudgeAgreesWithAModelOfTheCluster(t *testing.T) {
	seen := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		m := &model{
			run:            newRun(),
			draw:           t,
			due:            map[int][]func(){},
			balancerUp:     true,
			controlPlaneUp: true,
			worker:         "worker",
			workerHealthy:  true,
		}
		steps := map[string]func(){
			"destroy the balancer": m.destroyBalancer, "destroy the control plane": m.destroyControlPlane,
			"destroy the worker": m.destroyWorker, "delete the worker": m.deleteWorker, "hold": m.wait,
			"expect the endpoint": m.expectEndpoint, "expect the cluster": m.expectCluster,
			"expect two VMs": m.expectTwoVMs, "expect the worker to go": m.expectWorkerGone,
		}
		for _, name := range rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(steps))), 2, 8).Draw(t, "steps") {
			if !m.aborted && !m.hung {
				steps[name]()
			}
		}
		if !m.hung {
			m.tearDownOrLeak()
		}

		j := check.Judge(m.End())
		var broken []chaos.Invariant
		for _, v := range j.Violations {
			broken = append(broken, v.Invariant)
		}
		if j.Verdict != m.want() || !slices.Equal(broken, m.broken) {
			t.Fatalf("the model has %s %v, and the judge %s %v: %s", m.want(), m.broken, j.Verdict, broken, j.Reason)
		}
		seen[j.Verdict]++
	})
	if len(seen) != 3 {
		t.Errorf("the runs must earn each verdict, but got %v", seen)
	}
}

func (m *model) tearDownOrLeak() {
	if rapid.IntRange(0, 9).Draw(m.draw, "leak") == 9 {
		m.resources = append(m.resources, chaos.Resource{Kind: "Address", ID: "stray", Cluster: "c"})
		m.broken = append(m.broken, chaos.NoLeak)
	}
	m.tearDown()
}
