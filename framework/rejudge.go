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

	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/runner/artifacts"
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
		case artifacts.IsUnfinishedMark(name):
			results = append(results, suiteResultOf("suite/run", check.Judgement{
				Verdict: check.Inconclusive,
				Reason:  "a run did not finish, so scenarios may be missing; it left " + name,
			}))
		case entry.IsDir():
			result, counts, err := rejudge(artifacts.Dir(dir), filepath.FromSlash(name))
			if err != nil {
				return err
			}
			if counts {
				results = append(results, result)
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the runs in %s: %w", dir, err)
	}
	return results, nil
}

// rejudge judges the attempt in one folder. Its result does not count if there is none, or if a retry replaced it.
func rejudge(dir artifacts.Dir, folder string) (result Result, counts bool, err error) {
	var saved attempt
	data, _ := os.ReadFile(dir.Join(folder, artifacts.AttemptFile)) // A run that was killed wrote none.
	decodeErr := json.Unmarshal(data, &saved)
	finished := decodeErr == nil && saved.Result.Verdict != ""
	if saved.FormatVersion > timeline.FormatVersion {
		const format = "%s: its formatVersion is %d, and this release reads %d"
		path := filepath.Join(folder, artifacts.AttemptFile)
		return Result{}, false, fmt.Errorf(format, path, saved.FormatVersion, timeline.FormatVersion)
	}

	t, err := timeline.ReadFile(dir.Join(folder, timeline.File))
	hadTimeline := finished && saved.Result.Folder != ""
	switch {
	case errors.Is(err, fs.ErrNotExist) && hadTimeline:
		t = &timeline.Timeline{} // Its record has been lost, and its verdict goes with it.
	case errors.Is(err, fs.ErrNotExist):
		return saved.Result, finished, nil // Nothing ran, so there is nothing to judge.
	case err != nil:
		return Result{}, false, err
	}

	result = judgeTimeline(t, folder)
	result.Scenario = cmp.Or(result.Scenario, saved.Result.Scenario, folder)
	result.Provider = cmp.Or(result.Provider, saved.Result.Provider, "unknown")
	result.Backend = saved.Result.Backend
	// What came after the record closed, such as a forced clean-up, is only in the saved result.
	for _, note := range saved.Result.Notes {
		if !slices.Contains(result.Notes, note) {
			result.Notes = append(result.Notes, note)
		}
	}
	// A violation that was seen stays seen, whatever a retry came to.
	counts = !saved.Superseded || result.Verdict == Fail
	return result.withLate(saved.Late), counts, nil
}
