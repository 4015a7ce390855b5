package report

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/framework"
)

// markdownLimit keeps the summary under the 1 MiB beyond which GitHub drops it.
const markdownLimit = 900_000

var (
	punctuation = regexp.MustCompile(`[[:punct:]]`)
	// plainWords have punctuation only singly and within them, or before a space. Markdown makes nothing of that.
	plainWords = regexp.MustCompile(`^[A-Za-z]([A-Za-z0-9 ]|[-/][A-Za-z0-9]|\.[0-9]|[:;,] )*$`)
)

// cell leaves nothing that Markdown, or the HTML within it, would obey.
func cell(text string) string {
	text = oneLine(text)
	if plainWords.MatchString(text) {
		return text
	}
	return punctuation.ReplaceAllString(text, `\$0`)
}

func (r Report) markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "## Capsize: %s\n\n", r.tally())
	if r.Error != "" {
		fmt.Fprintf(&text, "**The run fell short:** %s\n\n", cell(r.Error))
	}
	text.WriteString(markdownList(r.headerLines()))

	var parts []string
	if c := r.Comparison; c != nil {
		parts = append(parts, "### "+cell(c.heading())+"\n\n"+markdownList(c.lines()))
	}
	groups := r.groups()
	parts = append(parts, markdownTable(withWorst(groups, framework.Fail, framework.Inconclusive, framework.Known)))
	for _, g := range groups {
		for _, alike := range g.outcomes() {
			if rank(alike[0].Verdict) <= rank(framework.Known) {
				parts = append(parts, markdownDetails(alike[0]))
			}
		}
	}
	for _, verdict := range []framework.Verdict{framework.Pass, framework.Skipped} {
		if rows := withWorst(groups, verdict); len(rows) > 0 {
			const folded = "\n<details><summary>%s: %d</summary>\n\n%s\n</details>\n"
			parts = append(parts, fmt.Sprintf(folded, verdict, len(rows), markdownTable(rows)))
		}
	}
	for _, part := range parts {
		if text.Len()+len(part) > markdownLimit {
			return text.String() + "\nThe rest is in report.html.\n"
		}
		text.WriteString(part)
	}
	return text.String()
}

func withWorst(groups []group, verdicts ...framework.Verdict) []group {
	isOther := func(g group) bool { return !slices.Contains(verdicts, g.worst().Verdict) }
	return slices.DeleteFunc(slices.Clone(groups), isOther)
}

func markdownList(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString("- " + cell(line) + "\n")
	}
	return text.String() + "\n"
}

func markdownTable(groups []group) string {
	if len(groups) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("| provider | scenario | verdict | measured | note |\n|---|---|---|---|---|\n")
	for _, g := range groups {
		shown := g.representative()
		verdicts := cell(g.verdicts())
		if isTrouble(shown.Verdict) {
			verdicts = "**" + verdicts + "**"
		}
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s |\n",
			cell(g.target()), cell(g.Scenario), verdicts, cell(headline(shown)), cell(remark(shown)))
	}
	return text.String()
}

func markdownDetails(result framework.Result) string {
	summary := fmt.Sprintf("%s: %s on %s", result.Verdict, oneLine(result.Scenario), oneLine(result.Provider))
	// A pre element that starts a line holds even blank lines as text.
	return fmt.Sprintf("\n<details><summary>%s</summary>\n\n<pre>%s</pre>\n\n</details>\n",
		html.EscapeString(summary), html.EscapeString(shorten(Details(result), longestDetails)))
}
