// Package leftovers is the search that ends a suite. It finds what has been added anywhere since the
// suite began, whatever its name, and works out who answers for it.
package leftovers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Listing is all that exists at one moment, in the management cluster and the clouds.
type Listing struct {
	Objects   leakscan.Snapshot
	Resources []chaos.Resource
	// Forbidden holds the kinds that may not be listed.
	Forbidden []kube.Kind
	// Blind lists the inventories that failed.
	Blind error
}

// A Run is one scenario that has ended.
type Run struct {
	Marks leakscan.Marks
	// Prepared is what its hooks made.
	Prepared []timeline.Leftover
	// Excused means that what has its marks has been judged already, or was kept on purpose.
	Excused bool
	// Moved excuses its objects in the source of the move, where a paused provider could not tidy up.
	Moved bool
	// Stranded counts its clusters that did not go by themselves, and so may have left anything.
	Stranded int
}

// A Search compares the end of a suite with its start.
type Search struct {
	Baseline Listing
	List     func(context.Context) (Listing, error)
	// RemoveBystanders is called if something has no mark, since a live cluster may rightly hold it.
	RemoveBystanders func(context.Context) error
	Runs             []Run
	Allowances       []policy.Allowance
	// Shared means that other people use the management cluster and the cloud too.
	Shared bool
	// HasHooks means that some provider's profile has hooks.
	HasHooks bool
	// Bound is how long leftovers are given to go.
	Bound time.Duration

	// before is the text of the baseline's objects.
	before leakscan.Words
}

// Findings are the leaks, and what could not be called one.
type Findings struct {
	Violations []check.Violation
	// Leftovers are those in the management cluster that the violations are about.
	Leftovers []timeline.Leftover
	// ByRun holds those of the violations that have a run's marks, by its index.
	ByRun map[int][]check.Violation
	Notes []string
}

const lookEvery = 2 * time.Second

// Run makes the search. With an error, a lack of violations proves nothing.
func (s Search) Run(ctx context.Context) (Findings, error) {
	s.before = s.Baseline.Objects.Words()
	first, err := s.List(ctx)
	if err != nil {
		return Findings{}, err
	}
	excused := s.excused(first)
	suspects, notes := s.suspects(first, excused)
	if slices.ContainsFunc(suspects, suspect.unmarked) {
		if err := s.RemoveBystanders(ctx); err != nil {
			// What has a run's marks is a leak whatever the bystander holds.
			marked := slices.DeleteFunc(suspects, suspect.unmarked)
			return s.findings(marked, notes), err
		}
	}
	inventoryErr := cmp.Or(s.Baseline.Blind, first.Blind)
	if len(suspects) == 0 {
		return Findings{Notes: notes}, inventoryErr
	}
	leaks, doubts, err := s.awaitRemoval(ctx, suspects, excused)
	notes = append(notes, doubts...)
	return s.findings(leaks, notes), cmp.Or(inventoryErr, err)
}

// awaitRemoval looks until no leak is left or the time is up. It returns what it last saw, and the last look's error.
func (s Search) awaitRemoval(
	ctx context.Context, suspects []suspect, excused []leakscan.Marks,
) (leaks []suspect, notes []string, lookErr error) {
	// A look keeps ctx, so that the end of the wait does not cut it short.
	look := func(context.Context) error {
		now, err := s.List(ctx)
		if err != nil {
			lookErr = err
			return err
		}
		lookErr = now.Blind
		left := s.remaining(suspects, now, excused)
		leaks, notes = s.discount(suspects, left, now)
		if len(leaks) > 0 {
			return errors.New("something is left")
		}
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, s.Bound)
	defer cancel()
	_ = kube.Poll(waiting, lookEvery, look) // What is left at the end says all.
	return leaks, notes, lookErr
}

// discount sets aside what clusters that are still up, or that never went, may hold. The bystanders
// have shown how much of each category one cluster holds: it is what went with them.
func (s Search) discount(before, left []suspect, now Listing) (leaks []suspect, notes []string) {
	holders := len(now.Objects.Clusters())
	for _, run := range s.Runs {
		holders += run.Stranded
	}
	had := countUnmarked(before)
	has := countUnmarked(left)
	for _, item := range left {
		category := item.category()
		heldByOne := had[category] - has[category]
		mayBeHeld := item.unmarked() && has[category] <= holders*heldByOne
		if !mayBeHeld {
			leaks = append(leaks, item)
			continue
		}
		const note = "not judged: %s, since each cluster holds its like, " +
			"and %d are still up or never went by themselves"
		notes = append(notes, fmt.Sprintf(note, item, holders))
	}
	return leaks, notes
}

func countUnmarked(suspects []suspect) map[string]int {
	counts := map[string]int{}
	for _, item := range suspects {
		if item.unmarked() {
			counts[item.category()] += max(item.addition.Count, 1)
		}
	}
	return counts
}

func (s Search) findings(leaks []suspect, notes []string) Findings {
	f := Findings{Notes: notes, ByRun: map[int][]check.Violation{}}
	for _, item := range leaks {
		violations, _ := item.judge(s.Allowances)
		f.Violations = append(f.Violations, violations...)
		if item.resource == nil {
			f.Leftovers = append(f.Leftovers, item.addition.Leftover)
		}
		if !item.unmarked() {
			f.ByRun[item.run] = append(f.ByRun[item.run], violations...)
		}
	}
	return f
}
