// Package journal writes down what a run is about to make, so that it can be removed
// by name even after the run was killed.
package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/capsize-e2e/capsize/internal/sys/docker"
)

// ManagementEntries are the things of one run.
type ManagementEntries struct {
	FormatVersion int           `json:"formatVersion"`
	Folder        string        `json:"folder,omitempty"`
	Engine        docker.Engine `json:"engine,omitempty"`
	// Clusters names the management cluster first, so that nothing is left to recreate the others.
	Clusters []string `json:"clusters,omitempty"`
	// Network means that the run found no kind network, and so made it.
	Network bool `json:"network,omitempty"`
}

// A Management holds the entries of one management cluster.
type Management struct{ *journal[ManagementEntries] }

func folder(cache string) string { return filepath.Join(cache, "runs") }

// OpenManagement starts a run's ledger, and makes the run a private folder.
func OpenManagement(cache, runID string) (l *Management, dir string, err error) {
	j, err := openJournal(folder(cache), runID, ManagementEntries{FormatVersion: formatVersion})
	if err != nil {
		return nil, "", err
	}
	dir = filepath.Join(os.TempDir(), "capsize-"+runID)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, "", errors.Join(fmt.Errorf("making the run's folder: %w", err), j.Close(true))
	}
	return &Management{j}, dir, j.Note(func(e *ManagementEntries) { e.Folder = dir })
}

// CleanUp removes all that the ledger names, and then the ledger. It returns what it removed.
func (l *Management) CleanUp(ctx context.Context) (removed []string, err error) {
	defer func() { err = errors.Join(err, l.Close(err == nil)) }()
	e := l.Entries()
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
	return removed, err
}

func (e ManagementEntries) removeContainers(ctx context.Context) (removed []string, err error) {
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
	journals, err := abandoned[ManagementEntries](folder(cache))
	for _, j := range journals {
		// Without their management cluster they could never be removed.
		if claimed(cache, j.entries.Folder) {
			err = errors.Join(err, fmt.Errorf("%s is kept until its clusters have gone", j.entries.Folder), j.Close(false))
			continue
		}
		more, settleErr := (&Management{j}).CleanUp(ctx)
		if removed = append(removed, more...); settleErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", j.path, settleErr))
		}
	}
	return removed, err
}
