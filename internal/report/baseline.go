package report

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/framework"
)

// A Baseline is an earlier report, and where it came from.
type Baseline struct {
	path   string
	report Report
}

// LoadBaseline reads a report.json, or the folder that holds one. Of any other folder it judges the runs again.
// It returns nil if there is no path.
func LoadBaseline(path string) (*Baseline, error) {
	if path == "" {
		return nil, nil
	}
	earlier, err := readBaseline(path)
	if err != nil {
		return nil, fmt.Errorf("the baseline: %w", err)
	}
	if earlier.Count(framework.Skipped) == len(earlier.Results) {
		return nil, fmt.Errorf("the baseline %s has no result. %s", path, earlier.Error)
	}
	return &Baseline{path: path, report: *earlier}, nil
}

// IsIn holds if the baseline is a folder's own report. A mistyped command must not cost the user that.
func (b *Baseline) IsIn(dir string) bool {
	return b != nil && (isSameFile(b.path, dir) || isSameFile(b.path, filepath.Join(dir, jsonFile)))
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func readBaseline(path string) (*Report, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	file := path
	if info.IsDir() {
		file = filepath.Join(path, jsonFile)
	}
	if info.IsDir() && !exists(file) {
		merged, err := Merge(path, path)
		return &merged, err
	}
	earlier, err := read(file)
	if earlier == nil && err == nil {
		return nil, errors.New(file + " is cut short, or is not a report of Capsize's")
	}
	// A command that was killed or refused leaves an empty report, beside the timelines.
	if err == nil && info.IsDir() && len(earlier.Results) == 0 {
		earlier.Results, _ = framework.Rejudge(path) // With none, the report's own error says more.
	}
	return earlier, err
}

// A Comparison says how a report differs from its baseline.
type Comparison struct {
	Baseline  string    `json:"baseline"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	// Managers describes those whose versions differ.
	Managers []string `json:"managers,omitempty"`
	Changes  []Change `json:"changes"`
}

// A Change is about one subject.
type Change struct {
	Kind ChangeKind `json:"kind"`
	Subject
	Detail string `json:"detail"`
}

// A ChangeKind is a fixed phrase.
type ChangeKind string

// The kinds of change.
const (
	NewlyFailing       ChangeKind = "newly failing"
	FailingDifferently ChangeKind = "failing differently"
	// NoLongerJudged is for what had a verdict, and now has none. It is no fix.
	NoLongerJudged ChangeKind = "no longer judged"
	StillFailing   ChangeKind = "still failing"
	NewlyKnown     ChangeKind = "newly known"
	Slower         ChangeKind = "slower"
	Fixed          ChangeKind = "fixed"
	// NotRun is for what did not fail, and is now absent. A run of a few scenarios has many, so they are only counted.
	NotRun ChangeKind = "not run"
)

func changeKinds() []ChangeKind {
	return []ChangeKind{
		NewlyFailing, FailingDifferently, NoLongerJudged, StillFailing, NewlyKnown, Slower, Fixed, NotRun,
	}
}

// Compare returns nil if there is no baseline.
func (b *Baseline) Compare(r Report) *Comparison {
	if b == nil {
		return nil
	}
	byBackend := sets.New(append(r.backends(), b.report.backends()...)...).Len() > 1
	before := map[Subject]group{}
	for _, g := range b.report.groupBy(byBackend) {
		before[g.Subject] = g
	}
	changes := []Change{}
	for _, now := range r.groupBy(byBackend) {
		changes = append(changes, changesOf(before[now.Subject], now)...)
		delete(before, now.Subject)
	}
	ranAll := r.Error == ""
	for _, was := range before {
		ranAll = ranAll && (was.isSuites() || !was.wasJudged())
	}
	for _, was := range before {
		changes = append(changes, changesOfAbsent(was, ranAll)...)
	}
	slices.SortFunc(changes, func(x, y Change) int {
		return cmp.Or(
			slices.Index(changeKinds(), x.Kind)-slices.Index(changeKinds(), y.Kind),
			strings.Compare(x.String(), y.String()),
			strings.Compare(x.Detail, y.Detail),
		)
	})
	return &Comparison{
		Baseline:  b.path,
		StartedAt: b.report.StartedAt,
		Managers:  changedManagers(b.report.Managers, r.Managers),
		Changes:   changes,
	}
}

func (g group) has(verdict framework.Verdict) bool { return g.count(verdict) > 0 }

func (g group) isSuites() bool { return strings.HasPrefix(g.Scenario, "suite/") }

func (g group) wasJudged() bool {
	return g.has(framework.Pass) || g.has(framework.Known) || g.has(framework.Fail)
}

// changesOf takes an empty group for a subject that the baseline lacks.
func changesOf(was, now group) []Change {
	detail := "was " + cmp.Or(was.verdicts(), "not run") + ", is " + now.verdicts()
	change := Change{Subject: now.Subject, Detail: detail}
	switch {
	case now.has(framework.Fail) && !was.has(framework.Fail):
		change.Kind = NewlyFailing
		change.Detail += ": " + symptom(now.worst())
	case now.has(framework.Fail) && newSymptom(was, now) != "":
		change.Kind = FailingDifferently
		change.Detail += ": " + newSymptom(was, now)
	case now.has(framework.Fail):
		change.Kind = StillFailing
	case was.wasJudged() && (!now.wasJudged() || (was.has(framework.Fail) && now.has(framework.Inconclusive))):
		change.Kind = NoLongerJudged
	case now.has(framework.Known) && was.wasJudged() && !was.has(framework.Known):
		change.Kind = NewlyKnown
	case was.has(framework.Fail) && now.has(framework.Known):
		change.Kind = NewlyKnown
	case (was.has(framework.Fail) || was.has(framework.Known)) && !now.has(framework.Known):
		change.Kind = Fixed
	default:
		return slowerMeasurements(was, now)
	}
	return []Change{change}
}

func newSymptom(was, now group) string {
	earlier := sets.New[string]()
	for _, result := range was.results {
		earlier.Insert(symptoms(result)...)
	}
	for _, result := range now.results {
		if result.Verdict == framework.Fail && !earlier.HasAll(symptoms(result)...) {
			return symptom(result)
		}
	}
	return ""
}

// changesOfAbsent allows for the suite's own results, which a run that ends well leaves out.
// Only one that ran all of the baseline's scenarios shows that such a failure has been fixed.
func changesOfAbsent(was group, ranAll bool) []Change {
	change := Change{Subject: was.Subject, Detail: "was " + was.verdicts() + ", is not run"}
	switch {
	case was.has(framework.Fail) && was.isSuites() && ranAll:
		change.Kind = Fixed
		change.Detail = "was " + was.verdicts() + ", and finds nothing now"
	case was.has(framework.Fail):
		change.Kind = NoLongerJudged
	case was.wasJudged() && !was.isSuites():
		change.Kind = NotRun
	default:
		return nil
	}
	return []Change{change}
}

// A measure is the nth measurement of its sort in a run.
type measure struct {
	what string
	nth  int
}

// slowerMeasurements asks for both a ratio and a margin, since short times vary much with the load.
func slowerMeasurements(was, now group) []Change {
	const ratio, marginSeconds = 1.5, 10
	before := was.medians()
	var changes []Change
	for m, seconds := range now.medians() {
		earlier, wasMeasured := before[m]
		if wasMeasured && seconds > ratio*earlier && seconds > earlier+marginSeconds {
			detail := fmt.Sprintf("%s took %.1fs, and now %.1fs", m.what, earlier, seconds)
			changes = append(changes, Change{Kind: Slower, Subject: now.Subject, Detail: detail})
		}
	}
	return changes
}

func (g group) medians() map[measure]float64 {
	samples := map[measure][]float64{}
	for _, result := range g.results {
		seen := map[string]int{}
		for _, m := range result.Measurements {
			what := measuredWhat(m)
			seen[what]++
			if m.Met && !isTrouble(result.Verdict) {
				key := measure{what: what, nth: seen[what]}
				samples[key] = append(samples[key], m.Seconds)
			}
		}
	}
	medians := map[measure]float64{}
	for key, seconds := range samples {
		slices.Sort(seconds)
		medians[key] = seconds[len(seconds)/2]
	}
	return medians
}

func changedManagers(before, now []framework.Manager) []string {
	var changed []string
	for _, manager := range now {
		isSame := func(m framework.Manager) bool { return m.Component == manager.Component }
		at := slices.IndexFunc(before, isSame)
		if at >= 0 && !slices.Contains(before, manager) {
			changed = append(changed, describeManager(before[at])+" → "+describeManager(manager))
		}
	}
	return changed
}

// heading sums a comparison up.
func (c *Comparison) heading() string {
	var counts []string
	for _, kind := range changeKinds() {
		isOther := func(change Change) bool { return change.Kind != kind }
		if n := len(slices.DeleteFunc(slices.Clone(c.Changes), isOther)); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", kind))
		}
	}
	since := "Since " + c.Baseline
	if !c.StartedAt.IsZero() {
		since += " of " + c.StartedAt.UTC().Format(time.RFC3339)
	}
	return since + ": " + cmp.Or(strings.Join(counts, ", "), "no change")
}

// listed returns the changes that get a line each.
func (c *Comparison) listed() []Change {
	return slices.DeleteFunc(slices.Clone(c.Changes), func(change Change) bool { return change.Kind == NotRun })
}

// lines gives each change, and then each manager that has changed.
func (c *Comparison) lines() []string {
	var lines []string
	for _, change := range c.listed() {
		lines = append(lines, shorten(fmt.Sprintf("%s: %s: %s", change.Kind, change.Subject, change.Detail), 300))
	}
	for _, manager := range c.Managers {
		lines = append(lines, "manager: "+manager)
	}
	return lines
}
