package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Merge judges the runs under some folders again, as one report that is to be written in out.
func Merge(out string, dirs ...string) (Report, error) {
	merged, seen := Report{Merged: true}, map[string]bool{}
	out, err := filepath.Abs(out)
	if err != nil {
		return merged, err
	}
	earlier, err := read(filepath.Join(out, jsonFile))
	if err != nil {
		return merged, err
	}
	if earlier != nil && !earlier.Merged {
		return merged, errors.New(out + " holds a run's own report, which says things that no timeline does; write the merged one elsewhere")
	}
	for _, given := range dirs {
		dir, err := filepath.Abs(given)
		if info, statErr := os.Stat(given); err == nil && statErr == nil && !info.IsDir() {
			err = errors.New(given + " is not a folder")
		} else if err = cmp.Or(err, statErr); err == nil && seen[dir] {
			continue
		}
		if seen[dir] = true; err != nil {
			return merged, err
		}
		results, err := framework.Rejudge(dir)
		if err != nil {
			return merged, err
		}
		before := len(merged.Results)
		for _, result := range results {
			if result.Folder != "" {
				result.Folder, _ = filepath.Rel(out, filepath.Join(dir, result.Folder)) // Both are absolute.
			}
			if result.Folder == "" || !seen[result.Folder] {
				seen[result.Folder], merged.Results = true, append(merged.Results, result)
			}
		}
		if err := merged.carryOver(dir, results); err != nil {
			return merged, err
		}
		if len(results) == 0 && len(merged.Results) == before {
			return merged, errors.New(given + " holds no saved run")
		}
	}
	slices.SortStableFunc(merged.Results, func(a, b framework.Result) int {
		return cmp.Or(strings.Compare(a.Provider, b.Provider), strings.Compare(a.Scenario, b.Scenario))
	})
	return merged, nil
}

// carryOver takes from the runs' own reports what no timeline holds, such as an environment that never started.
func (r *Report) carryOver(dir string, judged []framework.Result) error {
	type outcome struct {
		scenario, provider string
		verdict            framework.Verdict
	}
	folders, outcomes := map[string]bool{}, map[outcome]bool{}
	for _, result := range judged {
		folders[result.Folder] = true
		outcomes[outcome{result.Scenario, result.Provider, result.Verdict}] = true
	}
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != jsonFile || entry.IsDir() {
			return err
		}
		own, err := read(filepath.Join(dir, name))
		if own == nil || own.Merged {
			return err
		}
		if own.Error != "" {
			r.Error = strings.TrimSpace(r.Error + "\n" + filepath.Join(dir, name) + ": " + own.Error)
		}
		r.Defect = cmp.Or(r.Defect, own.Defect)
		r.addManagers(own.Managers)
		for _, result := range own.Results {
			if result.Folder != "" && !folders[filepath.Join(filepath.Dir(name), result.Folder)] {
				result = framework.Result{Scenario: result.Scenario, Provider: result.Provider, Verdict: framework.Inconclusive,
					Reason: "its record, " + result.Folder + ", is missing", Violations: []framework.Violation{}}
			}
			if result.Folder == "" && !outcomes[outcome{result.Scenario, result.Provider, result.Verdict}] {
				r.Results = append(r.Results, result)
			}
		}
		return nil
	})
}

func (r *Report) addManagers(managers []framework.Manager) {
	listed := map[framework.Manager]bool{}
	for _, m := range r.Managers {
		listed[m] = true
	}
	for _, m := range managers {
		if !listed[m] {
			r.Managers = append(r.Managers, m)
		}
	}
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
	if ours := json.Unmarshal(data, &r) == nil && r.SchemaVersion > 0; !ours {
		return nil, nil
	}
	return &r, nil
}
