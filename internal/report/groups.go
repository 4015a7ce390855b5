package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/framework"
)

// worstFirst is the order in which verdicts are shown.
func worstFirst() []framework.Verdict {
	return []framework.Verdict{
		framework.Fail, framework.Inconclusive, framework.Known, framework.Pass, framework.Skipped,
	}
}

func rank(verdict framework.Verdict) int { return slices.Index(worstFirst(), verdict) }

func isTrouble(verdict framework.Verdict) bool {
	return verdict == framework.Fail || verdict == framework.Inconclusive
}

// A Subject is what was tested. Backend is set only where results of several are shown together.
type Subject struct {
	Provider string            `json:"provider"`
	Backend  framework.Backend `json:"backend,omitempty"`
	Scenario string            `json:"scenario"`
}

func (s Subject) target() string {
	if s.Backend == "" {
		return s.Provider
	}
	return s.Provider + " (" + string(s.Backend) + ")"
}

func (s Subject) String() string { return s.Scenario + " on " + s.target() }

// A group holds the runs of one subject, worst first.
type group struct {
	Subject
	results []framework.Result
}

// groups returns them worst first, and then by provider and scenario.
func (r Report) groups() []group { return r.groupBy(r.hasSeveralBackends()) }

func (r Report) groupBy(backend bool) []group {
	bySubject := map[Subject][]framework.Result{}
	for _, result := range r.Results {
		subject := Subject{Provider: result.Provider, Scenario: result.Scenario}
		if backend {
			subject.Backend = cmp.Or(result.Backend, r.Backend)
		}
		bySubject[subject] = append(bySubject[subject], result)
	}
	var groups []group
	for subject, results := range bySubject {
		slices.SortStableFunc(results, func(a, b framework.Result) int { return rank(a.Verdict) - rank(b.Verdict) })
		groups = append(groups, group{Subject: subject, results: results})
	}
	slices.SortFunc(groups, func(a, b group) int {
		return cmp.Or(
			rank(a.worst().Verdict)-rank(b.worst().Verdict),
			strings.Compare(a.target(), b.target()),
			strings.Compare(a.Scenario, b.Scenario),
		)
	})
	return groups
}

func (r Report) backends() []string {
	backends := sets.New(string(r.Backend))
	for _, result := range r.Results {
		backends.Insert(string(result.Backend))
	}
	return sets.List(backends.Delete(""))
}

func (r Report) hasSeveralBackends() bool { return len(r.backends()) > 1 }

func (g group) worst() framework.Result { return g.results[0] }

func (g group) count(verdict framework.Verdict) int { return Report{Results: g.results}.Count(verdict) }

// rate gives a verdict and, if there are several runs, how many of them got it.
func (g group) rate(verdict framework.Verdict) string {
	if len(g.results) == 1 || verdict == framework.Skipped && g.worst().Verdict == verdict {
		return string(verdict)
	}
	return fmt.Sprintf("%s %d/%d", verdict, g.count(verdict), len(g.results))
}

// verdicts gives the rate of each verdict that any run got.
func (g group) verdicts() string {
	var rates []string
	for _, result := range slices.CompactFunc(slices.Clone(g.results), haveSameVerdict) {
		rates = append(rates, g.rate(result.Verdict))
	}
	return strings.Join(rates, ", ")
}

func haveSameVerdict(a, b framework.Result) bool { return a.Verdict == b.Verdict }

// outcomes splits a group into the runs that ended alike, worst first.
func (g group) outcomes() [][]framework.Result {
	var outcomes [][]framework.Result
	index := map[string]int{}
	for _, result := range g.results {
		key := string(result.Verdict) + " " + symptom(result)
		if _, seen := index[key]; !seen {
			index[key] = len(outcomes)
			outcomes = append(outcomes, nil)
		}
		outcomes[index[key]] = append(outcomes[index[key]], result)
	}
	return outcomes
}

// symptom says what went wrong without the names, which differ from run to run.
func symptom(result framework.Result) string { return strings.Join(symptoms(result), "; ") }

func symptoms(result framework.Result) []string {
	if result.KnownIssue != nil {
		return []string{result.KnownIssue.ID}
	}
	found := sets.New[string]()
	for _, v := range result.Violations {
		found.Insert(strings.TrimSpace(fmt.Sprintf("%s: %s %s %s", v.Invariant, v.Kind, v.Reason, v.That)))
	}
	if len(found) == 0 {
		return []string{result.Reason}
	}
	return sets.List(found)
}

// A Rate says how many runs of one subject got each verdict.
type Rate struct {
	Subject
	Runs     int                       `json:"runs"`
	Verdicts map[framework.Verdict]int `json:"verdicts"`
}

// rates leaves out what ran only once.
func (r Report) rates() []Rate {
	var rates []Rate
	for _, g := range r.groups() {
		if len(g.results) == 1 || g.worst().Verdict == framework.Skipped {
			continue
		}
		rate := Rate{Subject: g.Subject, Runs: len(g.results), Verdicts: map[framework.Verdict]int{}}
		for _, result := range g.results {
			rate.Verdicts[result.Verdict]++
		}
		rates = append(rates, rate)
	}
	return rates
}
