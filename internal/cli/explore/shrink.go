package explore

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/sys/atomicfile"
)

// foundDir is where the findings' scenarios go, in the artifacts folder.
const foundDir = "found"

// confirm runs a failed plan again, and then its subsets, and keeps the smallest that gives the same violation.
// first is the failure, unless an earlier exploration met it.
func (s *Search) confirm(ctx context.Context, p Plan, violation string, first *framework.Result) error {
	result, err := s.rerun(ctx, p)
	if err != nil {
		return err
	}
	if !failsWith(result, violation) {
		trial := Trial{Plan: p, Outcome: Unconfirmed, Violation: violation}
		if result.Verdict == framework.Inconclusive {
			// The second run proves nothing, so the plan has yet to be run again.
			trial.Outcome = Suspect
		}
		return s.saveTrial(trial, s.unconfirmedResult(trial, first))
	}

	finding, err := s.shrink(ctx, Finding{Violation: violation, Plan: p, Result: result})
	if err != nil {
		return err
	}
	if err := s.addFinding(finding, p); err != nil {
		return err
	}
	return s.saveTrial(Trial{Plan: p, Outcome: Confirmed, Violation: violation}, finding.Result)
}

// shrink cuts a finding to the fewest faults that give its violation, as far as the budget allows.
func (s *Search) shrink(ctx context.Context, finding Finding) (Finding, error) {
	for _, subset := range finding.Plan.subsets() {
		result, err := s.rerun(ctx, subset)
		if err != nil {
			return Finding{}, err
		}
		if failsWith(result, finding.Violation) {
			return Finding{Violation: finding.Violation, Plan: subset, Result: result}, nil
		}
		if hasEnded(ctx) {
			break
		}
	}
	return finding, nil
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
	// An exploration that an earlier release saved names each failure by its very first violation.
	isFirst := len(result.Violations) > 0 && nameOf(result.Violations[0]) == violation
	return isFirst || violationOf(result) == violation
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
		name = name[:maxLength]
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
