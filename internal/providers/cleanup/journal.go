// Package cleanup writes down the clusters that a run makes, and removes those that a dead run has left.
package cleanup

import (
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

// OpenJournal writes a job's namespace down, for `capsize clean`.
func OpenJournal(management journal.ManagementCluster, p *profile.Profile, job runner.Job) (*journal.Workload, error) {
	createTimeout := job.Provider.Intervals.Setup(job.Scenario.Name)
	// The interval has a default, so the look-up cannot fail.
	deleteTimeout, _ := job.Provider.Intervals.Bound(job.Scenario.Name, e2econfig.WaitDeleteCluster)
	isBystander := job.Scenario.Name == ""
	if isBystander {
		// A cluster that is deleted while it comes up can take as long to go as it would have to come.
		deleteTimeout = max(deleteTimeout, createTimeout)
	}
	return journal.OpenWorkload(journal.Dir(), journal.WorkloadEntries{
		ManagementCluster: management,
		Profile:           p.Source,
		Namespace:         job.Namespace,
		Token:             job.Token,
		Clusters:          job.ClusterNames,
		Real:              !p.IsBuiltin(),
		Bound:             deleteTimeout,
	})
}
