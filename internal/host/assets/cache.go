package assets

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

const progressEvery = 30 * time.Second

// A Store finds programs: in the user's folder, else the cache, which it fills from
// conda-forge if micromamba is on PATH, else from Go modules.
type Store struct {
	// Folder is the user's own, or "".
	Folder   string
	Cache    string
	Progress func(string)
}

// A FillFunc writes an entry's files in the folder out. It has the folder scratch to work in.
type FillFunc func(out, scratch string) error

// NewStore returns a store on CAPSIZE_CACHE_DIR, or else on the user's cache folder.
func NewStore(folder string, progress func(string)) (*Store, error) {
	cache, err := journal.CacheDir()
	if err != nil {
		return nil, err
	}
	return &Store{Folder: folder, Cache: cache, Progress: progress}, nil
}

// Has reports whether the cache has an entry.
func (s *Store) Has(key string) bool {
	_, err := os.Stat(filepath.Join(s.Cache, key))
	return err == nil
}

// Entry returns the cache's folder for a key, filling it first if it is absent or damaged. The folder
// gets its name only when fill has succeeded, so an interruption leaves no bad entry.
func (s *Store) Entry(ctx context.Context, key, doing string, fill FillFunc) (string, error) {
	final := filepath.Join(s.Cache, key)
	if verify(final) == nil {
		return final, nil
	}
	if err := os.MkdirAll(s.Cache, 0o755); err != nil {
		return "", fmt.Errorf("making the cache folder: %w", err)
	}
	lock := flock.New(final + ".lock")
	defer lock.Close()
	if locked, _ := lock.TryLock(); !locked { // An error comes again below.
		s.Progress("waiting for another run that is " + doing)
	}
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return "", fmt.Errorf("waiting for another run that is %s: %w", doing, err)
	}
	// Another run may have filled it meanwhile.
	if s.Has(key) {
		damage := verifyOrAdopt(final)
		if damage == nil {
			return final, nil
		}
		if err := s.removeDamaged(final, damage); err != nil {
			return "", err
		}
	}

	stop := s.announce(doing)
	defer stop()
	partial := final + ".partial"
	fillErr := fillEntry(final, partial, fill)
	if err := errors.Join(fillErr, os.RemoveAll(partial)); err != nil {
		return "", fmt.Errorf("%s: %w", doing, err)
	}
	return final, nil
}

// fillEntry makes an entry in the folder partial, and moves it to its final place once it is whole.
func fillEntry(final, partial string, fill FillFunc) error {
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	out := filepath.Join(partial, "out")
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	scratch := filepath.Join(partial, "scratch")
	if err := os.MkdirAll(scratch, 0o755); err != nil {
		return err
	}
	if err := fill(out, scratch); err != nil {
		return err
	}
	if err := saveChecksums(out, final); err != nil {
		return err
	}
	return os.Rename(out, final)
}

func (s *Store) removeDamaged(entry string, damage error) error {
	s.Progress(fmt.Sprintf("the cache entry %s is damaged: %v", entry, damage))
	if err := os.RemoveAll(entry); err != nil {
		return fmt.Errorf("removing a damaged cache entry: %w", err)
	}
	return nil
}

// file returns the path of one file in an entry.
func (s *Store) file(ctx context.Context, key, name, doing string, fill FillFunc) (string, error) {
	dir, err := s.Entry(ctx, key, doing, fill)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	// It went before the entry had checksums.
	if err := s.removeDamaged(dir, fmt.Errorf("%s is missing", name)); err != nil {
		return "", err
	}
	_, err = s.Entry(ctx, key, doing, fill)
	return path, err
}

// announce reports a long job, and that it is still going, until stop is called.
func (s *Store) announce(doing string) (stop func()) {
	s.Progress(doing + " (once; it is cached)")
	started := time.Now()
	ticker := time.NewTicker(progressEvery)
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				s.Progress(fmt.Sprintf("still %s, after %s", doing, time.Since(started).Round(time.Second)))
			case <-done:
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		close(done)
	}
}
