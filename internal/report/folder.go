package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// signatures match how the files of a report start, which tells them from a user's of the same names.
var signatures = map[string]*regexp.Regexp{
	jsonFile: regexp.MustCompile(
		`^\{\n  "schemaVersion": \d+,\n  ` +
			`"(backend|defect|extraClusters|storageVersionsOnly|command|startSeconds|managers|merged|error|results)"`),
	htmlFile:     regexp.MustCompile(`<title>Capsize: `),
	markdownFile: regexp.MustCompile(`^## Capsize: `),
	junitFile:    regexp.MustCompile(`<testsuite name="capsize"`),
}

// A Folder is one in which only this process writes a report, until Close.
type Folder struct {
	dir   string
	lock  *flock.Flock
	since time.Time
}

// Hold takes a folder, or says that another run has it. A user's file that a report would replace is renamed.
func Hold(dir string, progress func(string)) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("making the artifacts folder: %w", err)
	}
	f := &Folder{dir: dir, lock: flock.New(filepath.Join(dir, ".run.lock")), since: time.Now()}
	locked, err := f.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("locking the artifacts folder: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("another run is using the artifacts folder %s; name another", dir)
	}
	for _, name := range slices.Sorted(maps.Keys(signatures)) {
		if err := setAside(filepath.Join(dir, name), progress); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	return f, nil
}

// Begin is Hold for a run. It replaces any earlier report with one that stands if the run dies.
func Begin(dir string, progress func(string)) (*Folder, error) {
	f, err := Hold(dir, progress)
	if err != nil {
		return nil, err
	}
	unfinished := Report{Error: "the run that began at " + f.since.UTC().Format(time.RFC3339) + " has not finished"}
	if err := f.Write(unfinished); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Refuse replaces a folder's earlier report, which would be taken for that of a command that never began.
// It leaves a report that a live run holds, and one of the other sort: merged, or a run's own.
func Refuse(dir string, merged bool, progress func(string)) error {
	earlier, err := read(filepath.Join(dir, jsonFile))
	if earlier == nil || earlier.Merged != merged {
		return err
	}
	f, err := Hold(dir, progress)
	if err != nil {
		return err
	}
	// The cause can quote a user's file, and so stays out of the artifacts.
	refused := Report{Merged: merged, Error: "the command refused its input; its output says why"}
	return errors.Join(f.Write(refused), f.Close())
}

// Write writes all the forms of a report.
func (f *Folder) Write(r Report) error { return errors.Join(r.Write(f.dir), r.WriteJUnit(f.dir)) }

// Close lets other runs have the folder.
func (f *Folder) Close() error { return f.lock.Close() }

// SoFar returns the results of the scenarios that have begun since the folder was taken.
// One that has saved no result yet is judged by its record.
func (f *Folder) SoFar() ([]framework.Result, error) {
	records, err := timeline.Find(filepath.Join(f.dir, "scenarios"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var results []framework.Result
	for _, record := range records {
		if !modifiedSince(record, f.since) {
			continue
		}
		folder := filepath.Dir(record)
		found, readErr := resultsIn(folder)
		err = errors.Join(err, readErr)
		for _, result := range found {
			result.Folder, _ = filepath.Rel(f.dir, folder) // One is inside the other.
			results = append(results, result)
		}
	}
	return results, err
}

func modifiedSince(path string, since time.Time) bool {
	info, err := os.Stat(path)
	return err == nil && !info.ModTime().Before(since)
}

func resultsIn(folder string) ([]framework.Result, error) {
	var saved struct{ Result framework.Result }
	data, err := timeline.ReadRecord(filepath.Join(folder, "result.json"))
	if err != nil || json.Unmarshal(data, &saved) != nil {
		return framework.Rejudge(folder)
	}
	return []framework.Result{saved.Result}, nil
}

// setAside renames a file that is not part of a report of ours.
func setAside(path string, progress func(string)) error {
	if !exists(path) || isOurs(path) {
		return nil
	}
	kept := path + ".kept"
	for n := 2; exists(kept); n++ {
		kept = fmt.Sprint(path, ".kept", n)
	}
	if err := os.Rename(path, kept); err != nil {
		return fmt.Errorf("making room for the report: %w", err)
	}
	progress(path + " is not Capsize's, and is now " + kept)
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isOurs(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 1024)) // What cannot be read is not ours.
	return signatures[filepath.Base(path)].Match(start)
}
