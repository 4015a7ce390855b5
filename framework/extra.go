package framework

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/capsize-e2e/capsize/internal/runner/artifacts"
	"github.com/capsize-e2e/capsize/internal/runner/lock"
	"github.com/capsize-e2e/capsize/internal/sys/process"
)

// This file holds the extra management clusters. Each is a whole environment, with its own managers, cloud and
// bystanders, that takes one Run or RunTogether at a time. They share only the artifacts folder.

const (
	// maxExtraClusters keeps a slip of the finger from exhausting the machine.
	maxExtraClusters = 8
	extraClusterMiB  = 1024
)

func (o Options) validateExtraClusters() error {
	switch {
	case o.ExtraClusters == 0:
		return nil
	case o.ExtraClusters < 0 || o.ExtraClusters > maxExtraClusters:
		return fmt.Errorf("--extra-clusters must be from 0 to %d", maxExtraClusters)
	case o.Backend != Local || o.RealCloud:
		return errors.New("--extra-clusters goes with the local backend, and not with --real-cloud")
	case o.NamespaceCreated != nil:
		return errors.New("NamespaceCreated cannot tell management clusters apart, so ExtraClusters must be 0")
	}
	for _, p := range o.Providers {
		if !p.profile().IsDisposable(o.backend()) {
			const format = "--extra-clusters needs a cloud for each management cluster, and that of %s is not simulated"
			return fmt.Errorf(format, p.Name)
		}
		for _, helper := range p.settings.Helpers {
			if helper.Port != 0 {
				const format = "--extra-clusters starts the helper %s more than once, so it cannot have a fixed port"
				return fmt.Errorf(format, helper.Name)
			}
		}
	}
	return nil
}

func (e *Environment) extraOptions() Options {
	options := e.options
	options.ExtraClusters = 0
	return options
}

// startExtras comes after the first management cluster has started, and so has built the programs.
func (e *Environment) startExtras(ctx context.Context) error {
	if e.options.ExtraClusters == 0 {
		return nil
	}
	e.options.Progress("starting the extra management clusters")
	needed := e.options.ExtraClusters * extraClusterMiB
	if free := process.AvailableMiB(); 0 < free && free < needed {
		e.options.Progress(fmt.Sprintf("warning: they may take %d MiB, and %d MiB are free", needed, free))
	}
	var starting errgroup.Group
	for n := 1; n <= e.options.ExtraClusters; n++ {
		extra := newEnvironment(e.extraOptions())
		extra.number = n
		e.extras = append(e.extras, extra)
		starting.Go(func() error {
			if err := extra.start(ctx); err != nil {
				return extra.named(err)
			}
			return nil
		})
	}
	if err := starting.Wait(); err != nil {
		return err
	}
	for _, extra := range e.extras {
		e.handle.Extras = append(e.handle.Extras, extra.handle)
	}
	e.dieWithExtras()
	return nil
}

func (e *Environment) attachExtras(ctx context.Context) error {
	for i, h := range e.handle.Extras {
		extra, err := attach(ctx, h, e.extraOptions())
		if err != nil {
			return err
		}
		extra.number = i + 1
		e.extras = append(e.extras, extra)
	}
	e.dieWithExtras()
	return nil
}

// dieWithExtras ends the run on every management cluster when any of them dies.
func (e *Environment) dieWithExtras() {
	for _, extra := range e.extras {
		context.AfterFunc(extra.alive, func() { e.detach(extra.named(context.Cause(extra.alive))) })
		context.AfterFunc(e.alive, func() { extra.detach(context.Cause(e.alive)) })
	}
}

func (e *Environment) named(err error) error {
	return fmt.Errorf("the extra management cluster %d: %w", e.number, err)
}

// claimExtra waits until an extra management cluster is free.
func (e *Environment) claimExtra(ctx context.Context) (extra *Environment, release func(), err error) {
	var sets []lock.Set
	for _, extra := range e.extras {
		sets = append(sets, extra.locks())
	}
	i, release, err := lock.ClaimAny(ctx, sets)
	if err != nil {
		return nil, nil, err
	}
	return e.extras[i], release, nil
}

// noteWhere tells the reader of a result that needs looking into where its logs are.
func (e *Environment) noteWhere(result Result) Result {
	if e.number > 0 && (result.Verdict == Fail || result.Verdict == Inconclusive) {
		note := fmt.Sprintf("on the extra management cluster %d, whose logs are under %s", e.number, e.logsDir())
		result.Notes = append(result.Notes, note)
	}
	return result
}

// logsDir is the folder under which the host writes its logs.
func (e *Environment) logsDir() artifacts.Dir {
	if e.number == 0 {
		return e.artifacts()
	}
	return e.artifacts().Extra(e.number)
}

// all returns the first management cluster's environment, and then the extra ones.
func (e *Environment) all() []*Environment { return append([]*Environment{e}, e.extras...) }
