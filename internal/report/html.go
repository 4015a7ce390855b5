package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

//go:embed page.html
var pageTemplate string

// A page is what page.html shows.
type page struct {
	Tally, Error, Defect string
	Providers, Managers  []string
	Rows                 []row
	Sections             []*section
}

// A row has a cell for each provider, and a cell a section for each repeat.
type row struct {
	Scenario string
	Cells    [][]*section
}

type section struct {
	framework.Result
	ID, Symbol, Headline, Details string
	Chart                         *chart
	Leftovers, Log                []string
}

var verdictSymbols = map[framework.Verdict]string{
	framework.Pass:         "✓",
	framework.Fail:         "✗",
	framework.Known:        "▲",
	framework.Inconclusive: "?",
	framework.Skipped:      "–",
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
	p := page{Tally: r.tally(), Error: r.Error, Defect: r.Defect, Managers: r.managerLines()}
	charted := chartedResults(r.Results)
	for i, result := range r.Results {
		s := &section{
			Result:  result,
			ID:      fmt.Sprint("r", i+1),
			Symbol:  verdictSymbols[result.Verdict],
			Details: Details(result),
		}
		if charted[i] {
			s.addRecord(dir)
		}
		p.Sections = append(p.Sections, s)
		p.Providers = append(p.Providers, result.Provider)
	}
	slices.Sort(p.Providers)
	p.Providers = slices.Compact(p.Providers)
	p.Rows = tableRows(p.Sections, p.Providers)
	return p
}

func tableRows(sections []*section, providers []string) []row {
	byScenario := map[string][]*section{}
	for _, s := range sections {
		byScenario[s.Scenario] = append(byScenario[s.Scenario], s)
	}
	var rows []row
	for _, scenario := range slices.Sorted(maps.Keys(byScenario)) {
		cells := make([][]*section, len(providers))
		for _, s := range byScenario[scenario] {
			column := slices.Index(providers, s.Provider)
			cells[column] = append(cells[column], s)
		}
		rows = append(rows, row{Scenario: scenario, Cells: cells})
	}
	return rows
}

// chartedResults picks, by index, the results whose records are drawn, worst first.
// The limit keeps the report of a long run quick to write and to open.
func chartedResults(results []framework.Result) map[int]bool {
	const maxCharts = 200
	charted := map[int]bool{}
	worstFirst := []framework.Verdict{framework.Fail, framework.Inconclusive, framework.Known, framework.Pass}
	for _, verdict := range worstFirst {
		for i, result := range results {
			if result.Verdict == verdict && result.Folder != "" && len(charted) < maxCharts {
				charted[i] = true
			}
		}
	}
	return charted
}

// addRecord adds what the result's timeline shows.
func (s *section) addRecord(dir string) {
	t, err := timeline.ReadFile(filepath.Join(dir, s.Folder, timeline.File))
	if err != nil || len(t.Events) == 0 {
		return // The result says all that there is to say.
	}
	s.Headline = headline(s.Result)
	s.Chart = newChart(t, s.Result)
	s.Leftovers = leftovers(t, s.Result)
	if len(s.Violations) == 0 {
		return
	}
	for _, e := range t.Events {
		if e.Snapshot != nil {
			s.Log = append(s.Log, e.Snapshot.Log...)
		}
	}
}

// leftovers lists what was leaked or, after a hang, all that was still there when the bound ran out.
func leftovers(t *timeline.Timeline, result framework.Result) []string {
	var names []string
	for _, v := range result.Violations {
		if v.Invariant == chaos.NoLeak {
			names = append(names, v.Message)
		}
	}
	state := stateAtFirstHang(t)
	if state == nil {
		return names
	}
	for _, o := range timeline.Present(state.Objects) {
		if o.Namespace != t.Namespace {
			continue
		}
		name := o.String()
		if len(o.Finalizers) > 0 {
			name += ", held by " + strings.Join(o.Finalizers, ", ")
		}
		names = append(names, name)
	}
	for _, r := range state.OwnResources() {
		names = append(names, fmt.Sprintf("%s %s (ID %s), in the inventory", r.Kind, r.Name, r.ID))
	}
	return names
}

// stateAtFirstHang returns nil if every deletion ended in time.
func stateAtFirstHang(t *timeline.Timeline) *timeline.State {
	for _, e := range t.Events {
		if e.Window == nil || e.Window.Invariant != chaos.Terminates {
			continue
		}
		state := t.Replay(min(e.At, e.Window.Deadline()), nil)
		if !check.Satisfied(state, *e.Window) {
			return state
		}
	}
	return nil
}
