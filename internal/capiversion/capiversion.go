// Package capiversion reads the releases of Cluster API that users ask for.
package capiversion

import (
	"fmt"
	"strings"

	"github.com/blang/semver/v4"

	"github.com/capsize-e2e/capsize/internal/kube"
)

const (
	oldestMinor = 10
	// v1beta2Minor is the first with that contract.
	v1beta2Minor = 11
)

// Parse returns a version as Cluster API tags it. It refuses one that Capsize cannot build.
func Parse(text string) (string, error) {
	version, err := semver.Parse(strings.TrimPrefix(strings.TrimSpace(text), "v"))
	if err != nil || len(version.Build) > 0 {
		const format = "%q is not a release of Cluster API; write all three numbers after a v, as in v1.11.5"
		return "", fmt.Errorf(format, text)
	}
	if version.Major != 1 || version.Minor < oldestMinor {
		const format = "v%s of Cluster API cannot be built: Capsize builds v1.%d and later minors of v1; " +
			"for any other, use --backend existing"
		return "", fmt.Errorf(format, version, oldestMinor)
	}
	return "v" + version.String(), nil
}

// Minor returns that of a version which Parse has read.
func Minor(version string) uint64 {
	parsed, _ := semver.ParseTolerant(version)
	return parsed.Minor
}

// Contract returns the newest version of the API that a release serves.
func Contract(version string) string {
	if Minor(version) < v1beta2Minor {
		return kube.OldCoreVersion
	}
	return kube.CoreVersion
}
