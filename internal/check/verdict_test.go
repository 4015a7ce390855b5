package check_test

import (
	"strings"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

func listed(s *timelinetest.Builder) *policy.KnownIssue {
	s.Policy.KnownIssues = []policy.KnownIssue{{ID: "infra-first",
		Violation:    policy.Pattern{Invariant: chaos.Terminates, Kind: "DevMachine", Reason: "InfraClusterGone"},
		Consequences: []policy.Pattern{{Invariant: chaos.Order, Kind: "DevCluster", Reason: "InfraClusterWentFirst"}}}}
	return &s.Policy.KnownIssues[0]
}

// hangUnder misses the bound under a load, with or without progress near the end.
func hangUnder(load timeline.Load, progress bool) func(*timelinetest.Builder) {
	return func(s *timelinetest.Builder) {
		s.Delete(func() {
			for range 50 {
				s.Now += time.Second
				s.Add(timeline.Event{Load: &load})
			}
			if progress {
				s.Deleting("worker")
			}
		})
	}
}

// namespaceStaysUnder has a clean teardown, and then a namespace that outlasts its bound
// with nothing watched in it.
func namespaceStaysUnder(load timeline.Load) func(*timelinetest.Builder) {
	return func(s *timelinetest.Builder) {
		clean(s)
		w := timeline.Window{Invariant: chaos.Terminates, Of: chaos.Namespace, UIDs: []string{timelinetest.Namespace}}
		s.Expect(w, true, func() {
			s.Add(timeline.Event{Object: &timeline.Object{
				Ref:      timeline.Ref{Kind: "Namespace", Name: timelinetest.Namespace, UID: timelinetest.Namespace},
				Deleting: true,
			}})
			for range 50 {
				s.Now += time.Second
				s.Add(timeline.Event{Load: &load})
			}
		})
	}
}

func TestVerdicts(t *testing.T) {
	for name, test := range map[string]struct {
		play          func(*timelinetest.Builder)
		verdict, text string
	}{
		"no inventory":   {clean, check.Pass, "cloud not checked"},
		"nothing judged": {func(*timelinetest.Builder) {}, check.Inconclusive, "no teardown was judged"},
		"fault not proved": {func(s *timelinetest.Builder) {
			s.Act(timeline.Injected, "pause")
			clean(s)
		}, check.Inconclusive, "pause never took effect"},
		"refusal without the policy": {func(s *timelinetest.Builder) {
			s.Act(timeline.Injected, "destroy-endpoint")
			s.Act(timeline.Refused, "destroy-endpoint")
			clean(s)
		}, check.Inconclusive, "never took effect"},
		"inventory failed": {func(s *timelinetest.Builder) {
			s.List(vm)
			s.Add(timeline.Event{Inventory: &timeline.Inventory{Error: "401"}})
			clean(s)
		}, check.Inconclusive, "the inventory failed: 401"},
		"inventory empty": {func(s *timelinetest.Builder) {
			s.List()
			clean(s)
		}, check.Inconclusive, "never listed"},
		"inventory misses the live cluster": {func(s *timelinetest.Builder) {
			s.List(bystanderVM)
			clean(s)
		}, check.Inconclusive, "never listed"},

		"known": {func(s *timelinetest.Builder) {
			listed(s)
			hangWithoutInfra(s)
		}, check.Known, "infra-first"},
		"known did not occur": {func(s *timelinetest.Builder) {
			listed(s)
			clean(s)
		}, check.Fail, "remove this entry"},
		"racy did not occur": {func(s *timelinetest.Builder) {
			listed(s).Racy = true
			clean(s)
		}, check.Pass, ""},
		"known with a stranger": {func(s *timelinetest.Builder) {
			listed(s)
			s.Deleting(timelinetest.Bystander)
			hangWithoutInfra(s)
		}, check.Fail, ""},
		"another reason": {func(s *timelinetest.Builder) {
			listed(s).Violation.Reason = "Hook"
			hangWithoutInfra(s)
		}, check.Fail, ""},
		"consequence unlisted": {func(s *timelinetest.Builder) {
			listed(s).Consequences = nil
			hangWithoutInfra(s)
		}, check.Fail, ""},
		"workaround failed": {func(s *timelinetest.Builder) {
			listed(s)
			hangWithoutInfra(s)
			s.Delete(func() {})
		}, check.Fail, ""},
		"known, but not forced": {func(s *timelinetest.Builder) {
			listed(s)
			s.Act(timeline.Injected, "pause")
			clean(s)
		}, check.Inconclusive, "never took effect"},
		"waived": {func(s *timelinetest.Builder) {
			s.Policy.Waivers = []policy.Waiver{{Invariant: chaos.NoLeak, Reason: "disputed"}}
			clean(s)
			s.Scan(sharedMap)
		}, check.Pass, "no-leak is waived: disputed"},

		"hang waived": {func(s *timelinetest.Builder) {
			s.Policy.Waivers = []policy.Waiver{{Invariant: chaos.Terminates, Reason: "disputed"}}
			s.Delete(func() {})
		}, check.Inconclusive, "nothing after it was judged"},
		"data lost on a stalled machine": {func(s *timelinetest.Builder) {
			s.List(vm, disk)
			s.List(vm)
			hangUnder(timeline.Load{Lag: 2 * time.Second}, false)(s)
		}, check.Fail, "held a user's data"},
		"API server stalled": {hangUnder(timeline.Load{Lag: 2 * time.Second}, false), check.Inconclusive, "starved"},
		"crowded and moving": {
			hangUnder(timeline.Load{Pressure: 1, Runnable: 20}, true),
			check.Inconclusive,
			"starved",
		},
		"crowded and stuck": {hangUnder(timeline.Load{Pressure: 1, Runnable: 20}, false), check.Fail, ""},
		"busy and still moving": {
			hangUnder(timeline.Load{Pressure: 0.9, Runnable: 3}, true),
			check.Inconclusive,
			"starved",
		},
		"busy and stuck": {hangUnder(timeline.Load{Pressure: 0.9, Runnable: 3}, false), check.Fail, ""},
		"busy while the endpoint goes early": {func(s *timelinetest.Builder) {
			s.Delete(func() {
				for range 5 {
					s.Now += time.Second
					s.Add(timeline.Event{Load: &timeline.Load{Pressure: 0.9, Runnable: 3}})
					s.Change("worker", func(o *timeline.Object) { o.Provisioned = !o.Provisioned })
					s.Probe("connection refused")
				}
				s.AllGone()
			})
		}, check.Fail, "stopped answering"},
		"busy while a namespace is emptied": {
			namespaceStaysUnder(timeline.Load{Pressure: 0.7, Runnable: 6}),
			check.Inconclusive,
			"starved",
		},
		"idle while a namespace stays": {namespaceStaysUnder(timeline.Load{Pressure: 0.1}), check.Fail, "Namespace ns"},
		"idle and merely too slow":     {hangUnder(timeline.Load{Pressure: 0.1}, true), check.Fail, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := timelinetest.Ready()
			test.play(s)
			j := check.Judge(s.End())
			said := j.Reason + " " + strings.Join(j.Notes, " ")
			if j.Verdict != test.verdict || !strings.Contains(said, test.text) {
				t.Errorf("got %s (%s), want %s (%s)", j.Verdict, said, test.verdict, test.text)
			}
		})
	}
}
