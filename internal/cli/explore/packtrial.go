package explore

import (
	"context"
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/framework"
)

// judgePack credits the faults that a pack's run has shown to hold, and returns the tasks that try the others.
func (s *Search) judgePack(ctx context.Context, pack Plan, result framework.Result) ([]task, error) {
	if result.Verdict == framework.Skipped {
		return nil, s.saveWithoutTrial(pack, result)
	}
	judgement := s.judgementOf(result)
	onlyMissedSome := judgement.Unreached && judgement.Whole && result.Verdict == framework.Inconclusive
	if result.Verdict == framework.Pass || onlyMissedSome {
		held, open := s.creditsOf(pack, result)
		return tasksOf(open.eachAlone(), quietSingles), s.saveHeld(pack, held, result)
	}

	proved, missed := s.proofsOf(pack, result)
	next := tasksOf(parts(proved, missed), likelyFailures)
	if result.Verdict == framework.Fail || judgement.Broken {
		if len(proved) > 1 {
			pack = proved
		}
		return next, s.saveOpenPack(Trial{Plan: pack, Outcome: Suspect, Violation: violationOf(result)}, result)
	}
	if hasEnded(ctx) && result.Verdict == framework.Inconclusive {
		s.discard(result)
		return nil, nil
	}
	return next, s.saveOpenPack(Trial{Plan: pack, Outcome: Split}, result)
}

// parts returns smaller plans for the faults of a pack that did not hold. Those that it missed cannot be the cause,
// and stay together. The others run alone at once: halving would take fewer runs, but wait out a bound at each level.
func parts(proved, missed Plan) []Plan {
	if len(proved) == 0 || len(missed) == 0 {
		return slices.Concat(proved, missed).eachAlone()
	}
	return append(proved.eachAlone(), missed)
}

// saveHeld saves a trial for each of a pack's faults that held.
func (s *Search) saveHeld(pack, held Plan, result framework.Result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Progress(fmt.Sprintf("%s %d of a pack: %s", Held, len(held), pack.brief()))
	if result.Verdict != framework.Pass {
		s.putTrial(Trial{Plan: pack, Outcome: Unreached, Packed: true, Folder: result.Folder})
		result.Verdict = framework.Skipped
	}
	s.savedATrial = true
	s.results = append(s.results, result)
	s.passSeconds = append(s.passSeconds, result.Seconds)
	for _, single := range held.eachAlone() {
		s.putTrial(Trial{Plan: single, Outcome: Held, Packed: true})
	}
	return s.save(s.Dir)
}

// saveOpenPack keeps the result of a pack out of the report, until settlePacks knows what its faults do apart.
func (s *Search) saveOpenPack(trial Trial, result framework.Result) error {
	trial.Packed = true
	trial.Folder = result.Folder
	s.mu.Lock()
	s.openPacks[result.Folder] = result
	s.mu.Unlock()
	return s.saveTrial(trial)
}

// settlePacks has the last word on each pack that did not hold. The smallest come first, since they can account for
// those that they were cut from.
func (s *Search) settlePacks(ctx context.Context) error {
	packs := slices.DeleteFunc(slices.Clone(s.Trials), func(t Trial) bool { return !t.isPack() })
	slices.SortStableFunc(packs, func(a, b Trial) int { return len(a.Plan) - len(b.Plan) })
	for _, pack := range packs {
		if pack.Outcome == Suspect {
			if err := s.traceFailure(ctx, pack); err != nil {
				return err
			}
		}
	}
	for _, trial := range s.Trials {
		if result, metNow := s.openPacks[trial.Folder]; metNow && trial.Outcome == Split {
			s.results = append(s.results, s.reconsider(trial, result))
		}
	}
	return nil
}

// traceFailure finds the smaller plan that accounts for a pack's violation, or else confirms the pack itself.
func (s *Search) traceFailure(ctx context.Context, pack Trial) error {
	var first *framework.Result
	if result, metNow := s.openPacks[pack.Folder]; metNow {
		first = &result
	}
	if !s.hasTriedEach(pack.Plan) {
		return s.saveTrial(pack, s.unconfirmedResult(pack, first))
	}
	split := pack
	split.Outcome = Split

	rest := slices.DeleteFunc(slices.Clone(pack.Plan), s.failsAnyPack)
	if s.hasPartFailing(pack) || len(rest) == 0 {
		return s.saveTrial(split)
	}
	if len(rest) == len(pack.Plan) {
		return s.confirm(ctx, pack, first)
	}

	// A fault that fails alone in another way may be the cause. It is, if the others hold without it.
	result, err := s.rerun(ctx, rest)
	if err != nil {
		return err
	}
	if result.Verdict == framework.Inconclusive {
		return s.saveTrial(pack, s.unconfirmedResult(pack, first))
	}
	if err := s.judge(ctx, rest, result); err != nil {
		return err
	}
	return s.saveTrial(split)
}

// failsAnyPack holds for a fault that fails alone, in a way that no known issue would excuse in a pack.
func (s *State) failsAnyPack(f Fault) bool {
	return slices.ContainsFunc(s.Trials, func(t Trial) bool {
		return (t.Outcome == Confirmed || t.KnownByName) && t.Plan.equals(Plan{f})
	})
}

// hasPartFailing reports whether some of a pack's faults have given its violation without the rest.
// A known issue does not count: had it been all that was wrong, the pack would not have failed.
func (s *State) hasPartFailing(pack Trial) bool {
	return slices.ContainsFunc(s.Trials, func(t Trial) bool {
		return t.Outcome != Known && t.Violation == pack.Violation && pack.Plan.includes(t.Plan)
	})
}

// reconsider returns the result of a trial's run as a skip, if the exploration has other runs that answer for it.
// A violation that only a later judgement has brought out still counts.
func (s *State) reconsider(t Trial, result framework.Result) framework.Result {
	if result.Verdict != framework.Inconclusive && !failsWith(result, t.Violation) {
		return result
	}
	switch {
	case t.Outcome == Unreached:
		result.Verdict = framework.Skipped
	case t.Outcome == Split && s.hasTriedEach(t.Plan):
		result.Verdict = framework.Skipped
		result.Reason = "split into smaller plans: " + result.Reason
	}
	return result
}

func (s *State) hasTriedEach(pack Plan) bool {
	trials := s.trialsByName()
	return !slices.ContainsFunc(pack, func(f Fault) bool {
		_, tried := trials[Plan{f}.String()]
		return !tried
	})
}
