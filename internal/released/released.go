// Package released holds the tests that keep what each release promised. Each folder in testdata is one release.
// docs/architecture.md says how to add one.
package released

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// PinVariable names the environment variable that has the tests write a new release's pins, under its value.
const PinVariable = "PIN_RELEASE"

// Compare returns an error for each line of a release's list that today's lines lack. Lines that are new pass.
// If the release is being pinned, it writes the list instead.
func Compare(release, list string, today []string) error {
	path := filepath.Join(release, list)
	if IsBeingPinned(release) {
		lines := slices.Compact(slices.Sorted(slices.Values(today)))
		return os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if strings.TrimSpace(string(data)) == "" {
		return fmt.Errorf("%s pins nothing", path)
	}
	var errs []error
	for line := range strings.Lines(string(data)) {
		line = strings.TrimRight(line, "\r\n")
		if !slices.Contains(today, line) {
			errs = append(errs, fmt.Errorf("%s: this has gone or changed: %s", path, line))
		}
	}
	return errors.Join(errs...)
}

// IsBeingPinned reports whether the tests are to write the pins in a release's folder.
func IsBeingPinned(release string) bool {
	return filepath.Base(release) == os.Getenv(PinVariable)
}

// Releases returns the folder of each release, given the root of the repository.
func Releases(root string) ([]string, error) {
	releases, err := filepath.Glob(filepath.Join(root, "internal", "released", "testdata", "*"))
	if err == nil && len(releases) == 0 {
		err = fmt.Errorf("no release is pinned under %s", root)
	}
	return releases, err
}
