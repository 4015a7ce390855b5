// Package artifacts lays out the folder in which a run saves its scenarios.
package artifacts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	scenariosDir     = "scenarios"
	unfinishedSuffix = ".unfinished"
)

// A Dir is an artifacts folder. The folders that its methods take and return are relative to it.
type Dir string

// Join returns the path of something in the folder.
func (d Dir) Join(names ...string) string {
	return filepath.Join(string(d), filepath.Join(names...))
}

// Dumps returns the path under which objects are dumped, which is where Cluster API's own suites put them.
func (d Dir) Dumps() string {
	return d.Join("clusters", "bootstrap", "resources")
}

// Extra returns the folder under which an extra management cluster has its logs.
func (d Dir) Extra(n int) Dir {
	return Dir(d.Join("extra-" + strconv.Itoa(n)))
}

// LockLogs keeps two management clusters from writing the same logs.
func (d Dir) LockLogs() (*flock.Flock, error) {
	if err := os.MkdirAll(string(d), 0o755); err != nil {
		return nil, fmt.Errorf("making the artifacts folder: %w", err)
	}
	lock := flock.New(d.Join(".logs.lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("locking the artifacts folder: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("another run is using the artifacts folder %s; name another", d)
	}
	return lock, nil
}

// NewFolder makes the next numbered folder for a scenario, so that no earlier attempt is overwritten.
func (d Dir) NewFolder(provider, scenario string) (string, error) {
	parent := filepath.Join(scenariosDir, provider, scenario)
	if err := os.MkdirAll(d.Join(parent), 0o755); err != nil {
		return "", fmt.Errorf("making the scenario's folder: %w", err)
	}
	for n := 1; ; n++ {
		folder := filepath.Join(parent, strconv.Itoa(n))
		err := os.Mkdir(d.Join(folder), 0o755)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return "", fmt.Errorf("making the scenario's folder: %w", err)
		}
		return folder, nil
	}
}

// CreateTimeline creates the file that receives an attempt's timeline.
func (d Dir) CreateTimeline(folder string) (*os.File, error) {
	file, err := os.Create(d.Join(folder, timeline.File))
	if err != nil {
		return nil, fmt.Errorf("saving the timeline: %w", err)
	}
	return file, nil
}

// MarkUnfinished leaves a mark that is there from a run's first scenario until it closes.
// One that stays shows that scenarios may be missing, which no timeline could.
func (d Dir) MarkUnfinished(runID string) error {
	if err := os.MkdirAll(d.Join(scenariosDir), 0o755); err != nil {
		return fmt.Errorf("marking the run as begun: %w", err)
	}
	if err := os.WriteFile(d.unfinishedMark(runID), nil, 0o644); err != nil {
		return fmt.Errorf("marking the run as begun: %w", err)
	}
	return nil
}

// MarkFinished removes the mark of MarkUnfinished, if it is there.
func (d Dir) MarkFinished(runID string) error {
	return os.RemoveAll(d.unfinishedMark(runID))
}

func (d Dir) unfinishedMark(runID string) string {
	return d.Join(scenariosDir, runID+unfinishedSuffix)
}

// IsUnfinishedMark reports whether a path is that of a mark of MarkUnfinished.
func IsUnfinishedMark(path string) bool {
	return strings.HasSuffix(path, unfinishedSuffix)
}
