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
func (s *Store) Entry(ctx context.Context, key, doing string, fill func(out, scratch string) error) (string, error) {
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
	if s.Has(key) {
		damage := verify(final)
		if errors.Is(damage, errNoChecksums) {
			damage = adopt(final)
		}
		if damage == nil {
			return final, nil
		}
		s.Progress(fmt.Sprintf("the cache entry %s is damaged: %v", final, damage))
		if err := os.RemoveAll(final); err != nil {
			return "", fmt.Errorf("removing a damaged cache entry: %w", err)
		}
	}
	defer s.announce(doing)()

	partial := final + ".partial"
	out, scratch := filepath.Join(partial, "out"), filepath.Join(partial, "scratch")
	err := errors.Join(os.RemoveAll(partial), os.MkdirAll(out, 0o755), os.MkdirAll(scratch, 0o755))
	if err == nil {
		err = fill(out, scratch)
	}
	if err == nil {
		err = saveChecksums(out, final)
	}
	if err == nil {
		err = os.Rename(out, final)
	}
	if err = errors.Join(err, os.RemoveAll(partial)); err != nil {
		return "", fmt.Errorf("%s: %w", doing, err)
	}
	return final, nil
}

// file returns the path of one file in an entry.
func (s *Store) file(ctx context.Context, key, name, doing string, fill func(out, scratch string) error) (string, error) {
	dir, err := s.Entry(ctx, key, doing, fill)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	// It went before the entry had checksums.
	s.Progress(fmt.Sprintf("the cache entry %s is damaged: %s is missing", dir, name))
	if err := os.RemoveAll(dir); err != nil {
		return "", fmt.Errorf("removing a damaged cache entry: %w", err)
	}
	_, err = s.Entry(ctx, key, doing, fill)
	return path, err
}

// announce reports a long job, and that it is still going, until stop is called.
func (s *Store) announce(doing string) (stop func()) {
	s.Progress(doing + " (once; it is cached)")
	started, ticker, done := time.Now(), time.NewTicker(progressEvery), make(chan struct{})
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
	return func() { ticker.Stop(); close(done) }
}
