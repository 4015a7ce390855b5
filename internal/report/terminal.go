package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/framework"
)

// A Style says how much a terminal gets, and in what form.
type Style struct {
	// Verbose gives every result a row, and known issues their details.
	Verbose bool
	Color   bool
}

// Paint colours a text by a verdict. The text must have been through Plain.
func (s Style) Paint(verdict framework.Verdict, text string) string {
	colors := map[framework.Verdict]string{framework.Fail: "31", framework.Inconclusive: "35", framework.Known: "33"}
	if !s.Color || colors[verdict] == "" {
		return text
	}
	return "\x1b[" + colors[verdict] + "m" + text + "\x1b[0m"
}

// Line gives one result in one line.
func Line(result framework.Result) string {
	line := fmt.Sprintf("%-12s %s %s (%.0fs)", result.Verdict, result.Provider, result.Scenario, result.Seconds)
	if result.Verdict != framework.Pass {
		line += ": " + shorten(oneLine(result.Reason), 100)
	}
	return strings.ReplaceAll(Plain(line), "\n", " ")
}

// Summary gives what was tested, a table, the details of what went wrong, and what has changed.
func (r Report) Summary(style Style) string {
	var text strings.Builder
	for _, line := range r.headerLines() {
		text.WriteString(line + "\n")
	}
	text.WriteString("\n" + r.table(style) + "\n")
	text.WriteString(r.Troubles(style))
	text.WriteString(r.knownIssueLines())
	text.WriteString(r.kindHint(style))
	if c := r.Comparison; c != nil {
		text.WriteString(oneLine(c.heading()) + "\n")
		for _, line := range c.lines() {
			text.WriteString("  " + oneLine(line) + "\n")
		}
	}
	text.WriteString(r.tally() + "\n")
	if r.Error != "" {
		text.WriteString(Plain(r.Error) + "\n")
	}
	return text.String()
}

// Troubles gives the details of what went wrong, once for each way in which it did.
func (r Report) Troubles(style Style) string {
	var text strings.Builder
	told := map[string]bool{}
	for _, g := range r.groups() {
		for _, alike := range g.outcomes() {
			result := alike[0]
			violated := result.Verdict == framework.Fail || (result.Verdict == framework.Known && style.Verbose)
			// When the cluster dies, every scenario is inconclusive for the same reason.
			newlyInconclusive := result.Verdict == framework.Inconclusive && !told[result.Reason]
			if !violated && !newlyInconclusive {
				continue
			}
			told[result.Reason] = true
			title, rest, _ := strings.Cut(Details(result), "\n")
			if len(g.results) > 1 {
				title += fmt.Sprintf(", in %d of %d runs", len(alike), len(g.results))
			}
			text.WriteString(style.Paint(result.Verdict, title) + "\n" + rest + "\n\n")
		}
	}
	return text.String()
}

func (r Report) knownIssueLines() string {
	lines := sets.New[string]()
	for _, result := range r.Results {
		if k := result.KnownIssue; k != nil {
			lines.Insert(oneLine("known issue "+k.ID+": "+k.Link) + "\n")
		}
	}
	return strings.Join(sets.List(lines), "")
}

// table has what went wrong at its top.
func (r Report) table(style Style) string {
	rows := r.groups()
	if !style.Verbose {
		rows = fold(rows)
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PROVIDER\tSCENARIO\tVERDICT\tTIME\tMEASURED\tNOTE")
	for _, row := range rows {
		shown := row.representative()
		fmt.Fprintf(table, "%s\t%s\t%s\t%.0fs\t%s\t%s\n",
			oneLine(row.target()), oneLine(row.Scenario), oneLine(row.verdicts()),
			shown.Seconds, oneLine(headline(shown)), remark(shown))
	}
	_ = table.Flush() // A strings.Builder cannot fail.

	// Colour comes last, since its codes would count as width.
	lines := strings.Split(text.String(), "\n")
	for i, row := range rows {
		lines[i+1] = style.Paint(row.worst().Verdict, strings.TrimRight(lines[i+1], " "))
	}
	return strings.Join(lines, "\n")
}

// representative returns the worst result or, among passes, the slowest with the notes of all.
func (g group) representative() framework.Result {
	if g.worst().Verdict != framework.Pass {
		return g.worst()
	}
	slowest := slices.MaxFunc(g.results, func(a, b framework.Result) int { return cmp.Compare(a.Seconds, b.Seconds) })
	slowest.Notes = nil
	for _, result := range g.results {
		slowest.Notes = append(slowest.Notes, result.Notes...)
	}
	return slowest
}

// fold drops what was skipped from a long table, and gives the passes of each GROUP/* one row.
func fold(groups []group) []group {
	const longestUnfolded = 20
	if len(groups) <= longestUnfolded {
		return groups
	}
	var rows []group
	for _, g := range groups {
		if g.worst().Verdict == framework.Skipped {
			continue
		}
		family, _, _ := strings.Cut(g.Scenario, "/")
		last := len(rows) - 1
		joinsLast := last >= 0 && rows[last].worst().Verdict == framework.Pass &&
			rows[last].target() == g.target() && strings.HasPrefix(rows[last].Scenario, family+"/")
		if !joinsLast {
			rows = append(rows, g)
			continue
		}
		rows[last].Scenario = family + "/..."
		rows[last].results = slices.Concat(rows[last].results, g.results)
	}
	return rows
}
