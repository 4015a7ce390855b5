package framework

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

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Rejudge judges every run that is saved under a folder again, with no cluster. A record that is
// cut short is inconclusive. Each result's Folder is relative to dir.
func Rejudge(dir string) ([]Result, error) {
	var results []Result
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case strings.HasSuffix(name, unfinishedSuffix):
			results = append(results, Result{Scenario: "suite/run", Provider: "all", Verdict: Inconclusive, Violations: []Violation{},
				Reason: "a run did not finish, so scenarios may be missing; it left " + name})
		case entry.IsDir():
			result, found, err := rejudge(dir, filepath.FromSlash(name))
			if found {
				results = append(results, result)
			}
			return err
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the runs in %s: %w", dir, err)
	}
	return results, nil
}

func rejudge(dir, folder string) (result Result, found bool, err error) {
	var saved attempt
	data, _ := os.ReadFile(filepath.Join(dir, folder, attemptFile)) // A run that was killed wrote none.
	finished := json.Unmarshal(data, &saved) == nil && saved.Result.Verdict != ""
	if saved.FormatVersion > timeline.FormatVersion {
		return result, false, fmt.Errorf("%s: its formatVersion is %d, and this release reads %d", filepath.Join(folder, attemptFile), saved.FormatVersion, timeline.FormatVersion)
	}
	t, err := timeline.ReadFile(filepath.Join(dir, folder, timeline.File))
	switch {
	case errors.Is(err, fs.ErrNotExist) && finished && saved.Result.Folder != "":
		t = &timeline.Timeline{} // Its record has been lost, and its verdict goes with it.
	case errors.Is(err, fs.ErrNotExist):
		return saved.Result, finished, nil // Nothing ran, so there is nothing to judge.
	case err != nil:
		return result, false, err
	}
	result = resultOf(t, check.Judge(t))
	result.Folder = folder
	result.Scenario, result.Provider = cmp.Or(result.Scenario, saved.Result.Scenario, folder), cmp.Or(result.Provider, saved.Result.Provider, "unknown")
	// What came after the record closed, such as a forced clean-up, is only in the saved result.
	for _, note := range saved.Result.Notes {
		if !slices.Contains(result.Notes, note) {
			result.Notes = append(result.Notes, note)
		}
	}
	// A violation that was seen stays seen, whatever a retry came to.
	return result.withLate(saved.Late), !saved.Superseded || result.Verdict == Fail, nil
}
