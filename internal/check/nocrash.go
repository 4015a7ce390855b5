package check

import (
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// noCrash: no manager exits or panics, unless a fault killed it.
func noCrash() invariant {
	return invariant{name: chaos.NoCrash, everyRun: runRules{unlessReported: ownCrashes}}
}

// Crashes judges crashes that no scenario answers for.
func Crashes(crashes []timeline.Crash, p policy.Policy) Judgement {
	var found findings
	for _, crash := range crashes {
		addCrash(&found, crash)
	}
	var j Judgement
	j.add(found)
	issues := j.waive(p)
	j.decide(issues, nil)
	j.nameProbableIssue(p, issues, nil)
	return j
}

// ownCrashes blames a scenario only for the crashes that are its own. Managers are shared, so the suite
// answers for the rest.
func ownCrashes(t *timeline.Timeline) findings {
	var found findings
	for _, e := range t.Events {
		if e.Crash == nil {
			continue
		}
		switch {
		case e.Crash.Ours:
			addCrash(&found, *e.Crash)
		case e.Crash.Exit != "":
			found.notes = append(found.notes, "crashed and restarted meanwhile: "+e.Crash.Manager)
		}
	}
	return found
}

func addCrash(found *findings, crash timeline.Crash) {
	if crash.Excuse != "" {
		found.notes = append(found.notes, crash.Manager+" was restarted, which is not held against it: "+crash.Excuse)
		return
	}
	v := Violation{
		Invariant: chaos.NoCrash,
		Object:    "Manager " + crash.Manager,
		Kind:      "Manager",
		Reason:    "Panicked",
		Message:   "it recovered from a panic: " + strings.TrimPrefix(crash.Summary, "panic: "),
		logged:    crash.Log,
		component: crash.Component,
	}
	if crash.Exit != "" {
		v.Reason = "Exited"
		v.Message = "it ended with " + crash.Exit + ": " + crash.Summary
	}
	// A controller that panics does so again at each retry.
	found.violations = uniqueBy(append(found.violations, v), Violation.String)
}
