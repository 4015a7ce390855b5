package framework

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/capsize-e2e/capsize/internal/runner/lock"
)

// This file holds the extra management clusters. Each is a whole environment, with its own managers, cloud and
// bystanders, that runs one scenario at a time. They share only the artifacts folder.

// maxExtraClusters keeps a slip of the finger from exhausting the machine, since each takes about 1 GiB.
const maxExtraClusters = 8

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
	}
	return nil
}

func (e *Environment) extraOptions() Options {
	options := e.options
	options.ExtraClusters = 0
	options.Progress = discard // The first management cluster has said all that another would.
	options.StepProgress = e.options.reportStep
	return options
}

// startExtras comes after the first management cluster has started, and so has built the programs.
func (e *Environment) startExtras(ctx context.Context) error {
	if e.options.ExtraClusters > 0 {
		e.options.Progress("starting the extra management clusters")
	}
	var starting errgroup.Group
	for n := 1; n <= e.options.ExtraClusters; n++ {
		extra := newEnvironment(e.extraOptions())
		extra.hostDir = e.artifacts().Extra(n)
		e.extras = append(e.extras, extra)
		starting.Go(func() error {
			if err := extra.start(ctx); err != nil {
				return fmt.Errorf("the extra management cluster %d: %w", n, err)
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
	for _, h := range e.handle.Extras {
		extra, err := attach(ctx, h, e.extraOptions())
		if err != nil {
			return err
		}
		e.extras = append(e.extras, extra)
	}
	e.dieWithExtras()
	return nil
}

// dieWithExtras ends the run when any management cluster dies.
func (e *Environment) dieWithExtras() {
	for i, extra := range e.extras {
		context.AfterFunc(extra.alive, func() {
			e.detach(fmt.Errorf("the extra management cluster %d: %w", i+1, context.Cause(extra.alive)))
		})
	}
}

// claimExtra waits until an extra management cluster is free. If the wait is cut short it returns the first,
// whose own locks then keep the scenario waiting, or say why it never ran.
func (e *Environment) claimExtra(ctx context.Context) (extra *Environment, release func()) {
	var sets []lock.Set
	for _, extra := range e.extras {
		sets = append(sets, extra.locks())
	}
	i, release, err := lock.ClaimAny(ctx, sets)
	if err != nil {
		return e.extras[0], releaseNothing
	}
	return e.extras[i], release
}

// all returns the first management cluster's environment, and then the extra ones.
func (e *Environment) all() []*Environment { return append([]*Environment{e}, e.extras...) }
