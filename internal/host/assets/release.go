package assets

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/capsize-e2e/capsize/internal/capiversion"
)

// The Go modules of Cluster API. Each has a tag for every release.
const (
	ClusterAPIModule = "sigs.k8s.io/cluster-api"
	testModule       = ClusterAPIModule + "/test"
	apiModule        = ClusterAPIModule + "/api"
)

// splitMinor moved the core manager to a folder of its own, and the API to a module of its own.
const splitMinor = 14

// A Release is a version of Cluster API that capiversion.Parse has read. The empty one stands for the pinned one.
type Release string

// Version returns the release's tag.
func (r Release) Version() string { return cmp.Or(string(r), ClusterAPIVersion) }

func (r Release) isPinned() bool { return r.Version() == ClusterAPIVersion }

func (r Release) isSplit() bool { return capiversion.Minor(r.Version()) >= splitMinor }

func (r Release) corePackage() string {
	if !r.isSplit() {
		return ClusterAPIModule
	}
	return ClusterAPIModule + "/core"
}

// pinFor returns the module that builds the programs in one of the release's modules.
func (r Release) pinFor(module string) pin {
	if r.isPinned() {
		return pin{name: "cluster-api"}
	}
	// The core managers leave the test module out, since a proxy may have one and not the other.
	required := []string{ClusterAPIModule}
	if module == testModule {
		required = append(required, testModule)
	}
	if r.isSplit() {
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
