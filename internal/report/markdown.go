package report

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/capsize-e2e/capsize/framework"
)

// markdownLimit keeps the summary under the 1 MiB beyond which GitHub drops it.
const markdownLimit = 900_000

var punctuation = regexp.MustCompile(`[[:punct:]]`)

// cell leaves nothing that Markdown, or the HTML within it, would obey.
func cell(text string) string { return punctuation.ReplaceAllString(oneLine(text), `\$0`) }

func (r Report) markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "## Capsize: %s\n\n", r.tally())
	if r.Error != "" {
		fmt.Fprintf(&text, "**The run fell short:** %s\n\n", cell(r.Error))
	}
	if lines := r.managerLines(); len(lines) > 0 {
		text.WriteString("Managers:\n\n")
		for _, line := range lines {
			fmt.Fprintf(&text, "- %s\n", cell(line))
		}
		text.WriteString("\n")
	}
	text.WriteString("| provider | scenario | verdict | measured | note |\n|---|---|---|---|---|\n")
	for _, result := range r.Results {
		text.WriteString(markdownRow(result))
	}
	for _, verdict := range []framework.Verdict{framework.Fail, framework.Inconclusive, framework.Known} {
		for _, result := range r.Results {
			if result.Verdict != verdict {
				continue
			}
			details := markdownDetails(result)
			if text.Len()+len(details) > markdownLimit {
				return text.String() + "\nThe rest is in report.html.\n"
			}
			text.WriteString(details)
		}
	}
	return text.String()
}

func markdownRow(result framework.Result) string {
	verdict := cell(string(result.Verdict))
	if result.Verdict == framework.Fail || result.Verdict == framework.Inconclusive {
		verdict = "**" + verdict + "**"
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s |\n",
		cell(result.Provider), cell(result.Scenario), verdict, cell(headline(result)), cell(remark(result)))
}

func markdownDetails(result framework.Result) string {
	summary := fmt.Sprintf("%s: %s on %s", result.Verdict, oneLine(result.Scenario), oneLine(result.Provider))
	// A pre element that starts a line holds even blank lines as text.
	return fmt.Sprintf("\n<details><summary>%s</summary>\n\n<pre>%s</pre>\n\n</details>\n",
		html.EscapeString(summary), html.EscapeString(Details(result)))
}
