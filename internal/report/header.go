package report

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// A fact is one line of a report's header.
type fact struct{ Name, Value string }

// header says what was tested, and how.
func (r Report) header() []fact {
	var facts []fact
	add := func(name, value string) {
		if value != "" {
			facts = append(facts, fact{Name: name, Value: oneLine(value)})
		}
	}
	add("Backend", strings.Join(r.backends(), ", "))
	for _, manager := range r.Managers {
		add("Manager", describeManager(manager))
	}
	add("Defect", r.Defect)
	if r.ExtraClusters > 0 {
		const format = "--extra-clusters=%d: scenarios that must be alone shared the machine with others"
		add("Option", fmt.Sprintf(format, r.ExtraClusters))
	}
	if r.StorageVersionsOnly {
		add("Option", "--storage-versions-only: Cluster API's older versions were not served")
	}
	for _, e := range r.Explorations {
		add("Tried", fmt.Sprintf("%d of %d single faults of %s", e.Tried, e.Of, e.Subject))
	}
	add("Capsize", r.Capsize)
	add("Command", r.Command)
	if !r.Merged && r.Command != "" {
		add("Seed", r.describeSeed())
		add("Started", r.describeStart())
	}
	for _, run := range r.Runs {
		add("Run", fmt.Sprintf("%s (seed %s, started %s)", run.Command, run.describeSeed(), run.describeStart()))
	}
	return facts
}

func (r Report) headerLines() []string {
	var lines []string
	for _, f := range r.header() {
		lines = append(lines, fmt.Sprintf("%-8s %s", f.Name+":", f.Value))
	}
	return lines
}

func (i Invocation) describeSeed() string {
	if i.Seed == nil {
		return "none: the order is fixed"
	}
	return strconv.FormatUint(*i.Seed, 10)
}

func (i Invocation) describeStart() string { return i.StartedAt.UTC().Format(time.RFC3339) }

// describeManager gives a manager's version, and where it came from.
func describeManager(m framework.Manager) string {
	source := m.Source
	switch m.Source {
	case hostapi.FromBinaries:
		source = "from --binaries, " + m.Path
	case hostapi.FromProfile, hostapi.FromConfig:
		source = "from the " + m.Source + ", " + m.Path
	case hostapi.FromCapsize:
		source = "part of capsize"
	case hostapi.FromCluster:
		source = "as the cluster had it"
	}
	if m.Manifests != "" {
		source += ", with the manifests " + m.Manifests
	}
	return oneLine(m.Component + " " + cmp.Or(m.Version, "(unknown version)") + ": " + source)
}

// Invoked describes a command that starts now.
func Invoked(command []string, seed *uint64) Invocation {
	invocation := Invocation{
		Command:   shellescape.QuoteCommand(command),
		Seed:      seed,
		StartedAt: time.Now().UTC().Truncate(time.Second),
	}
	if info, known := debug.ReadBuildInfo(); known && info.Main.Version != "(devel)" {
		invocation.Capsize = info.Main.Version
	}
	return invocation
}
