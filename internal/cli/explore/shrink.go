package explore

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/sys/atomicfile"
)

func violationOf(result framework.Result) string {
	if len(result.Violations) == 0 {
		return result.Reason
	}
	v := result.Violations[0]
	return fmt.Sprintf("%s %s %s", v.Invariant, v.Kind, v.Reason)
}

// recurs runs a plan and reports whether it gave a violation. A run that proves nothing has no result.
func (s *Search) recurs(ctx context.Context, p Plan, violation string) (result *framework.Result, recurred bool, err error) {
	ran, err := s.Run(ctx, s.Lifecycle.Scenario(p))
	if err != nil || ran.Verdict == framework.Inconclusive {
		if ctx.Err() != nil {
			s.discard(ran)
		}
		return nil, false, err
	}
	return &ran, ran.Verdict == framework.Fail && violationOf(ran) == violation, nil
}

// confirm runs a failed plan again, and then its subsets, and keeps the smallest that gives the same violation.
// first is the failure, unless an earlier exploration met it.
func (s *Search) confirm(ctx context.Context, p Plan, violation string, first *framework.Result) error {
	result, recurred, err := s.recurs(ctx, p, violation)
	if err != nil {
		return err
	}
	if !recurred {
		t := Trial{Plan: p, Outcome: map[bool]Outcome{true: Suspect, false: Unconfirmed}[result == nil], Violation: violation}
		return s.note(t, s.unconfirmed(t, first))
	}
	smallest := p
	for _, subset := range p.subsets() {
		smaller, recurred, err := s.recurs(ctx, subset, violation)
		if err != nil {
			return err
		}
		if recurred {
			smallest, result = subset, smaller
		}
		if recurred || ctx.Err() != nil {
			break
		}
	}
	if err := s.keep(Finding{Violation: violation, Plan: smallest, Result: *result}, p); err != nil {
		return err
	}
	return s.note(Trial{Plan: p, Outcome: Confirmed, Violation: violation}, *result)
}

func (s *Search) unconfirmed(t Trial, first *framework.Result) framework.Result {
	result := ptr.Deref(first, framework.Result{Scenario: s.Lifecycle.Scenario(t.Plan).Name, Provider: s.Provider, Violations: []framework.Violation{}})
	result.Verdict, result.Reason = framework.Inconclusive, "unconfirmed: "+cmp.Or(result.Reason, t.Violation)
	return result
}

// keep groups a finding with those of its violation. The group's file has its smallest plan.
func (s *Search) keep(f Finding, origin Plan) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.Findings, func(other Finding) bool { return other.Violation == f.Violation })
	if i >= 0 && len(s.Findings[i].Plan) <= len(f.Plan) {
		s.Findings[i].Duplicates = append(s.Findings[i].Duplicates, origin.String())
		return nil
	}
	name := strings.Trim(notAWord.ReplaceAllString(strings.ToLower(f.Violation), "-"), "-")
	f.File = filepath.Join("found", name[:min(len(name), 100)]+".yaml")
	text, err := scenarios.Format(s.Lifecycle.Scenario(f.Plan))
	if err == nil {
		err = cmp.Or(os.MkdirAll(filepath.Join(s.Dir, "found"), 0o755), atomicfile.Write(filepath.Join(s.Dir, f.File), text, 0o644))
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", f.File, err)
	}
	if i < 0 {
		s.Findings = append(s.Findings, f)
	} else {
		f.Duplicates = append(s.Findings[i].Duplicates, s.Findings[i].Plan.String())
		s.Findings[i] = f
	}
	return nil
}
