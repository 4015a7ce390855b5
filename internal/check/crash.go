package check

import (
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Crashes judges crashes that no scenario answers for.
func Crashes(crashes []timeline.Crash, p policy.Policy) Judgement {
	var j Judgement
	for _, crash := range crashes {
		j.addCrash(crash)
	}
	j.decide(j.waive(p), nil)
	return j
}

// judgeCrashes blames a scenario only for the crashes that are its own. Managers are shared, so the suite answers for the rest.
func (j *Judgement) judgeCrashes(t *timeline.Timeline) {
	for _, e := range t.Events {
		switch {
		case e.Crash == nil:
		case e.Crash.Ours:
			j.addCrash(*e.Crash)
		case e.Crash.Exit != "":
			j.Notes = append(j.Notes, "crashed and restarted meanwhile: "+e.Crash.Manager)
		}
	}
}

func (j *Judgement) addCrash(crash timeline.Crash) {
	if crash.Excuse != "" {
		j.Notes = append(j.Notes, crash.Manager+" was restarted, which is not held against it: "+crash.Excuse)
		return
	}
	v := Violation{Invariant: chaos.NoCrash, Object: "Manager " + crash.Manager, Kind: "Manager", Reason: "Panicked",
		Message: "it recovered from a panic: " + strings.TrimPrefix(crash.Summary, "panic: "), said: crash.Log, component: crash.Component}
	if crash.Exit != "" {
		v.Reason, v.Message = "Exited", "it ended with "+crash.Exit+": "+crash.Summary
	}
	// A controller that panics does so again at each retry.
	if !slices.ContainsFunc(j.Violations, func(earlier Violation) bool { return earlier.String() == v.String() }) {
		j.Violations = append(j.Violations, v)
	}
}
