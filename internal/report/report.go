// Package report presents results: as report.json, JUnit, HTML and Markdown, and for a terminal.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/sys/atomicfile"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// The exit statuses of a run.
const (
	ExitPass         = 0
	ExitFail         = 1
	ExitBadInput     = 2
	ExitInconclusive = 3
)

// The files of a report.
const (
	jsonFile     = "report.json"
	htmlFile     = "report.html"
	markdownFile = "summary.md"
	junitFile    = "junit.e2e_suite.1.xml"
)

// ExplorationFile lies beside the report of an exploration.
const ExplorationFile = "explore.json"

// A Report is the content of report.json.
type Report struct {
	SchemaVersion int               `json:"schemaVersion"`
	Backend       framework.Backend `json:"backend,omitempty"`
	Defect        string            `json:"defect,omitempty"`
	// ExtraClusters and StorageVersionsOnly are the options that save time, and that the controllers can notice.
	ExtraClusters       int  `json:"extraClusters,omitempty"`
	StorageVersionsOnly bool `json:"storageVersionsOnly,omitempty"`
	Invocation
	// StartSeconds is how long the management cluster took to be ready, builds included.
	StartSeconds float64 `json:"startSeconds,omitempty"`
	// Managers says what was tested.
	Managers []framework.Manager `json:"managers,omitempty"`
	// Merged marks a report that was made from saved runs, and is no run's own.
	Merged bool `json:"merged,omitempty"`
	// Runs are those that a merged report was made from.
	Runs []Invocation `json:"runs,omitempty"`
	// Explorations says how much the runs have covered, if they were those of `capsize explore`.
	Explorations []Exploration `json:"explorations,omitempty"`
	// Comparison is set if there is a baseline.
	Comparison *Comparison `json:"comparison,omitempty"`
	// Rates and BugReports follow from the results, and are filled in as the report is written.
	Rates      []Rate      `json:"rates,omitempty"`
	BugReports []BugReport `json:"bugReports,omitempty"`
	// Error says why the run as a whole fell short, if it did.
	Error   string             `json:"error,omitempty"`
	Results []framework.Result `json:"results"`
}

// An Exploration has Tried some Of the single faults of its Subject.
type Exploration struct {
	Subject string `json:"subject"`
	Tried   int    `json:"tried"`
	Of      int    `json:"of"`
}

// An Invocation says how a report came about.
type Invocation struct {
	Command string `json:"command,omitempty"`
	// Seed is nil for a command that makes no random choice.
	Seed      *uint64   `json:"seed,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	// Capsize is the version of this program.
	Capsize string `json:"capsize,omitempty"`
}

// New returns the report of a run that has no results yet.
func New(options framework.Options) Report {
	return Report{
		Backend:             options.Backend,
		Defect:              options.Defect,
		ExtraClusters:       options.ExtraClusters,
		StorageVersionsOnly: options.StorageVersionsOnly,
	}
}

// AddError adds a reason why the run as a whole fell short.
func (r *Report) AddError(reason string) { r.Error = strings.TrimSpace(r.Error + "\n" + reason) }

// Count returns how many results have a verdict.
func (r Report) Count(verdict framework.Verdict) int {
	count := 0
	for _, result := range r.Results {
		if result.Verdict == verdict {
			count++
		}
	}
	return count
}

// ExitStatus sums the report up.
func (r Report) ExitStatus() int {
	switch {
	case r.Count(framework.Fail) > 0:
		return ExitFail
	case r.Count(framework.Inconclusive) > 0 || r.Error != "":
		return ExitInconclusive
	case r.Count(framework.Skipped) == len(r.Results) && !r.hasTriedFaults():
		return ExitBadInput
	}
	return ExitPass
}

// hasTriedFaults holds for an exploration with coverage. One that is continued may have nothing left to run.
func (r Report) hasTriedFaults() bool {
	return slices.ContainsFunc(r.Explorations, func(e Exploration) bool { return e.Tried > 0 })
}

// Write writes all the forms but JUnit, which under Ginkgo is its own to write.
func (r Report) Write(dir string) error {
	var bugsErr error
	r.BugReports, bugsErr = r.writeBugReports(dir)
	return errors.Join(bugsErr, r.WriteJSON(dir), r.writeHTML(dir), write(dir, markdownFile, []byte(r.markdown())))
}

// WriteJSON writes report.json in a folder.
func (r Report) WriteJSON(dir string) error {
	r.SchemaVersion = 1
	r.Rates = r.rates()
	if r.Results == nil {
		r.Results = []framework.Result{} // Readers expect a list, and not null.
	}
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return fmt.Errorf("encoding the report: %w", err)
	}
	return write(dir, jsonFile, append(data, '\n'))
}

func write(dir, name string, data []byte) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	if err := atomicfile.Write(filepath.Join(dir, name), data, 0o644); err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return nil
}

// read returns a report.json, or nil if it is absent or some other tool's.
func read(path string) (*Report, error) {
	data, err := timeline.ReadRecord(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading a report: %w", err)
	}
	var r Report
	ours := json.Unmarshal(data, &r) == nil && r.SchemaVersion > 0
	if !ours {
		return nil, nil
	}
	return &r, nil
}
