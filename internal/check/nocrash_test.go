package check_test

import (
	"testing"

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func crashes(all ...timeline.Crash) func(*run) {
	return func(r *run) {
		r.tearDown()
		for _, crash := range all {
			r.Add(timeline.Event{Crash: &crash})
		}
	}
}

func TestAScenarioAnswersForItsOwnCrashes(t *testing.T) {
	panicked := timeline.Crash{Manager: "capd", Summary: "nil map in reconcile", Ours: true}
	judgeAll(t, map[string]trial{
		"a panic at each retry": {want: "fail, Manager Panicked", says: "nil map", play: crashes(panicked, panicked)},
		"an exit": {
			want: "fail, Manager Exited",
			play: crashes(timeline.Crash{Manager: "capd", Exit: "exit status 2", Ours: true}),
		},
		"another scenario's": {
			want: "pass",
			says: "restarted meanwhile: capd",
			play: crashes(timeline.Crash{Manager: "capd", Exit: "exit status 2"}),
		},
		"a lost lease": {want: "pass", says: "not held against it: it lost its lease",
			play: crashes(timeline.Crash{
				Manager: "capd",
				Exit:    "exit status 1",
				Excuse:  "it lost its lease",
				Ours:    true,
			})},
	})
}

func TestTheSuiteAnswersForTheOtherCrashes(t *testing.T) {
	exit := []timeline.Crash{{Manager: "capd", Exit: "exit status 2"}}
	trial{want: "fail, Manager Exited"}.expectOf(t, check.Crashes(exit, policy.Policy{}))
	waived := policy.Policy{Waivers: []policy.Waiver{{Invariant: "no-crash", Reason: "reported"}}}
	trial{want: "pass", says: "waived: no-crash"}.expectOf(t, check.Crashes(exit, waived))
}
