package assets

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// FileNames returns the names under which a user's folder can supply some programs and managers.
func FileNames(programs []Program, managers []Manager) []string {
	var names []string
	for _, p := range programs {
		names = append(names, p.Name)
	}
	for _, m := range managers {
		names = append(names, m.Name, m.ManifestsName())
	}
	return names
}

// Override returns the path of a file in the user's folder, or "" if it has none by that name.
func (s *Store) Override(name string) string {
	if s.Folder == "" {
		return ""
	}
	path := filepath.Join(s.Folder, name)
	if _, err := os.Lstat(path); err != nil {
		return ""
	}
	return path
}

// CheckFolder refuses a user's folder that supplies none of the usable names, since the run would
// test the pinned programs in silence. The warnings tell of files that seem to be meant for use and get none.
func CheckFolder(folder string, usable []string) (warnings []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, fmt.Errorf("--binaries must name a folder: %w", err)
	}
	var used, unused []string
	for _, entry := range entries {
		if !slices.Contains(usable, entry.Name()) {
			unused = append(unused, entry.Name())
			continue
		}
		if err := checkFile(filepath.Join(folder, entry.Name())); err != nil {
			return nil, fmt.Errorf("--binaries: %w", err)
		}
		used = append(used, entry.Name())
	}
	known := FileNames(NodePrograms(), Managers())
	for _, name := range unused {
		path := filepath.Join(folder, name)
		meant := nearMiss(name, usable)
		switch {
		case slices.Contains(known, name):
			warnings = append(warnings, path+" is not used: this run has no place for it")
		case meant != "" && !slices.Contains(used, meant):
			warnings = append(warnings, fmt.Sprintf("%s is not used: did you mean %s?", path, meant))
		}
	}
	if len(used) == 0 {
		refusal := fmt.Sprintf("--binaries %s holds nothing that this run uses; the valid names are: %s",
			folder, strings.Join(usable, ", "))
		return nil, errors.New(strings.Join(append([]string{refusal}, warnings...), "\n"))
	}
	return warnings, nil
}

func checkFile(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fmt.Errorf("a link leads nowhere: %w", err)
	case info.IsDir():
		return fmt.Errorf("%s is a folder, and must be a file", path)
	case filepath.Ext(path) != ".yaml" && !executable(info):
		return fmt.Errorf("%s is not executable", path)
	}
	return nil
}

// nearMiss returns the valid name that a file's name is a slip away from, or has a suffix such as -amd64 after.
func nearMiss(name string, valid []string) string {
	const slip = 2
	if nearest, edits := yamlfile.Nearest(name, valid); edits <= slip {
		return nearest
	}
	for _, candidate := range valid {
		rest, found := strings.CutPrefix(name, candidate)
		if found && strings.ContainsAny(rest[:1], "-_.") {
			return candidate
		}
	}
	// Cluster API's Deployments are named as in capd-controller-manager.
	if short := strings.Replace(name, "-controller-", "-", 1); slices.Contains(valid, short) {
		return short
	}
	return ""
}
