// Package ledger writes down what a run is about to make, so that it can be removed
// by name even after the run was killed.
package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/capsize-e2e/capsize/internal/atomicfile"
	"github.com/capsize-e2e/capsize/internal/docker"
)

const formatVersion = 1

// Entries are the things of one run.
type Entries struct {
	FormatVersion int           `json:"formatVersion"`
	Folder        string        `json:"folder,omitempty"`
	Engine        docker.Engine `json:"engine,omitempty"`
	// Clusters names the management cluster first, so that nothing is left to recreate the others.
	Clusters []string `json:"clusters,omitempty"`
	// Network means that the run found no kind network, and so made it.
	Network bool `json:"network,omitempty"`
}

// A Ledger is a file, locked for as long as its run lives.
type Ledger struct {
	path string
	lock *flock.Flock

	mu      sync.Mutex
	entries Entries
}

func folder(cache string) string { return filepath.Join(cache, "runs") }

// Open starts a run's ledger, and makes the run a private folder.
func Open(cache, runID string) (l *Ledger, dir string, err error) {
	l = &Ledger{path: filepath.Join(folder(cache), runID+".json")}
	l.lock, dir = flock.New(l.path+".lock"), filepath.Join(os.TempDir(), "capsize-"+runID)
	if err = os.MkdirAll(folder(cache), 0o755); err == nil {
		err = l.lock.Lock()
	}
	if err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return nil, "", fmt.Errorf("starting the run's ledger: %w", err)
	}
	return l, dir, l.Note(func(e *Entries) { e.FormatVersion, e.Folder = formatVersion, dir })
}

// Note changes the entries and saves them.
func (l *Ledger) Note(change func(*Entries)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.entries)
	data, err := json.Marshal(l.entries)
	if err == nil {
		err = atomicfile.Write(l.path, data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("writing the run's ledger: %w", err)
	}
	return nil
}

// Settle removes all that the ledger names, and then the ledger. It returns what it removed.
func (l *Ledger) Settle(ctx context.Context) (removed []string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.lock.Close()
	e := l.entries
	// With its socket a sealed engine has gone too, and all that was in it.
	socket, _ := e.Engine.Socket()
	if _, statErr := os.Stat(socket); e.Engine != "" && (statErr == nil || !strings.Contains(socket, "capsize-sealed.")) {
		if removed, err = e.removeContainers(ctx); err != nil {
			return removed, err
		}
	}
	if _, statErr := os.Stat(e.Folder); statErr == nil {
		removed, err = append(removed, "folder "+e.Folder), os.RemoveAll(e.Folder)
	}
	if err != nil {
		return removed, err
	}
	return removed, errors.Join(os.Remove(l.path), os.Remove(l.lock.Path()))
}

func (e Entries) removeContainers(ctx context.Context) (removed []string, err error) {
	for _, cluster := range e.Clusters {
		names, err := e.Engine.RemoveClusters(ctx, cluster)
		for _, name := range names {
			removed = append(removed, "container "+name)
		}
		if err != nil {
			return removed, err
		}
	}
	if !e.Network {
		return removed, nil
	}
	// If someone else has joined the network since, it is theirs now.
	if others, err := e.Engine.Run(ctx, "ps", "--all", "--quiet", "--filter", "network="+docker.Network); err == nil && others == "" {
		if _, err := e.Engine.Run(ctx, "network", "rm", docker.Network); err == nil {
			removed = append(removed, "network "+docker.Network)
		}
	}
	return removed, nil
}

// Clean settles the ledger of every run that has ended without doing so.
func Clean(ctx context.Context, cache string) (removed []string, err error) {
	paths, err := filepath.Glob(filepath.Join(folder(cache), "*.json"))
	for _, path := range paths {
		l := &Ledger{path: path, lock: flock.New(path + ".lock")}
		if dead, lockErr := l.lock.TryLock(); !dead {
			err = errors.Join(err, lockErr)
			continue
		}
		data, settleErr := os.ReadFile(path)
		if settleErr == nil {
			settleErr = json.Unmarshal(data, &l.entries)
		}
		if settleErr == nil && l.entries.FormatVersion != formatVersion {
			settleErr = fmt.Errorf("its formatVersion is %d, and this release reads %d", l.entries.FormatVersion, formatVersion)
		}
		if settleErr == nil {
			var more []string
			more, settleErr = l.Settle(ctx)
			removed = append(removed, more...)
		}
		if _ = l.lock.Close(); settleErr != nil && !errors.Is(settleErr, fs.ErrNotExist) {
			err = errors.Join(err, fmt.Errorf("%s: %w", path, settleErr))
		}
	}
	return removed, err
}
