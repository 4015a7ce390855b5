package explore

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/shard"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/sys/atomicfile"
)

// A Merged is the explorations under some folders, with the shards of each made one.
type Merged struct {
	// out is the absolute path of the folder that it is written to.
	out    string
	wholes []*whole
}

// A whole is one exploration. Until it is written, its findings' files and its runs' folders are absolute paths.
type whole struct {
	State
	// runs has the trial that each folder belongs to. Two explorations may have tried one plan.
	runs map[string]Trial
}

// Merge reads the explorations under some folders. There may be none.
func Merge(out string, dirs ...string) (*Merged, error) {
	out, err := filepath.Abs(out)
	if err != nil {
		return nil, err
	}
	files, err := findStates(dirs)
	if err != nil {
		return nil, err
	}
	m := &Merged{out: out}
	for _, file := range files {
		part, err := readState(file)
		if err != nil {
			return nil, err
		}
		if part.Merged {
			continue // Its runs are elsewhere.
		}
		part.rebase(filepath.Dir(file))
		m.wholeOf(part).add(part)
	}
	return m, nil
}

func findStates(dirs []string) ([]string, error) {
	var files []string
	for _, given := range dirs {
		dir, err := filepath.Abs(given)
		if err != nil {
			return nil, err
		}
		err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == stateFile && !entry.IsDir() {
				files = append(files, filepath.Join(dir, name))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// rebase makes the paths in a state absolute.
func (s *State) rebase(dir string) {
	for i, finding := range s.Findings {
		s.Findings[i].File = filepath.Join(dir, finding.File)
		s.Findings[i].Result.Folder = filepath.Join(dir, finding.Result.Folder)
	}
	for i, trial := range s.Trials {
		if trial.Folder != "" {
			s.Trials[i].Folder = filepath.Join(dir, trial.Folder)
		}
	}
}

func (m *Merged) wholeOf(part *State) *whole {
	for _, w := range m.wholes {
		if w.subject() == part.subject() && w.Digest == part.Digest {
			return w
		}
	}
	w := &whole{State: *part, runs: map[string]Trial{}}
	w.Merged = true
	w.Shards = nil
	w.Trials = []Trial{}
	w.Findings = []Finding{}
	w.SuiteFailures = nil
	w.Pending = 0
	m.wholes = append(m.wholes, w)
	return w
}

func (w *whole) add(part *State) {
	w.Shards = append(w.Shards, part.Shards...)
	slices.Sort(w.Shards)
	w.Shards = slices.Compact(w.Shards)
	w.Pending += part.Pending
	w.ExtraClusters = max(w.ExtraClusters, part.ExtraClusters)
	w.StorageVersionsOnly = w.StorageVersionsOnly || part.StorageVersionsOnly

	// A write that only one shard saw is a point all the same, or its faults would be missed and not counted.
	for _, point := range part.Lifecycle.Points {
		if w.Lifecycle.lacks(point) {
			w.Lifecycle.Points = append(w.Lifecycle.Points, point)
		}
	}
	for i := range w.Lifecycle.Points {
		w.Lifecycle.Points[i].Order = i
	}
	trials := w.trialsByName()
	for _, trial := range part.Trials {
		w.runs[trial.Folder] = trial
		earlier, found := trials[trial.Plan.String()]
		if !found || gravity(trial.Outcome) > gravity(earlier.Outcome) {
			w.putTrial(trial)
		}
	}
	for _, finding := range part.Findings {
		w.addFinding(finding)
	}
	for _, failure := range part.SuiteFailures {
		failure.Folder = "" // It is relative to the shard's.
		w.SuiteFailures = append(w.SuiteFailures, failure)
	}
}

// gravity says which outcome stands, where two explorations tried one plan.
func gravity(outcome Outcome) int {
	return slices.Index([]Outcome{Split, Unreached, Held, Known, Suspect, Unconfirmed, Confirmed}, outcome)
}

// addFinding keeps the smallest plan for each violation.
func (w *whole) addFinding(finding Finding) {
	group := w.findingOf(finding.Violation)
	if group == nil {
		w.Findings = append(w.Findings, finding)
		return
	}
	if len(finding.Plan) < len(group.Plan) {
		*group, finding = finding, *group
	}
	group.Duplicates = append(group.Duplicates, finding.Duplicates...)
	if !finding.Plan.equals(group.Plan) {
		group.Duplicates = append(group.Duplicates, finding.Plan.String())
	}
}

// missingShard names one that no folder had, or returns "".
func (w *whole) missingShard() string {
	for _, text := range w.Shards {
		present, _ := shard.Parse(text) // It was validated as it was read.
		for index := 1; index <= present.Count; index++ {
			wanted := shard.Shard{Index: index, Count: present.Count}
			if !slices.Contains(w.Shards, wanted.String()) {
				return wanted.String()
			}
		}
	}
	return ""
}

func (w *whole) hasFailures() bool {
	isFailure := func(t Trial) bool { return gravity(t.Outcome) > gravity(Known) }
	return len(w.SuiteFailures) > 0 || slices.ContainsFunc(w.Trials, isFailure)
}

// Amend gives a merged report what only the explorations know: their coverage, and which runs they set aside.
func (m *Merged) Amend(r *report.Report) {
	for _, w := range m.wholes {
		r.Explorations = append(r.Explorations, w.forReport())
		for i, result := range r.Results {
			if trial, found := w.runs[filepath.Join(m.out, result.Folder)]; found {
				r.Results[i] = w.reconsider(trial, result)
			}
		}
	}
	showsNoFailure := r.Count(framework.Fail)+r.Count(framework.Inconclusive) == 0
	for _, w := range m.wholes {
		if missing := w.missingShard(); missing != "" {
			const format = "the exploration of %s lacks the shard %s; it has %s"
			r.AddError(fmt.Sprintf(format, w.subject(), missing, strings.Join(w.Shards, ", ")))
		}
		if showsNoFailure && w.hasFailures() {
			r.AddError(fmt.Sprintf("the exploration of %s has a failure that no saved run shows", w.subject()))
		}
	}
}

// Write saves each exploration with the scenarios of its findings, and returns their summaries.
// Where there are several, each gets a folder.
func (m *Merged) Write() (string, error) {
	var summaries strings.Builder
	for _, w := range m.wholes {
		dir := m.out
		if len(m.wholes) > 1 {
			dir = filepath.Join(m.out, strings.Trim(hyphenate("explore "+w.subject()+" "+w.Digest), "-"))
		}
		if err := w.write(dir); err != nil {
			return "", fmt.Errorf("merging the exploration of %s: %w", w.subject(), err)
		}
		fmt.Fprintf(&summaries, "\nThe exploration of %s:\n%s", w.subject(), w.Summary())
	}
	return summaries.String(), nil
}

func (w *whole) write(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, foundDir), 0o755); err != nil {
		return err
	}
	for i := range w.Findings {
		finding := &w.Findings[i]
		text, err := os.ReadFile(finding.File)
		if err != nil {
			return err
		}
		finding.File = fileFor(finding.Violation)
		finding.Result.Folder, _ = filepath.Rel(dir, finding.Result.Folder) // Both are absolute.
		if err := atomicfile.Write(filepath.Join(dir, finding.File), text, 0o644); err != nil {
			return err
		}
	}
	for i, trial := range w.Trials {
		if trial.Folder != "" {
			w.Trials[i].Folder, _ = filepath.Rel(dir, trial.Folder)
		}
	}
	return w.save(dir)
}
