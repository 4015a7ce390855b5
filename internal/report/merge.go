package report

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/framework"
)

// Merge judges the runs under some folders again, as one report that is to be written in out.
func Merge(out string, dirs ...string) (Report, error) {
	m := merger{
		report:      Report{Merged: true},
		seenDirs:    map[string]bool{},
		seenRecords: map[string]bool{},
		backends:    sets.New[framework.Backend](),
	}
	if err := m.setOutput(out); err != nil {
		return m.report, err
	}
	for _, dir := range dirs {
		if err := m.addDir(dir); err != nil {
			return m.report, err
		}
	}
	if len(m.backends) == 1 {
		m.report.Backend, _ = m.backends.PopAny()
	}
	slices.SortStableFunc(m.report.Results, func(a, b framework.Result) int {
		return cmp.Or(strings.Compare(a.Provider, b.Provider), strings.Compare(a.Scenario, b.Scenario))
	})
	return m.report, nil
}

// A merger takes each record once, even if folders are given twice or lie inside each other.
type merger struct {
	report Report
	// out is the absolute path to which the results' folders are relative.
	out         string
	seenDirs    map[string]bool
	seenRecords map[string]bool
	backends    sets.Set[framework.Backend]
}

func (m *merger) setOutput(given string) error {
	out, err := filepath.Abs(given)
	if err != nil {
		return err
	}
	earlier, err := read(filepath.Join(out, jsonFile))
	if err != nil {
		return err
	}
	if earlier != nil && !earlier.Merged {
		return fmt.Errorf(
			"%s holds a run's own report, which says things that no timeline does; write the merged one elsewhere", out)
	}
	m.out = out
	return nil
}

func (m *merger) addDir(given string) error {
	dir, err := absoluteDir(given)
	if err != nil {
		return err
	}
	if m.seenDirs[dir] {
		return nil
	}
	m.seenDirs[dir] = true

	judged, err := framework.Rejudge(dir)
	if err != nil {
		return err
	}
	before := len(m.report.Results)
	for _, result := range judged {
		m.addResult(dir, result)
	}
	if err := m.carryOver(dir, judged); err != nil {
		return err
	}
	if len(judged) == 0 && len(m.report.Results) == before {
		return errors.New(given + " holds no saved run")
	}
	return nil
}

func absoluteDir(given string) (string, error) {
	dir, err := filepath.Abs(given)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(given)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		return "", errors.New(given + " is not a folder")
	}
	return dir, nil
}

func (m *merger) addResult(dir string, result framework.Result) {
	if result.Folder != "" {
		result.Folder, _ = filepath.Rel(m.out, filepath.Join(dir, result.Folder)) // Both are absolute.
		if m.seenRecords[result.Folder] {
			return
		}
		m.seenRecords[result.Folder] = true
	}
	m.report.Results = append(m.report.Results, result)
}

// An outcome identifies a result that has no folder.
type outcome struct {
	scenario, provider string
	verdict            framework.Verdict
}

func outcomeOf(result framework.Result) outcome {
	return outcome{scenario: result.Scenario, provider: result.Provider, verdict: result.Verdict}
}

// carryOver takes from the runs' own reports what no timeline holds, such as an environment that never started.
func (m *merger) carryOver(dir string, judged []framework.Result) error {
	judgedFolders := map[string]bool{}
	judgedOutcomes := map[outcome]bool{}
	for _, result := range judged {
		judgedFolders[result.Folder] = true
		judgedOutcomes[outcomeOf(result)] = true
	}
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != jsonFile || entry.IsDir() {
			return err
		}
		path := filepath.Join(dir, name)
		own, err := read(path)
		if own == nil || own.Merged {
			return err
		}
		m.addRunFacts(path, own)
		for _, result := range own.Results {
			if result.Folder != "" {
				if judgedFolders[filepath.Join(filepath.Dir(name), result.Folder)] {
					continue
				}
				result = missingRecord(result)
			}
			if !judgedOutcomes[outcomeOf(result)] {
				result.Backend = own.Backend
				m.report.Results = append(m.report.Results, result)
			}
		}
		return nil
	})
}

// addRunFacts adds what a report says of its run as a whole.
func (m *merger) addRunFacts(path string, own *Report) {
	if own.Error != "" {
		m.report.AddError(path + ": " + own.Error)
	}
	if len(own.Explorations) > 0 {
		// Only that file knows of missing shards, and of failures that earlier runs in the folder found.
		if _, err := os.Stat(filepath.Join(filepath.Dir(path), ExplorationFile)); err != nil {
			m.report.AddError(fmt.Sprintf("%s is an exploration's report: %v", path, err))
		}
	}
	m.report.Defect = cmp.Or(m.report.Defect, own.Defect)
	m.report.ExtraClusters = max(m.report.ExtraClusters, own.ExtraClusters)
	m.report.StorageVersionsOnly = m.report.StorageVersionsOnly || own.StorageVersionsOnly
	if own.Command != "" {
		m.report.Runs = append(m.report.Runs, own.Invocation)
	}
	if len(own.Results) > 0 {
		m.backends.Insert(own.Backend)
	}
	listed := m.report.Managers
	for _, manager := range own.Managers {
		if !slices.Contains(listed, manager) {
			m.report.Managers = append(m.report.Managers, manager)
		}
	}
}

// missingRecord replaces a result that cannot be judged again.
func missingRecord(result framework.Result) framework.Result {
	return framework.Result{
		Scenario:   result.Scenario,
		Provider:   result.Provider,
		Verdict:    framework.Inconclusive,
		Reason:     "its record, " + result.Folder + ", is missing",
		Violations: []framework.Violation{},
	}
}
