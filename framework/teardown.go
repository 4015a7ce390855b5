package framework

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// CheckTeardown deletes a cluster that the caller made, and judges whether it goes in time and leaves
// nothing. It needs the Existing backend and one provider, whose templates it does not read. It deletes
// nothing but the Cluster. Leftovers are found by the cluster's name, so that must be distinctive.
func CheckTeardown(ctx context.Context, options Options, cluster types.NamespacedName) (result Result, err error) {
	if options, err = options.withDefaults(); err != nil {
		return Result{}, err
	}
	if options.Backend != Existing || len(options.Providers) != 1 || cluster.Namespace == "" || cluster.Name == "" {
		return Result{}, errors.New("checking a teardown takes the existing backend, one provider, and a cluster's namespace and name")
	}
	e := &Environment{options: options, handle: handle{RunID: uniqueID(), Kubeconfig: options.Kubeconfig}}
	if err := e.connect(ctx); err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, e.Close(ctx)) }()
	prepared, err := e.prepare(options.Providers[0])
	if err != nil {
		return Result{}, err
	}
	const name = ownClusterScenario
	prepared.Policy = prepared.Policy.For(name, e.engine.Versions)
	folder, err := e.newFolder(prepared.Name, name)
	if err != nil {
		return Result{}, err
	}
	record, err := os.Create(filepath.Join(options.Artifacts, folder, timeline.File))
	if err != nil {
		return Result{}, fmt.Errorf("saving the timeline: %w", err)
	}
	defer record.Close()
	var repeat string
	if options.Repeat != nil {
		repeat = options.Repeat(name)
	}
	outcome := e.engine.TearDown(ctx, runner.Job{Repeat: repeat, Scenario: chaos.Scenario{Name: name}, Provider: prepared, Token: cluster.Name,
		Namespace: cluster.Namespace, ClusterNames: []string{cluster.Name}, Timeline: record, DumpDir: e.dumpDir(), Progress: options.Progress})
	result = resultOf(outcome.Timeline, check.Judge(outcome.Timeline))
	result.Folder, result.Notes = folder, append(result.Notes, outcome.Notes...)
	// Its name is no token: it may be part of anything's.
	return result, e.save(folder, attempt{RunID: e.handle.RunID, Marks: outcome.Marks, Result: result})
}
