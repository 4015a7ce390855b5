package framework

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/runner/artifacts"
)

// CheckTeardown deletes a cluster that the caller made, and judges whether it goes in time and leaves
// nothing. It needs the Existing backend and one provider, whose templates it does not read. It deletes
// nothing but the Cluster. Leftovers are found by the cluster's name, so that must be distinctive.
func CheckTeardown(ctx context.Context, options Options, cluster types.NamespacedName) (result Result, err error) {
	options, err = options.withDefaults()
	if err != nil {
		return Result{}, err
	}
	isNamed := cluster.Namespace != "" && cluster.Name != ""
	if options.Backend != Existing || len(options.Providers) != 1 || !isNamed {
		const needs = "the existing backend, one provider, and a cluster's namespace and name"
		return Result{}, errors.New("checking a teardown takes " + needs)
	}
	e := newEnvironment(options)
	if err := e.connect(ctx); err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, e.Close(ctx)) }()
	return e.checkTeardown(ctx, options.Providers[0].profile(), cluster)
}

func (e *Environment) checkTeardown(
	ctx context.Context, p *profile.Profile, cluster types.NamespacedName,
) (Result, error) {
	const name = profile.OwnClusterScenario
	prepared, err := e.prepare(p)
	if err != nil {
		return Result{}, err
	}
	prepared.Policy = prepared.Policy.For(name, e.runner.Versions)
	folder, err := e.artifacts().NewFolder(prepared.Name, name)
	if err != nil {
		return Result{}, err
	}
	timelineFile, err := e.artifacts().CreateTimeline(folder)
	if err != nil {
		return Result{}, err
	}
	defer timelineFile.Close()

	job := runner.Job{
		Scenario:     chaos.Scenario{Name: name},
		Provider:     prepared,
		Token:        cluster.Name,
		Namespace:    cluster.Namespace,
		ClusterNames: []string{cluster.Name},
		Timeline:     timelineFile,
		DumpDir:      e.artifacts().Dumps(),
		Progress:     e.options.Progress,
	}
	if e.options.Repeat != nil {
		job.Repeat = e.options.Repeat(name)
	}
	outcome := e.runner.TearDown(ctx, job)
	a := attempt{
		// The cluster's name is not saved as a token, since it may be part of any other name.
		Attempt: artifacts.Attempt{RunID: e.handle.RunID, Marks: outcome.Marks},
		Result:  judgeOutcome(outcome, folder),
	}
	return a.Result, e.save(folder, a)
}
