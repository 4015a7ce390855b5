package artifacts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// AttemptFile is what one run of a scenario leaves in its folder: an Attempt, with the result beside its fields.
const AttemptFile = "result.json"

// An Attempt holds what the suite's final checks must know of one run of a scenario, so as to judge nothing twice.
type Attempt struct {
	FormatVersion int    `json:"formatVersion"`
	RunID         string `json:"runID"`
	Token         string `json:"token"`
	// Superseded is in runs from before revision 1 of the record, where a retry's result replaced an overloaded one's.
	Superseded bool `json:"superseded,omitempty"`
	// Excused means that its leftovers are accounted for, and are not judged again at the end.
	Excused bool `json:"excused,omitempty"`
	// Moved means that its clusters were moved out of the management cluster.
	Moved bool `json:"moved,omitempty"`
	// Stranded counts its clusters that did not go by themselves.
	Stranded int            `json:"stranded,omitempty"`
	Marks    leakscan.Marks `json:"marks,omitzero"`
	// Prepared is what its hooks made, which is no leak.
	Prepared []timeline.Leftover `json:"prepared,omitempty"`
	// Crashes holds the IDs of those that it was judged on.
	Crashes []string `json:"crashes,omitempty"`
}

// A SavedAttempt is an AttemptFile that has yet to be decoded.
type SavedAttempt struct {
	Data    []byte
	Written time.Time
}

// ReadAttempts reads those of every run that has used the folder, in the order of their paths.
func (d Dir) ReadAttempts() ([]SavedAttempt, error) {
	var saved []SavedAttempt
	root := os.DirFS(string(d))
	err := fs.WalkDir(root, scenariosDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != AttemptFile {
			return err
		}
		data, err := fs.ReadFile(root, path)
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		saved = append(saved, SavedAttempt{Data: data, Written: info.ModTime()})
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the results: %w", err)
	}
	return saved, nil
}

// ScenarioFile is the name under which an attempt's folder keeps the scenario that it ran.
const ScenarioFile = "scenario.yaml"
