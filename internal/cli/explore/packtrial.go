package explore

import (
	"context"
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// judgePack credits the faults that a pack's run has shown to hold, and returns the tasks that try the others.
func (s *Search) judgePack(ctx context.Context, pack Plan, result framework.Result) ([]task, error) {
	if result.Verdict == framework.Pass {
		return nil, s.saveHeld(pack, result)
	}
	if result.Verdict == framework.Skipped {
		return nil, s.saveWithoutTrial(pack, result)
	}

	judgement := s.judgementOf(result)
	proved, missed := s.proofsOf(pack, result)
	split := Trial{Plan: pack, Outcome: Split, Packed: true, Folder: result.Folder}
	if judgement.Unreached && judgement.Whole {
		if err := s.saveHeld(proved, setAside(result)); err != nil {
			return nil, err
		}
		return tasksOf(missed.eachAlone(), quietSingles), s.saveTrial(split)
	}

	sawViolation := len(result.Violations) > 0 && !judgement.Listed && result.Verdict != framework.Known
	if result.Verdict == framework.Fail || sawViolation {
		return tasksOf(parts(proved, missed), likelyFailures), s.saveFailedPack(pack, proved, result)
	}
	if hasEnded(ctx) && result.Verdict == framework.Inconclusive {
		s.discard(result)
		return nil, nil
	}
	return tasksOf(parts(proved, missed), likelyFailures), s.saveTrial(split, setAside(result))
}

// parts returns smaller plans for the faults of a pack that did not hold. Those that it missed cannot be the cause,
// and stay together. The others run alone at once: halving would take fewer runs, but wait out a bound at each level.
func parts(proved, missed Plan) []Plan {
	if len(proved) == 0 || len(missed) == 0 {
		return slices.Concat(proved, missed).eachAlone()
	}
	return append(proved.eachAlone(), missed)
}

// proofsOf sorts a pack's faults by whether its record has their proof.
func (s *Search) proofsOf(pack Plan, result framework.Result) (proved, missed Plan) {
	record, err := s.readRecord(result)
	if err != nil {
		return nil, pack
	}
	injections := record.Replay(record.Duration(), nil).Injections
	for _, f := range pack {
		if f.isProvedIn(injections) {
			proved = append(proved, f)
		} else {
			missed = append(missed, f)
		}
	}
	return proved, missed
}

// isProvedIn asks for the proof of every such injection, since a scenario that is searched around may have one too.
func (f Fault) isProvedIn(injections []*timeline.Injection) bool {
	step := f.injection()
	found := false
	for _, in := range injections {
		if in.Subject != step.Inject || !hasParams(in.With, step.With) {
			continue
		}
		if in.Proved == 0 {
			return false
		}
		found = true
	}
	return found
}

func hasParams(with, wanted map[string]string) bool {
	for name, value := range wanted {
		if with[name] != value {
			return false
		}
	}
	return true
}

// setAside turns the result of a pack into a skip, where other runs have the word on its faults.
func setAside(result framework.Result) framework.Result {
	if result.Verdict == framework.Known {
		return result
	}
	result.Verdict = framework.Skipped
	result.Reason = "split into smaller plans: " + result.Reason
	return result
}

// saveHeld saves a trial for each of the faults that held in one run.
func (s *Search) saveHeld(faults Plan, result framework.Result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Progress(fmt.Sprintf("%s: %s", Held, faults.brief()))
	s.results = append(s.results, result)
	s.passSeconds = append(s.passSeconds, result.Seconds)
	for _, single := range faults.eachAlone() {
		s.putTrial(Trial{Plan: single, Outcome: Held, Packed: true})
	}
	return s.save(s.Dir)
}

// saveFailedPack keeps a pack's violation on record until settlePacks has traced it.
func (s *Search) saveFailedPack(pack, proved Plan, result framework.Result) error {
	if len(proved) > 1 {
		pack = proved
	}
	s.mu.Lock()
	s.failedPacks[pack.String()] = result
	s.mu.Unlock()
	violation := violationOf(result)
	return s.saveTrial(Trial{Plan: pack, Outcome: Suspect, Packed: true, Violation: violation, Folder: result.Folder})
}

// settlePacks traces the failure of each pack, once its faults have been tried apart. The smallest come first, since
// they can account for those that they were cut from.
func (s *Search) settlePacks(ctx context.Context) error {
	packs := slices.DeleteFunc(slices.Clone(s.Trials), func(t Trial) bool { return t.Outcome != Suspect || !t.Packed })
	slices.SortStableFunc(packs, func(a, b Trial) int { return len(a.Plan) - len(b.Plan) })
	for _, pack := range packs {
		if err := s.settlePack(ctx, pack); err != nil {
			return err
		}
	}
	return nil
}

func (s *Search) settlePack(ctx context.Context, pack Trial) error {
	var first *framework.Result
	var asSplit []framework.Result
	if result, metNow := s.failedPacks[pack.Plan.String()]; metNow {
		first = &result
		asSplit = append(asSplit, setAside(result))
	}
	split := pack
	split.Outcome = Split

	rest := slices.DeleteFunc(slices.Clone(pack.Plan), s.failsAlone)
	if s.hasPartFailing(pack) || len(rest) == 0 {
		return s.saveTrial(split, asSplit...)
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
	return s.saveTrial(split, asSplit...)
}

// hasPartFailing reports whether some of a pack's faults have given its violation without the rest.
func (s *State) hasPartFailing(pack Trial) bool {
	return slices.ContainsFunc(s.Trials, func(t Trial) bool {
		return t.Violation == pack.Violation && pack.Plan.includes(t.Plan)
	})
}
