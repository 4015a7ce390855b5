package framework

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/runner/artifacts"
	"github.com/capsize-e2e/capsize/internal/runner/suitecheck"
	"github.com/capsize-e2e/capsize/internal/sys/atomicfile"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// An attempt is what one run of a scenario leaves in its folder, for Finish to merge.
type attempt struct {
	artifacts.Attempt
	// Late holds the leaks that Finish traced to it, which are in no timeline.
	Late   []Violation `json:"late,omitempty"`
	Result Result      `json:"result"`
}

// account notes what Finish must know so as to judge nothing twice.
func (a *attempt) account(job runner.Job, outcome runner.Outcome) {
	a.Marks = outcome.Marks
	a.Prepared = outcome.Prepared
	if !outcome.TornDown {
		a.Stranded = len(job.ClusterNames)
	}
	leaked := slices.ContainsFunc(a.Result.Violations, func(v Violation) bool { return v.Invariant == chaos.NoLeak })
	_, waived := suitecheck.LeakWaiver(job.Provider.Policy)
	endedCleanly := outcome.TornDown && len(outcome.Notes) == 0
	a.Excused = leaked || waived || !endedCleanly
	a.Moved = outcome.Moved
	for _, event := range outcome.Timeline.Events {
		if event.Crash != nil && event.Crash.Ours {
			a.Crashes = append(a.Crashes, event.Crash.ID)
		}
	}
}

func (e *Environment) save(folder string, a attempt) error {
	a.FormatVersion = timeline.FormatVersion
	data, err := json.MarshalIndent(a, "", "  ")
	if err != nil {
		return fmt.Errorf("saving the result: %w", err)
	}
	if err := atomicfile.Write(e.artifacts().Join(folder, artifacts.AttemptFile), data, 0o644); err != nil {
		return fmt.Errorf("saving the result: %w", err)
	}
	return nil
}

// readAttempts returns those of this run, whichever process made them, and those that other runs
// have made in its folder meanwhile.
func (e *Environment) readAttempts() ([]attempt, error) {
	files, err := e.artifacts().ReadAttempts()
	if err != nil {
		return nil, err
	}
	var attempts []attempt
	for _, file := range files {
		var a attempt
		if json.Unmarshal(file.Data, &a) != nil {
			continue // Ours were written whole, so this is from some other run.
		}
		madeIt := func(each *Environment) bool { return each.handle.RunID == a.RunID }
		if slices.ContainsFunc(e.all(), madeIt) || file.Written.After(e.baseline.Taken) {
			attempts = append(attempts, a)
		}
	}
	return attempts, nil
}
