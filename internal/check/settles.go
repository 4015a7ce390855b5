package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	// quiet is how long the objects of a kind must go unchanged to have settled.
	quiet = 10 * time.Second
	// quietOfRequests is shorter, since only a rapid run of requests is recorded.
	quietOfRequests = 5 * time.Second
	// Changes closer than burstGap are one burst. Bursts further apart than slowestRhythm are a resync, and no loop.
	burstGap      = 2 * time.Second
	slowestRhythm = 30 * time.Second
)

// settles: a cluster that nobody touches stops being written to. The runner opens its windows.
func settles() invariant {
	return invariant{
		name: chaos.Settles,
		window: windowRules{
			satisfied:  settled,
			missed:     restless,
			testedOnce: true, // It is not timed, and a hot loop makes many events.
			starved:    healthChecksStarved,
		},
	}
}

// A series is the changes to the objects of one kind during a rest. It goes by kind, so that objects
// which are made and deleted in a loop are one series too.
type series []timeline.TimedChange

func restOf(s *timeline.State, w timeline.Window) *timeline.Rest {
	if w.Bystander {
		return s.Rest(s.Bystander)
	}
	return s.Rest(s.Namespace)
}

// settled holds once every kind is quiet. The bystander must also have been watched for long enough to tell.
func settled(s *timeline.State, w timeline.Window) bool {
	rest := restOf(s, w)
	if rest == nil {
		return true
	}
	watchedEnough := !w.Bystander || s.Now-rest.Since >= s.Grace+quiet
	return watchedEnough && len(unsettled(s, rest)) == 0
}

// unsettled returns, for each kind that is not quiet now, the run of changes since it last was.
func unsettled(s *timeline.State, rest *timeline.Rest) []series {
	byKind := map[string]series{}
	for _, c := range rest.Changes {
		if c.At > rest.Since+s.Grace {
			key := fmt.Sprint(c.Kind, c.Requests > 0)
			byKind[key] = append(byKind[key], c)
		}
	}
	var runs []series
	for _, key := range slices.Sorted(maps.Keys(byKind)) {
		if run := byKind[key].sinceLastQuiet(s.Now); len(run) > 0 {
			runs = append(runs, run)
		}
	}
	return runs
}

func (changes series) sinceLastQuiet(now time.Duration) series {
	needed := changes.quietNeeded()
	first := len(changes)
	next := now
	for first > 0 && next-changes[first-1].At < needed {
		first--
		next = changes[first].At
	}
	return changes[first:]
}

// quietNeeded outlasts a series' own rhythm, if it has one.
func (changes series) quietNeeded() time.Duration {
	if changes[0].Requests > 0 {
		return quietOfRequests
	}
	var gaps []time.Duration
	for i := 1; i < len(changes); i++ {
		if gap := changes[i].At - changes[i-1].At; gap > burstGap {
			gaps = append(gaps, gap)
		}
	}
	if len(gaps) < 2 {
		return quiet
	}
	slices.Sort(gaps)
	median := gaps[len(gaps)/2]
	if median > slowestRhythm {
		return quiet
	}
	return max(quiet, median*3/2)
}

// loops returns the runs that have lasted for most of a window's bound. A change that merely came late is none.
func loops(s *timeline.State, w timeline.Window) []series {
	rest := restOf(s, w)
	if rest == nil {
		return nil
	}
	return slices.DeleteFunc(unsettled(s, rest), func(run series) bool {
		return len(run) < 3 || run.length() < w.Bound*2/3
	})
}

func (changes series) length() time.Duration { return changes[len(changes)-1].At - changes[0].At }

func restless(s *timeline.State, w timeline.Window, _ time.Duration) findings {
	var violations []Violation
	for _, run := range loops(s, w) {
		last := run[len(run)-1]
		violations = append(violations, Violation{
			Invariant: chaos.Settles,
			Object:    last.Object(),
			Kind:      last.Kind,
			Reason:    "Restless",
			Message:   run.String(),
		})
	}
	// A kind's changes come first, and say more than its requests.
	return violated(uniqueBy(violations, func(v Violation) string { return v.Kind })...)
}

func (changes series) String() string {
	last := changes[len(changes)-1]
	length := changes.length().Round(time.Second)
	requests := 0
	fields := map[string]bool{}
	for _, c := range changes {
		requests += c.Requests
		for _, field := range c.Fields {
			fields[field] = true
		}
	}
	if requests > 0 {
		return fmt.Sprintf("nobody touched the cluster, yet %s sent %d writes for this kind in %s and had not stopped",
			last.By, requests, length)
	}
	names := slices.Sorted(maps.Keys(fields))
	names = names[:min(len(names), 5)]
	return fmt.Sprintf(
		"nobody touched the cluster, yet this kind changed at least %d times in %s and had not stopped: %s, last by %s",
		len(changes), length, strings.Join(names, ", "), last.By)
}

// healthChecksStarved lets load excuse only a loop of health checks.
func healthChecksStarved(t *timeline.Timeline, w timeline.Window) string {
	end := w.Deadline()
	if !onlyHealthWavers(t.Replay(end, nil), w) {
		return ""
	}
	return loadDuring(t, end-w.Bound, end).overwhelmed()
}

// onlyHealthWavers holds if the loops could be health checks that time out now and then on an overwhelmed machine.
func onlyHealthWavers(s *timeline.State, w timeline.Window) bool {
	runs := loops(s, w)
	for _, run := range runs {
		if run[0].Requests > 0 {
			continue // The requests that carry those changes.
		}
		rapid := run.length() < time.Duration(len(run))*time.Second
		if rapid || slices.ContainsFunc(run, func(c timeline.TimedChange) bool { return !c.OnlyHealth() }) {
			return false
		}
	}
	return slices.ContainsFunc(runs, func(run series) bool { return run[0].Requests == 0 })
}
