package assets

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/blang/semver/v4"
)

// The Go modules of Cluster API. Each has a tag for every release.
const (
	coreModule = "sigs.k8s.io/cluster-api"
	testModule = coreModule + "/test"
	apiModule  = coreModule + "/api"
)

// The minor versions of Cluster API v1 at which something changed.
const (
	oldestMinor = 10
	// v1beta2Minor is the first with that contract.
	v1beta2Minor = 11
	// splitMinor moved the core manager to a folder of its own, and the API to a module of its own.
	splitMinor = 14
)

// A Release is a version of Cluster API, such as v1.11.5. The empty one stands for the pinned one.
type Release string

// ParseRelease returns a version as Cluster API tags it. It refuses one that Capsize cannot run.
func ParseRelease(text string) (Release, error) {
	version, err := semver.Parse(strings.TrimPrefix(strings.TrimSpace(text), "v"))
	if err != nil || len(version.Build) > 0 {
		return "", fmt.Errorf("%q is not a release of Cluster API; write all three numbers, as in %s",
			text, ClusterAPIVersion)
	}
	if version.Major != 1 || version.Minor < oldestMinor {
		const format = "Cluster API v%s cannot be built: Capsize builds v1.%d and later minors of v1; " +
			"for any other, use --backend existing"
		return "", fmt.Errorf(format, version, oldestMinor)
	}
	return Release("v" + version.String()), nil
}

// Version returns the release's tag.
func (r Release) Version() string { return cmp.Or(string(r), ClusterAPIVersion) }

// Contract returns the newest version of the API that the release serves.
func (r Release) Contract() string {
	if r.minor() < v1beta2Minor {
		return "v1beta1"
	}
	return "v1beta2"
}

func (r Release) isPinned() bool { return r.Version() == ClusterAPIVersion }

func (r Release) minor() uint64 {
	version, _ := semver.ParseTolerant(r.Version()) // ParseRelease has read it before.
	return version.Minor
}

func (r Release) corePackage() string {
	if r.minor() < splitMinor {
		return coreModule
	}
	return coreModule + "/core"
}

// pinFor returns the module that builds the programs in one of the release's modules.
func (r Release) pinFor(module string) pin {
	if r.isPinned() {
		return pin{name: "cluster-api"}
	}
	// The core managers leave the test module out, since a proxy may have one and not the other.
	required := []string{coreModule}
	if module == testModule {
		required = append(required, testModule)
	}
	if r.minor() >= splitMinor {
		required = append(required, apiModule)
	}
	var mod strings.Builder
	mod.WriteString("module capsize.pins/cluster-api\n\ngo 1.26.0\n\n")
	for _, path := range required {
		fmt.Fprintf(&mod, "require %s %s\n", path, r.Version())
		// The modules ask for each other by this version, which only a checkout can supply.
		fmt.Fprintf(&mod, "exclude %s v0.0.0-00010101000000-000000000000\n", path)
	}
	return pin{name: "cluster-api " + r.Version(), generated: mod.String()}
}
