// Package journal is the clean-up journal. A run writes down what it is about to create, so that
// it can be removed by name even after the run was killed.
package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/capsize-e2e/capsize/internal/sys/atomicfile"
)

const (
	formatVersion = 1
	extension     = ".json"
)

// A journal is a file of entries. It is locked for as long as the process that writes it lives.
type journal[T any] struct {
	path string
	lock *flock.Flock

	mu      sync.Mutex
	entries T
}

func journalAt[T any](path string) *journal[T] {
	return &journal[T]{path: path, lock: flock.New(path + ".lock")}
}

// create locks a new journal and saves its first entries.
func create[T any](dir, name string, entries T) (*journal[T], error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("starting the clean-up journal: %w", err)
	}
	j := journalAt[T](filepath.Join(dir, name+extension))
	if err := j.lock.Lock(); err != nil {
		return nil, fmt.Errorf("starting the clean-up journal: %w", err)
	}
	j.entries = entries
	if err := j.save(); err != nil {
		j.unlock()
		return nil, err
	}
	return j, nil
}

// Note changes the entries and saves them.
func (j *journal[T]) Note(change func(*T)) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.entries)
	return j.save()
}

func (j *journal[T]) save() error {
	data, err := json.Marshal(j.entries)
	if err != nil {
		return fmt.Errorf("encoding the clean-up journal: %w", err)
	}
	if err := atomicfile.Write(j.path, data, 0o600); err != nil {
		return fmt.Errorf("writing the clean-up journal: %w", err)
	}
	return nil
}

// Entries returns what has been noted.
func (j *journal[T]) Entries() T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.entries
}

// Close leaves the file for `capsize clean`, unless all that it names has been cleaned up.
func (j *journal[T]) Close(cleanedUp bool) error {
	defer j.unlock()
	if !cleanedUp {
		return nil
	}
	return errors.Join(os.Remove(j.path), os.Remove(j.lock.Path()))
}

func (j *journal[T]) unlock() {
	_ = j.lock.Close() // The lock ends with the process anyway.
}

// abandoned takes over each journal in a folder whose writer has gone. The caller must close them.
// It returns those that it could read even with an error.
func abandoned[T any](dir string) ([]*journal[T], error) {
	var journals []*journal[T]
	var errs []error
	for _, path := range journalPaths(dir) {
		j := journalAt[T](path)
		taken, err := j.takeOver()
		if taken {
			journals = append(journals, j)
		}
		errs = append(errs, err)
	}
	return journals, errors.Join(errs...)
}

func journalPaths(dir string) []string {
	files, _ := os.ReadDir(dir) // With no folder there is no journal.
	var paths []string
	for _, file := range files {
		if filepath.Ext(file.Name()) == extension {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths
}

// takeOver locks and reads the journal, unless its writer still lives.
func (j *journal[T]) takeOver() (bool, error) {
	locked, err := j.lock.TryLock()
	if !locked {
		return false, err
	}
	j.entries, err = read[T](j.path)
	if err == nil {
		return true, nil
	}
	j.unlock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil // Its writer cleaned up after the folder was listed.
	}
	return false, fmt.Errorf("%s: %w", j.path, err)
}

func read[T any](path string) (T, error) {
	var entries T
	data, err := os.ReadFile(path)
	if err != nil {
		return entries, err
	}
	var header struct{ FormatVersion int }
	if err := json.Unmarshal(data, &header); err != nil {
		return entries, err
	}
	if header.FormatVersion != formatVersion {
		return entries, fmt.Errorf("its formatVersion is %d, and this release reads %d",
			header.FormatVersion, formatVersion)
	}
	err = json.Unmarshal(data, &entries)
	return entries, err
}
