package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/runner/artifacts"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	bugsFolder = "bugs"
	// bugMark ends each bug report, so that a later run removes no file of a user's.
	bugMark = "<!-- Written by Capsize -->\n"
)

// A BugReport is a Markdown file about one way in which a subject failed.
type BugReport struct {
	Subject
	Symptom string `json:"symptom"`
	// File is relative to the report's folder.
	File string `json:"file"`
}

// writeBugReports replaces those of any earlier run.
func (r Report) writeBugReports(dir string) ([]BugReport, error) {
	errs := []error{removeBugReports(filepath.Join(dir, bugsFolder))}
	var written []BugReport
	for _, g := range r.groups() {
		for _, alike := range g.outcomes() {
			if alike[0].Verdict != framework.Fail {
				continue
			}
			name := freeName(filepath.Join(dir, bugsFolder), g.Subject)
			errs = append(errs, write(filepath.Join(dir, bugsFolder), name, []byte(r.bugReport(dir, g, alike))))
			file := bugsFolder + "/" + name
			written = append(written, BugReport{Subject: g.Subject, Symptom: symptom(alike[0]), File: file})
		}
	}
	return written, errors.Join(errs...)
}

func removeBugReports(dir string) error {
	entries, _ := os.ReadDir(dir) // A folder that is not there has none.
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !entry.Type().IsRegular() {
			continue
		}
		data, err := timeline.ReadRecord(path)
		if err != nil || !bytes.HasSuffix(data, []byte(bugMark)) {
			continue
		}
		if err := os.Remove(path); err != nil {
			return fmt.Errorf("removing an earlier bug report: %w", err)
		}
	}
	return nil
}

var notInFileName = regexp.MustCompile(`[^A-Za-z0-9]+`)

func freeName(dir string, subject Subject) string {
	const longest = 120
	stem := strings.Trim(notInFileName.ReplaceAllString(subject.target()+"-"+subject.Scenario, "-"), "-")
	stem = cmp.Or(stem[:min(len(stem), longest)], "failure")
	name := stem + ".md"
	for n := 2; exists(filepath.Join(dir, name)); n++ {
		name = fmt.Sprint(stem, "-", n, ".md")
	}
	return name
}

// bugReport follows the headings of Cluster API's issue template.
func (r Report) bugReport(dir string, g group, alike []framework.Result) string {
	result := alike[0]
	var text strings.Builder
	fmt.Fprintf(&text, "# %s\n\n", cell(shorten(g.String()+": "+symptom(result), 200)))

	text.WriteString("### What steps did you take and what happened?\n\n")
	text.WriteString(replaySteps(dir, result))
	fmt.Fprintf(&text, "It failed like this in %d of %d runs:\n\n", len(alike), len(g.results))
	happened := []string{result.Reason}
	if len(result.Violations) > 0 {
		happened = nil
	}
	for _, v := range result.Violations {
		happened = append(happened, fmt.Sprintf("%s (%s): %s: %s", v.Invariant, v.Reason, v.Object, v.Message))
	}
	text.WriteString(fenced("text", strings.Join(happened, "\n")))
	if d := result.Diagnosis; d != nil {
		// The way out is for the cluster of that run, which has gone.
		text.WriteString("The diagnosis:\n\n" + fenced("text", diagnosis.Diagnosis{Trees: d.Trees}.String()))
	}
	if k := result.ProbableIssue; k != nil {
		fmt.Fprintf(&text, "This is probably %s: %s\n\n", cell(k.ID), cell(k.Link))
	}

	text.WriteString("### What did you expect to happen?\n\n" + markdownList(expectations(result)))
	text.WriteString("### Versions\n\n" + fenced("text", strings.Join(r.headerLines(), "\n")))
	if len(result.Notes) > 0 {
		text.WriteString("### Anything else you would like to add?\n\n" + markdownList(result.Notes))
	}
	if lines := logLines(readRecord(dir, result)); len(lines) > 0 {
		const mostLines = 25 // GitHub takes an issue of up to 65,536 characters.
		log := fenced("text", strings.Join(lines[max(0, len(lines)-mostLines):], "\n"))
		text.WriteString("<details><summary>Log lines near the failure</summary>\n\n" + log + "</details>\n\n")
	}
	return text.String() + bugMark
}

func replaySteps(dir string, result framework.Result) string {
	scenario := scenarioText(dir, result)
	command := replayCommand(result)
	switch {
	case scenario == "" && command == "":
		return ""
	case scenario == "":
		return "Run:\n\n" + fenced("sh", result.Repeat)
	case command == "":
		return "Run this Capsize scenario:\n\n" + fenced("yaml", scenario)
	}
	return "Save this Capsize scenario as `scenario.yaml`:\n\n" + fenced("yaml", scenario) +
		"Then run:\n\n" + fenced("sh", command)
}

// scenarioText falls back on today's catalogue, for a record that has not kept its scenario.
func scenarioText(dir string, result framework.Result) string {
	saved, err := timeline.ReadRecord(filepath.Join(dir, result.Folder, artifacts.ScenarioFile))
	if err == nil && result.Folder != "" {
		return string(saved)
	}
	builtin, _ := scenarios.Builtin(nil) // A bug report can do without it.
	for _, s := range builtin {
		if s.Name == result.Scenario {
			text, _ := scenarios.Format(s)
			return string(text)
		}
	}
	return ""
}

// replayCommand has the result's own command run the file in the bug report.
func replayCommand(result framework.Result) string {
	_, flags, found := strings.Cut(result.Repeat, " --provider ")
	if !found || !strings.HasPrefix(result.Repeat, "capsize run ") {
		return result.Repeat
	}
	return "capsize run scenario.yaml --provider " + flags
}

func expectations(result framework.Result) []string {
	var lines []string
	for _, v := range result.Violations {
		line := "No violation of the invariant " + string(v.Invariant)
		isItsMiss := func(m framework.Measurement) bool { return m.Invariant == v.Invariant && !m.Met }
		if at := slices.IndexFunc(result.Measurements, isItsMiss); at >= 0 {
			line += fmt.Sprintf(", whose bound is %.0fs", result.Measurements[at].BoundSeconds)
		}
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return []string{"That the scenario passes"}
	}
	return lines
}

// fenced uses a fence that is longer than any in the text, so that the text cannot end it.
func fenced(language, text string) string {
	text = Plain(strings.TrimRight(text, "\n"))
	if language == "text" {
		text = shorten(text, longestDetails)
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + language + "\n" + text + "\n" + fence + "\n\n"
}
