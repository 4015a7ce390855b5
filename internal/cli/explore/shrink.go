package explore

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/sys/atomicfile"
)

// foundDir is where the findings' scenarios go, in the artifacts folder.
const foundDir = "found"

// confirmSuspects takes up the failures that an earlier exploration had no time to run again. Each gets its turn
// even after the budget has ended. Otherwise the report would leave it out.
func (s *Search) confirmSuspects(ctx context.Context) error {
	var running errgroup.Group
	running.SetLimit(s.Parallel)
	for _, trial := range slices.Clone(s.Trials) {
		if trial.Outcome == Suspect && !trial.Packed {
			running.Go(func() error { return s.confirm(ctx, trial, nil) })
		}
	}
	return running.Wait()
}

// confirm runs a failed plan again, and then parts of it, and keeps the smallest that gives the same violation.
// first is the failure, unless an earlier exploration met it.
func (s *Search) confirm(ctx context.Context, trial Trial, first *framework.Result) error {
	result, err := s.rerun(ctx, trial.Plan)
	if err != nil {
		return err
	}
	if result.Verdict == framework.Fail && !failsWith(result, trial.Violation) {
		// The others in its batch may have caused the first violation. The one that it has alone gets a second run too.
		trial.Violation = violationOf(result)
		first = new(result)
		result, err = s.rerun(ctx, trial.Plan)
		if err != nil {
			return err
		}
	}
	if !failsWith(result, trial.Violation) {
		// If the second run proves nothing, the plan has yet to be run again.
		if result.Verdict != framework.Inconclusive {
			trial.Outcome = Unconfirmed
		}
		return s.saveTrial(trial, s.unconfirmedResult(trial, first))
	}

	finding, err := s.shrink(ctx, Finding{Violation: trial.Violation, Plan: trial.Plan, Result: result})
	if err != nil {
		return err
	}
	if err := s.addFinding(finding, trial.Plan); err != nil {
		return err
	}
	trial.Outcome = Confirmed
	return s.saveTrial(trial, finding.Result)
}

// shrink drops faults from a finding for as long as its violation stays, and the budget allows.
func (s *Search) shrink(ctx context.Context, finding Finding) (Finding, error) {
	for _, smaller := range finding.Plan.reductions() {
		result, err := s.rerun(ctx, smaller)
		if err != nil {
			return Finding{}, err
		}
		if failsWith(result, finding.Violation) {
			return s.shrink(ctx, Finding{Violation: finding.Violation, Plan: smaller, Result: result})
		}
		if hasEnded(ctx) {
			break
		}
	}
	return finding, nil
}

// reductions returns the plan without each half of its faults, then without each quarter, and so on.
func (p Plan) reductions() []Plan {
	var smaller []Plan
	for size := len(p) / 2; size > 0; size /= 2 {
		for start := 0; start < len(p); start += size {
			end := min(start+size, len(p))
			smaller = append(smaller, slices.Concat(p[:start], p[end:]))
		}
	}
	return smaller
}

// rerun runs a plan, and discards the record if the budget cut the run short.
func (s *Search) rerun(ctx context.Context, p Plan) (framework.Result, error) {
	result, err := s.Run(ctx, s.Lifecycle.Scenario(p))
	provesNothing := err != nil || result.Verdict == framework.Inconclusive
	if provesNothing && hasEnded(ctx) {
		s.discard(result)
	}
	return result, err
}

func failsWith(result framework.Result, violation string) bool {
	if result.Verdict != framework.Fail {
		return false
	}
	if violationOf(result) == violation {
		return true
	}
	if len(result.Violations) == 0 {
		return false
	}
	// An exploration that an earlier release saved names each failure by its very first violation, and no expression.
	first := result.Violations[0]
	first.That = ""
	return nameOf(first) == violation
}

// unconfirmedResult is what the report says of a failure that has not recurred. first is the failure, if this
// exploration met it.
func (s *Search) unconfirmedResult(trial Trial, first *framework.Result) framework.Result {
	result := framework.Result{
		Scenario:   s.Lifecycle.Scenario(trial.Plan).Name,
		Provider:   s.Provider,
		Violations: []framework.Violation{},
	}
	if first != nil {
		result = *first
	}
	result.Verdict = framework.Inconclusive
	result.Reason = "unconfirmed: " + cmp.Or(result.Reason, trial.Violation)
	return result
}

// addFinding groups a finding with those of its violation. The group's file has its smallest plan.
// origin is the plan that the finding was cut from.
func (s *Search) addFinding(finding Finding, origin Plan) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	group := s.findingOf(finding.Violation)
	if group != nil && len(group.Plan) <= len(finding.Plan) {
		group.Duplicates = append(group.Duplicates, origin.String())
		return nil
	}

	finding.File = fileFor(finding.Violation)
	if err := s.writeScenario(finding); err != nil {
		return fmt.Errorf("writing %s: %w", finding.File, err)
	}
	if group == nil {
		s.Findings = append(s.Findings, finding)
		return nil
	}
	finding.Duplicates = append(group.Duplicates, group.Plan.String())
	*group = finding
	return nil
}

func fileFor(violation string) string {
	const maxLength = 100
	name := strings.Trim(hyphenate(violation), "-")
	if len(name) > maxLength {
		name = fmt.Sprintf("%s-%.4x", name[:maxLength], sha256.Sum256([]byte(violation)))
	}
	return filepath.Join(foundDir, name+".yaml")
}

func (s *Search) writeScenario(finding Finding) error {
	text, err := scenarios.Format(s.Lifecycle.Scenario(finding.Plan))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(s.Dir, foundDir), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(s.Dir, finding.File), text, 0o644)
}

// restoreFound writes again the scenarios of earlier findings that have been deleted, since the summary names them.
func (s *Search) restoreFound() error {
	for _, finding := range s.Findings {
		if _, err := os.Stat(filepath.Join(s.Dir, finding.File)); err == nil {
			continue
		}
		if err := s.writeScenario(finding); err != nil {
			return fmt.Errorf("writing %s: %w", finding.File, err)
		}
	}
	return nil
}
