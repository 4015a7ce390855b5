package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/framework"
)

// Merge judges the runs under some folders again, as one report that is to be written in out.
func Merge(out string, dirs ...string) (Report, error) {
	merged, seen := Report{Merged: true}, map[string]bool{}
	out, err := filepath.Abs(out)
	if err != nil {
		return merged, err
	}
	if _, isOwn := runsOwn(filepath.Join(out, "report.json")); isOwn {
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
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != "report.json" {
			return err
		}
		own, isOwn := runsOwn(filepath.Join(dir, name))
		if !isOwn {
			return nil
		}
		if own.Error != "" {
			r.Error = strings.TrimSpace(r.Error + "\n" + filepath.Join(dir, name) + ": " + own.Error)
		}
		r.Defect = cmp.Or(r.Defect, own.Defect)
		for _, result := range own.Results {
			folder := filepath.Join(filepath.Dir(name), result.Folder)
			if result.Folder != "" && !slices.ContainsFunc(judged, func(other framework.Result) bool { return other.Folder == folder }) {
				result = framework.Result{Scenario: result.Scenario, Provider: result.Provider, Verdict: framework.Inconclusive,
					Reason: "its record, " + result.Folder + ", is missing", Violations: []framework.Violation{}}
			}
			if result.Folder == "" && !slices.ContainsFunc(judged, func(other framework.Result) bool {
				return other.Scenario == result.Scenario && other.Provider == result.Provider && other.Verdict == result.Verdict
			}) {
				r.Results = append(r.Results, result)
			}
		}
		return nil
	})
}

// runsOwn reads a report.json, unless it is some other tool's or a merged one.
func runsOwn(path string) (own Report, ok bool) {
	data, err := os.ReadFile(path)
	ok = err == nil && json.Unmarshal(data, &own) == nil && own.SchemaVersion > 0 && !own.Merged
	return own, ok
}
