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

const formatVersion = 1

// CacheDir returns CAPSIZE_CACHE_DIR, or else a folder in the user's cache folder.
func CacheDir() (string, error) {
	dir := os.Getenv("CAPSIZE_CACHE_DIR")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("finding the cache folder (CAPSIZE_CACHE_DIR names one): %w", err)
		}
		dir = filepath.Join(base, "capsize")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("finding the cache folder: %w", err)
	}
	return dir, nil
}

// Dir returns the folder for claims and locks: the cache, or where there is none, a temporary one.
func Dir() string {
	if dir, err := CacheDir(); err == nil && os.MkdirAll(dir, 0o755) == nil {
		return dir
	}
	dir := filepath.Join(os.TempDir(), fmt.Sprint("capsize-", os.Getuid()))
	_ = os.MkdirAll(dir, 0o700) // The first write says what is wrong.
	return dir
}

// A journal is a file of entries, locked for as long as their maker lives.
type journal[T any] struct {
	path string
	lock *flock.Flock

	mu      sync.Mutex
	entries T
}

func openJournal[T any](dir, name string, entries T) (*journal[T], error) {
	j := &journal[T]{path: filepath.Join(dir, name+".json"), entries: entries}
	j.lock = flock.New(j.path + ".lock")
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		err = j.lock.Lock()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the run's ledger: %w", err)
	}
	return j, j.Note(func(*T) {})
}

// Note changes the entries and saves them.
func (j *journal[T]) Note(change func(*T)) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.entries)
	data, err := json.Marshal(j.entries)
	if err == nil {
		err = atomicfile.Write(j.path, data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("writing the run's ledger: %w", err)
	}
	return nil
}

// Entries returns what has been noted.
func (j *journal[T]) Entries() T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.entries
}

// Close leaves the file for `capsize clean`, unless all that it names is settled.
func (j *journal[T]) Close(settled bool) error {
	defer j.lock.Close()
	if !settled {
		return nil
	}
	return errors.Join(os.Remove(j.path), os.Remove(j.lock.Path()))
}

// abandoned takes over each journal in a folder whose maker has gone. The caller must close them.
func abandoned[T any](dir string) (found []*journal[T], err error) {
	entries, _ := os.ReadDir(dir) // With no folder there is no journal.
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		j := &journal[T]{path: filepath.Join(dir, entry.Name())}
		j.lock = flock.New(j.path + ".lock")
		if dead, lockErr := j.lock.TryLock(); !dead {
			err = errors.Join(err, lockErr)
			continue
		}
		readErr := j.read()
		if readErr == nil {
			found = append(found, j)
			continue
		}
		if _ = j.lock.Close(); !errors.Is(readErr, fs.ErrNotExist) {
			err = errors.Join(err, fmt.Errorf("%s: %w", j.path, readErr))
		}
	}
	return found, err
}

func (j *journal[T]) read() error {
	data, err := os.ReadFile(j.path)
	if err != nil {
		return err
	}
	var header struct{ FormatVersion int }
	if err := json.Unmarshal(data, &header); err != nil {
		return err
	}
	if header.FormatVersion != formatVersion {
		return fmt.Errorf("its formatVersion is %d, and this release reads %d", header.FormatVersion, formatVersion)
	}
	return json.Unmarshal(data, &j.entries)
}
