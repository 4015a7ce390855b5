package framework

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/sys/atomicfile"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	attemptFile      = "result.json"
	unfinishedSuffix = ".unfinished"
)

// An attempt is what one run of a scenario leaves in its folder, for Finish to merge.
type attempt struct {
	FormatVersion int    `json:"formatVersion"`
	RunID         string `json:"runID"`
	Token         string `json:"token"`
	// Superseded is in runs from before revision 1 of the record, where a retry's result stood in a starved one's place.
	Superseded bool `json:"superseded,omitempty"`
	// Excused means that its leftovers are accounted for, and are not judged again at the end.
	Excused bool `json:"excused,omitempty"`
	// Stranded counts its clusters that did not go by themselves.
	Stranded int            `json:"stranded,omitempty"`
	Marks    leakscan.Marks `json:"marks,omitzero"`
	// Crashes holds the IDs of those that it was judged on.
	Crashes []string `json:"crashes,omitempty"`
	// Late holds the leaks that Finish traced to it, which are in no timeline.
	Late   []Violation `json:"late,omitempty"`
	Result Result      `json:"result"`
}

// newFolder makes the next numbered folder for a scenario, so that no earlier run is overwritten.
func (e *Environment) newFolder(provider, scenario string) (string, error) {
	parent := filepath.Join("scenarios", provider, scenario)
	err := os.MkdirAll(filepath.Join(e.options.Artifacts, parent), 0o755)
	for n := 1; err == nil; n++ {
		folder := filepath.Join(parent, strconv.Itoa(n))
		if err = os.Mkdir(filepath.Join(e.options.Artifacts, folder), 0o755); err == nil {
			return folder, nil
		}
		if errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	return "", fmt.Errorf("making the scenario's folder: %w", err)
}

func (e *Environment) save(folder string, a attempt) error {
	a.FormatVersion = timeline.FormatVersion
	path := filepath.Join(e.options.Artifacts, folder, attemptFile)
	data, err := json.MarshalIndent(a, "", "  ")
	if err == nil {
		err = atomicfile.Write(path, data, 0o644)
	}
	if err != nil {
		return fmt.Errorf("saving the result: %w", err)
	}
	return nil
}

// unfinishedMark is there from a run's first scenario until it closes. One that stays shows that
// scenarios may be missing, which no timeline could.
func (e *Environment) unfinishedMark() string {
	return filepath.Join(e.options.Artifacts, "scenarios", e.handle.RunID+unfinishedSuffix)
}

func (e *Environment) markUnfinished() error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(e.unfinishedMark()), 0o755), os.WriteFile(e.unfinishedMark(), nil, 0o644)); err != nil {
		return fmt.Errorf("marking the run as begun: %w", err)
	}
	return nil
}

// attempts reads those of this run, whichever process made them, and those that other runs in its folder have made meanwhile.
func (e *Environment) attempts() ([]*attempt, error) {
	var attempts []*attempt
	root := os.DirFS(e.options.Artifacts)
	err := fs.WalkDir(root, "scenarios", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != attemptFile {
			return err
		}
		data, err := fs.ReadFile(root, path)
		if err != nil {
			return err
		}
		// Ours were written whole, so one that does not parse is from some other run.
		var a attempt
		if json.Unmarshal(data, &a) != nil {
			return nil //nolint:nilerr // See above.
		}
		info, err := entry.Info()
		if err == nil && (a.RunID == e.handle.RunID || info.ModTime().After(e.baseline.taken)) {
			attempts = append(attempts, &a)
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the results: %w", err)
	}
	return attempts, nil
}
