package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/hostapi"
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

func measured(m framework.Measurement) string {
	what := strings.TrimSpace(string(m.Invariant) + " " + string(m.Of))
	if !m.Met {
		return fmt.Sprintf("%s missed %.0fs", what, m.BoundSeconds)
	}
	return fmt.Sprintf("%s %.1fs of %.0fs", what, m.Seconds, m.BoundSeconds)
}

// Troubles gives the details of what went wrong.
func (r Report) Troubles() string {
	var text strings.Builder
	told := map[string]bool{}
	for _, result := range r.Results {
		violated := result.Verdict == framework.Fail || result.Verdict == framework.Known
		// When the cluster dies, every scenario is inconclusive for the same reason.
		newlyInconclusive := result.Verdict == framework.Inconclusive && !told[result.Reason]
		if violated || newlyInconclusive {
			told[result.Reason] = true
			text.WriteString(Details(result) + "\n\n")
		}
	}
	return text.String()
}

// Summary gives the troubles, and ends with a short table.
func (r Report) Summary() string {
	var text strings.Builder
	text.WriteString(r.Troubles())
	if lines := r.managerLines(); len(lines) > 0 {
		text.WriteString("Managers:\n  " + strings.Join(lines, "\n  ") + "\n\n")
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PROVIDER\tSCENARIO\tVERDICT\tTIME\tMEASURED\tNOTE")
	for _, result := range r.Results {
		fmt.Fprintf(table, "%s\t%s\t%s\t%.0fs\t%s\t%s\n",
			oneLine(result.Provider), oneLine(result.Scenario), oneLine(string(result.Verdict)),
			result.Seconds, oneLine(headline(result)), remark(result))
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	text.WriteString("\n" + r.tally() + "\n")
	text.WriteString(r.kindHint())
	if r.Error != "" {
		text.WriteString(Plain(r.Error) + "\n")
	}
	return text.String()
}

// managerLines gives each manager's version, and where it came from.
func (r Report) managerLines() []string {
	var lines []string
	for _, m := range r.Managers {
		source := m.Source
		switch m.Source {
		case hostapi.FromBinaries:
			source = "from --binaries, " + m.Path
		case hostapi.FromProfile, hostapi.FromConfig:
			source = "from the " + m.Source + ", " + m.Path
		case hostapi.FromCapsize:
			source = "part of capsize"
		case hostapi.FromCluster:
			source = "as the cluster had it"
		}
		if m.Manifests != "" {
			source += ", with the manifests " + m.Manifests
		}
		lines = append(lines, oneLine(m.Component+" "+cmp.Or(m.Version, "(unknown version)")+": "+source))
	}
	return lines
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
	text := []rune(oneLine(strings.Join(parts, "; ")))
	if len(text) > width {
		return string(text[:width-3]) + "..."
	}
	return string(text)
}
