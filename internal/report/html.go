package report

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

//go:embed page.html
var pageTemplate string

// These keep the page of a long run quick to open. The worst results come first, and so get their share.
const (
	// pageBudget is about how many bytes go to charts, logs and whole details.
	pageBudget     = 2 << 20
	longestDetails = 16_000
	briefDetails   = 600
	mostListed     = 100
)

// A page is what page.html shows.
type page struct {
	Tally, Error string
	Header       []fact
	Comparison   string
	Changes      []changeLine
	Targets      []string
	Rows         []*row
	Skipped      []fact
	Sections     []*section
}

type changeLine struct{ Kind, Class, Subject, Detail, ID string }

// A row has a cell for each target, and a cell a link for each verdict.
type row struct {
	Scenario string
	Cells    [][]link
}

type link struct {
	Verdict  framework.Verdict
	Text, ID string
}

// A section shows the first of the runs of one subject that ended alike.
type section struct {
	Verdict                     framework.Verdict
	ID, Subject, Mark, Headline string
	Details, BugReport, Folder  string
	IsDiagnosed, IsBrief        bool
	Chart                       *chart
	Leftovers, Log, OtherRuns   []string
}

func symbolOf(verdict framework.Verdict) string {
	return map[framework.Verdict]string{
		framework.Pass:         "✓",
		framework.Fail:         "✗",
		framework.Known:        "▲",
		framework.Inconclusive: "?",
		framework.Skipped:      "–",
	}[verdict]
}

func (r Report) writeHTML(dir string) error {
	parsed, err := template.New("page").Funcs(template.FuncMap{"plain": Plain}).Parse(pageTemplate)
	if err != nil {
		return fmt.Errorf("making report.html: %w", err)
	}
	var out bytes.Buffer
	if err := parsed.Execute(&out, r.page(dir)); err != nil {
		return fmt.Errorf("making report.html: %w", err)
	}
	return write(dir, htmlFile, out.Bytes())
}

func (r Report) page(dir string) page {
	p := page{Tally: r.tally(), Error: r.Error, Header: r.header()}
	groups := r.groups()
	links := map[Subject][]link{}
	budget := pageBudget
	for _, o := range outcomesWorstFirst(groups) {
		result := o.runs[0]
		if result.Verdict == framework.Skipped {
			p.Skipped = append(p.Skipped, fact{Name: o.String(), Value: shorten(result.Reason, briefDetails)})
			continue
		}
		s := r.newSection(o, fmt.Sprint("r", len(p.Sections)+1))
		if budget > 0 {
			s.addAll(readRecord(dir, result), result)
			budget -= s.size()
		}
		p.Sections = append(p.Sections, s)
		hasLink := slices.ContainsFunc(links[o.Subject], func(l link) bool { return l.Verdict == result.Verdict })
		if !hasLink {
			text := symbolOf(result.Verdict) + " " + o.rate(result.Verdict)
			links[o.Subject] = append(links[o.Subject], link{Verdict: result.Verdict, Text: text, ID: s.ID})
		}
	}
	p.addTable(groups, links)
	p.addChanges(r.Comparison, links)
	return p
}

// An outcomeOfGroup is the runs of a group that ended alike.
type outcomeOfGroup struct {
	group
	runs []framework.Result
}

func outcomesWorstFirst(groups []group) []outcomeOfGroup {
	var all []outcomeOfGroup
	for _, g := range groups {
		for _, runs := range g.outcomes() {
			all = append(all, outcomeOfGroup{group: g, runs: runs})
		}
	}
	byVerdict := func(a, b outcomeOfGroup) int { return rank(a.runs[0].Verdict) - rank(b.runs[0].Verdict) }
	slices.SortStableFunc(all, byVerdict)
	return all
}

// newSection returns the brief form, which every outcome gets.
func (r Report) newSection(o outcomeOfGroup, id string) *section {
	result := o.runs[0]
	s := &section{
		Verdict:     result.Verdict,
		ID:          id,
		Subject:     o.String(),
		Mark:        symbolOf(result.Verdict) + " " + string(result.Verdict),
		Details:     shorten(Details(result), briefDetails),
		Folder:      result.Folder,
		IsDiagnosed: result.Diagnosis != nil,
		IsBrief:     true,
	}
	if len(result.Measurements) > 0 {
		s.Headline = headline(result)
	}
	if len(o.results) > 1 {
		s.Mark += fmt.Sprintf(" %d/%d", len(o.runs), len(o.results))
	}
	for _, other := range o.runs[1:min(len(o.runs), mostListed)] {
		s.OtherRuns = append(s.OtherRuns, headline(other)+": "+other.Folder)
	}
	for _, bug := range r.BugReports {
		if result.Verdict == framework.Fail && bug.Subject == o.Subject && bug.Symptom == symptom(result) {
			s.BugReport = bug.File
		}
	}
	return s
}

// addAll adds the whole details, and what the result's timeline shows if it has one.
func (s *section) addAll(t *timeline.Timeline, result framework.Result) {
	s.IsBrief = false
	s.Details = shorten(Details(result), longestDetails)
	if t == nil {
		return
	}
	s.Chart = newChart(t, result)
	for _, leftover := range leftovers(t, result) {
		s.Leftovers = append(s.Leftovers, shorten(leftover, briefDetails))
	}
	if more := len(s.Leftovers) - mostListed; more > 0 {
		s.Leftovers = append(s.Leftovers[:mostListed], fmt.Sprintf("and %d more", more))
	}
	if len(result.Violations) > 0 {
		s.Log = logLines(t)
	}
}

func (s *section) size() int {
	const bytesOfLane = 450
	size := len(s.Details) + len(strings.Join(s.Leftovers, "")) + len(strings.Join(s.Log, ""))
	if s.Chart != nil {
		size += bytesOfLane * len(s.Chart.Lanes)
	}
	return size
}

// addTable takes the groups worst first. A scenario that is skipped everywhere gets no row.
func (p *page) addTable(groups []group, links map[Subject][]link) {
	targets := sets.New[string]()
	for _, g := range groups {
		targets.Insert(g.target())
	}
	p.Targets = sets.List(targets)
	rows := map[string]*row{}
	for _, g := range groups {
		if len(links[g.Subject]) == 0 {
			continue
		}
		if rows[g.Scenario] == nil {
			rows[g.Scenario] = &row{Scenario: g.Scenario, Cells: make([][]link, len(p.Targets))}
			p.Rows = append(p.Rows, rows[g.Scenario])
		}
		rows[g.Scenario].Cells[slices.Index(p.Targets, g.target())] = links[g.Subject]
	}
}

func (p *page) addChanges(c *Comparison, links map[Subject][]link) {
	if c == nil {
		return
	}
	p.Comparison = c.heading()
	classes := map[ChangeKind]string{
		NewlyFailing: "fail", FailingDifferently: "fail", StillFailing: "fail", Fixed: "pass",
	}
	for _, change := range c.listed() {
		line := changeLine{
			Kind:    string(change.Kind),
			Class:   cmp.Or(classes[change.Kind], "known"),
			Subject: change.String(),
			Detail:  shorten(change.Detail, briefDetails),
		}
		if worst := links[change.Subject]; len(worst) > 0 {
			line.ID = worst[0].ID
		}
		p.Changes = append(p.Changes, line)
	}
	for _, manager := range c.Managers {
		p.Changes = append(p.Changes, changeLine{Kind: "manager", Subject: manager})
	}
}
