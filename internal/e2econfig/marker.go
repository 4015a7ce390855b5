package e2econfig

import (
	"regexp"
	"strings"

	"github.com/blang/semver/v4"
)

var markerPattern = regexp.MustCompile(`^\{go://([a-zA-Z0-9][\w.~/-]*)@(?:latest|(?:latest-)?(v\d+\.\d+))\}$`)

// A Marker stands for the newest release of a Go module, as {go://sigs.k8s.io/cluster-api@v1.14} does.
type Marker struct {
	Module string
	// Minor narrows it to a line such as v1.14. It is empty for the newest of all.
	Minor string
	// PreReleases means that those count too, as they do after "latest".
	PreReleases bool
}

// Choose returns the version that the marker stands for, or "" if there is none.
func (m Marker) Choose(versions []string) string {
	var candidates []string
	for _, version := range versions {
		version = strings.TrimSuffix(version, "+incompatible")
		inLine := m.Minor == "" || strings.HasPrefix(version, m.Minor+".")
		if inLine && (m.PreReleases || !strings.Contains(version, "-")) {
			candidates = append(candidates, version)
		}
	}
	return LatestVersion(candidates)
}

// ParseMarker reports false for any other name.
func ParseMarker(name string) (Marker, bool) {
	match := markerPattern.FindStringSubmatch(name)
	if match == nil {
		return Marker{}, false
	}
	return Marker{Module: match[1], Minor: match[2], PreReleases: strings.Contains(name, "@latest")}, true
}

// latestMarker returns the one for the highest line, or "" if there is none.
func latestMarker(names []string) string {
	var latest string
	var highest semver.Version
	for _, name := range names {
		marker, isMarker := ParseMarker(name)
		if !isMarker {
			continue
		}
		if marker.Minor == "" {
			return name
		}
		line, _ := semver.ParseTolerant(marker.Minor) // The pattern has matched it.
		if latest == "" || line.GT(highest) {
			latest = name
			highest = line
		}
	}
	return latest
}

// At returns the release with a version in place of its marker.
func (r Release) At(version string) Release {
	r.Value = strings.ReplaceAll(r.Value, r.Name, version)
	r.Name = version
	return r
}
