package runner

import (
	"context"
	"io"
	"strconv"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Job is one run of one scenario.
type Job struct {
	Scenario chaos.Scenario
	Provider *Provider
	// Token is unique to the job and part of all its names, so that leftovers can be traced to it.
	Token        string
	Namespace    string
	ClusterNames []string
	// Bystander is empty if there is none.
	Bystander string
	// Journal, if set, is told of each thing before it is made.
	Journal *journal.Workload
	// NamespaceCreated, if set, prepares the namespace.
	NamespaceCreated func(ctx context.Context, namespace string) error
	// Repeat is the command that runs the job again.
	Repeat string
	// Timeline receives the record as it grows.
	Timeline io.Writer
	// DumpDir receives the objects, by namespace, kind and name.
	DumpDir string
	// Keep leaves what the scenario left, for a person to look at.
	Keep bool
	// Confined keeps the steps inside the namespace.
	Confined bool
	// MayForce lets clean-up strip finalizers, which strands real machines.
	MayForce bool
	Progress func(string)
}

// An Outcome is a job's record, and what came after it.
type Outcome struct {
	Timeline *timeline.Timeline
	// Marks are what a provider could know the job's clusters by.
	Marks leakscan.Marks
	// Prepared is what the hooks made before any cluster.
	Prepared []timeline.Leftover
	// TornDown means that the clusters went within the record, with no help from clean-up.
	TornDown bool
	// Moved means that they have been in a second management cluster. A paused provider cannot tidy the one they left.
	Moved bool
	Cleanup
}

// NameClusters names the clusters of a job.
func NameClusters(token string, shape chaos.Shape) []string {
	names := []string{"c-" + token}
	for n := 2; n <= shape.Count; n++ {
		names = append(names, "c"+strconv.Itoa(n)+"-"+token)
	}
	return names
}
