package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/framework"
)

// Details tells all about one result.
func Details(r framework.Result) string {
	var text strings.Builder
	line := func(format string, args ...any) {
		text.WriteString("\n  " + strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "\n    "))
	}
	fmt.Fprintf(&text, "%s on %s: %s", r.Scenario, r.Provider, r.Verdict)
	repeatsViolation := len(r.Violations) > 0 && r.Verdict != framework.Inconclusive && r.ProbableIssue == nil
	if r.Reason != "" && !repeatsViolation {
		line("%s", r.Reason)
	}
	for _, v := range r.Violations {
		line("%s (%s): %s: %s", v.Invariant, v.Reason, v.Object, v.Message)
	}
	if r.Diagnosis != nil {
		line("why:\n%s", r.Diagnosis)
	}
	if k := r.KnownIssue; k != nil {
		line("known issue %s: %s", k.ID, k.Link)
		line("workaround: %s", k.Workaround)
	}
	if k := r.ProbableIssue; k != nil {
		line("probably %s: %s", k.ID, k.Link)
		line("workaround: %s", k.Workaround)
	}
	for _, f := range r.Faults {
		line("fault: %s at %.1fs", f.Fault, f.AtSeconds)
	}
	for _, m := range r.Measurements {
		line("measured: %s", measured(m))
	}
	for _, o := range r.Outages {
		line("outage: %s for %.1fs from %.1fs (recovered: %t, address changed: %t)",
			o.Address, o.Seconds, o.AtSeconds, o.Recovered, o.AddressChanged)
	}
	for _, note := range r.Notes {
		line("note: %s", note)
	}
	if r.Repeat != "" && r.Verdict != framework.Pass {
		line("repeat: %s", r.Repeat)
	}
	if r.Folder != "" {
		line("record: %s", r.Folder)
	}
	return Plain(text.String())
}

func measuredWhat(m framework.Measurement) string {
	return strings.TrimSpace(string(m.Invariant) + " " + string(m.Of))
}

func measured(m framework.Measurement) string {
	what := measuredWhat(m)
	if !m.Met {
		return fmt.Sprintf("%s missed %.0fs", what, m.BoundSeconds)
	}
	return fmt.Sprintf("%s %.1fs of %.0fs", what, m.Seconds, m.BoundSeconds)
}

func (r Report) tally() string {
	return fmt.Sprintf("%d pass, %d known, %d fail, %d inconclusive, %d skipped",
		r.Count(framework.Pass), r.Count(framework.Known), r.Count(framework.Fail),
		r.Count(framework.Inconclusive), r.Count(framework.Skipped))
}

// headline picks the first bound that was missed, or else the first.
func headline(r framework.Result) string {
	if len(r.Measurements) == 0 {
		return "-"
	}
	for _, m := range r.Measurements {
		if !m.Met {
			return measured(m)
		}
	}
	return measured(r.Measurements[0])
}

// remark fits a result's reason and notes into one cell of a table.
func remark(r framework.Result) string {
	const width = 70
	var parts []string
	for _, text := range append([]string{r.Reason}, r.Notes...) {
		if strings.HasPrefix(text, "forced:") {
			text = "forced clean-up"
		}
		if text != "" && !slices.Contains(parts, text) {
			parts = append(parts, text)
		}
	}
	return shorten(oneLine(strings.Join(parts, "; ")), width)
}

func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-3]) + "..."
	}
	return text
}
