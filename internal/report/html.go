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

func (r Report) writeHTML(dir string) error {
	p := page{Tally: r.tally(), Error: r.Error, Defect: r.Defect, Managers: r.managerLines()}
	charted := chartedResults(r.Results)
	byScenario := map[string][]*section{}
	for i, result := range r.Results {
		s := newSection(fmt.Sprint("r", i+1), result)
		if charted[i] {
			s.addRecord(dir)
		}
		p.Sections, p.Providers = append(p.Sections, s), append(p.Providers, result.Provider)
		byScenario[result.Scenario] = append(byScenario[result.Scenario], s)
	}
	p.Providers = slices.Compact(slices.Sorted(slices.Values(p.Providers)))
	for _, scenario := range slices.Sorted(maps.Keys(byScenario)) {
		line := row{Scenario: scenario, Cells: make([][]*section, len(p.Providers))}
		for _, s := range byScenario[scenario] {
			column := slices.Index(p.Providers, s.Provider)
			line.Cells[column] = append(line.Cells[column], s)
		}
		p.Rows = append(p.Rows, line)
	}
	var out bytes.Buffer
	parsed, err := template.New("page").Funcs(template.FuncMap{"plain": Plain}).Parse(pageTemplate)
	if err == nil {
		err = parsed.Execute(&out, p)
	}
	if err != nil {
		return fmt.Errorf("making report.html: %w", err)
	}
	return write(dir, htmlFile, out.Bytes())
}

// chartedResults picks, by index, the results whose records are drawn, worst first.
// The limit keeps the report of a long run quick to write and to open.
func chartedResults(results []framework.Result) map[int]bool {
	const maxCharts = 200
	charted := map[int]bool{}
	for _, verdict := range []framework.Verdict{framework.Fail, framework.Inconclusive, framework.Known, framework.Pass} {
		for i, result := range results {
			if result.Verdict == verdict && result.Folder != "" && len(charted) < maxCharts {
				charted[i] = true
			}
		}
	}
	return charted
}

func newSection(id string, result framework.Result) *section {
	symbols := map[framework.Verdict]string{framework.Pass: "✓", framework.Fail: "✗", framework.Known: "▲", framework.Inconclusive: "?", framework.Skipped: "–"}
	return &section{Result: result, ID: id, Symbol: symbols[result.Verdict], Details: Details(result)}
}

// addRecord adds what the result's timeline shows.
func (s *section) addRecord(dir string) {
	result := s.Result
	t, err := timeline.ReadFile(filepath.Join(dir, result.Folder, timeline.File))
	if err != nil || len(t.Events) == 0 {
		return // The result says all that there is to say.
	}
	s.Headline, s.Chart = headline(result), newChart(t, result)
	if s.Leftovers = leftovers(t, result); len(result.Violations) > 0 {
		for _, e := range t.Events {
			if e.Scene != nil {
				s.Log = append(s.Log, e.Scene.Log...)
			}
		}
	}
}

// leftovers lists what was leaked or, after a hang, all that was still there when the bound ran out.
func leftovers(t *timeline.Timeline, result framework.Result) (names []string) {
	for _, v := range result.Violations {
		if v.Invariant == chaos.NoLeak {
			names = append(names, v.Message)
		}
	}
	for _, e := range t.Events {
		if e.Window == nil || e.Window.Invariant != chaos.Terminates {
			continue
		}
		s := t.Replay(min(e.At, e.Window.Deadline()), nil)
		if check.Satisfied(s, *e.Window) {
			continue
		}
		for _, o := range timeline.Present(s.Objects) {
			if o.Namespace == t.Namespace {
				names = append(names, strings.TrimSuffix(o.String()+", held by "+strings.Join(o.Finalizers, ", "), ", held by "))
			}
		}
		for _, r := range s.OwnResources() {
			names = append(names, fmt.Sprintf("%s %s (ID %s), in the inventory", r.Kind, r.Name, r.ID))
		}
		break
	}
	return names
}
