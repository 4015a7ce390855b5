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

// A Management is the journal of a management cluster that Capsize starts.
type Management struct{ *journal[ManagementEntries] }

// ManagementEntries are what one run has created on this machine.
type ManagementEntries struct {
	FormatVersion int           `json:"formatVersion"`
	Folder        string        `json:"folder,omitempty"`
	Engine        docker.Engine `json:"engine,omitempty"`
	// Clusters names the management cluster first, so that nothing is left to recreate the others.
	Clusters []string `json:"clusters,omitempty"`
	// Network means that the run found no kind network, and so made it.
	Network bool `json:"network,omitempty"`
}

// OpenManagement starts a run's journal. It also makes the run a private folder, and returns its path.
func OpenManagement(cache, runID string) (*Management, string, error) {
	j, err := create(managementDir(cache), runID, ManagementEntries{FormatVersion: formatVersion})
	if err != nil {
		return nil, "", err
	}
	// The folder is noted only once it is made, since one that was there already is not the run's to remove.
	folder := filepath.Join(os.TempDir(), "capsize-"+runID)
	if err := os.Mkdir(folder, 0o700); err != nil {
		return nil, "", errors.Join(fmt.Errorf("making the run's folder: %w", err), j.Close(true))
	}
	err = j.Note(func(e *ManagementEntries) { e.Folder = folder })
	return &Management{j}, folder, err
}

// CleanUp removes all that the journal names, and then the journal. It returns what it removed.
func (m *Management) CleanUp(ctx context.Context) ([]string, error) {
	removed, err := m.Entries().removeAll(ctx)
	closeErr := m.Close(err == nil)
	return removed, errors.Join(err, closeErr)
}

// Clean cleans up after every run that has ended without doing so. It returns what it removed.
func Clean(ctx context.Context, cache string) ([]string, error) {
	journals, err := abandoned[ManagementEntries](managementDir(cache))
	errs := []error{err}
	var removed []string
	for _, j := range journals {
		// Without their management cluster, workload clusters could never be removed.
		if hasWorkloads(cache, j.entries.Folder) {
			errs = append(errs, fmt.Errorf("%s is kept until its clusters have gone", j.entries.Folder))
			j.unlock()
			continue
		}
		management := &Management{j}
		more, err := management.CleanUp(ctx)
		removed = append(removed, more...)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", j.path, err))
		}
	}
	return removed, errors.Join(errs...)
}

func (e ManagementEntries) removeAll(ctx context.Context) ([]string, error) {
	removed, err := e.removeFromEngine(ctx)
	if err != nil {
		return removed, err
	}
	if !exists(e.Folder) {
		return removed, nil
	}
	if err := os.RemoveAll(e.Folder); err != nil {
		return removed, err
	}
	return append(removed, "folder "+e.Folder), nil
}

func (e ManagementEntries) removeFromEngine(ctx context.Context) ([]string, error) {
	if e.Engine == "" || hasGone(e.Engine) {
		return nil, nil
	}
	var removed []string
	for _, cluster := range e.Clusters {
		names, err := e.Engine.RemoveClusters(ctx, cluster)
		for _, name := range names {
			removed = append(removed, "container "+name)
		}
		if err != nil {
			return removed, err
		}
	}
	if e.Network && removeUnusedNetwork(ctx, e.Engine) {
		removed = append(removed, "network "+docker.Network)
	}
	return removed, nil
}

// hasGone holds for an engine of scripts/sealed.sh whose socket has gone, and with it all that the engine held.
func hasGone(engine docker.Engine) bool {
	socket, _ := engine.Socket()
	return strings.Contains(socket, "capsize-sealed.") && !exists(socket)
}

// removeUnusedNetwork reports whether it removed kind's network. If someone else has joined it, it is theirs now.
func removeUnusedNetwork(ctx context.Context, engine docker.Engine) bool {
	members, err := engine.Run(ctx, "ps", "--all", "--quiet", "--filter", "network="+docker.Network)
	if err != nil || members != "" {
		return false
	}
	_, err = engine.Run(ctx, "network", "rm", docker.Network)
	return err == nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
