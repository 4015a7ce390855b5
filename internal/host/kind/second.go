package kind

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
)

// second is the target of moves: another kind cluster, which is made only when it is asked for.
type second struct {
	cluster *cluster
	start   func() error
	cancel  context.CancelFunc
	ready   atomic.Bool
}

func newSecond(ctx context.Context, first *cluster) *second {
	ctx, cancel := context.WithCancel(ctx)
	s := &second{cancel: cancel}
	s.cluster = &cluster{
		Layout:   first.Layout,
		name:     first.name + "-second",
		redactor: first.redactor,
		site:     install.SecondPrefix,
	}
	// The simulated vSphere is installed, since clusterctl wants every provider in the target. Its network stays
	// with the first, so its clusters never move.
	s.cluster.Providers = slices.DeleteFunc(slices.Clone(first.Providers), func(name string) bool {
		return name == vspheresim.Provider
	})
	s.start = sync.OnceValue(func() error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		err := s.cluster.start(ctx, func(hostapi.Message) {})
		s.ready.Store(err == nil)
		return err
	})
	return s
}

// close waits out a start that is under way, since the journal could not remove what that has yet to make.
func (s *second) close(ctx context.Context) {
	s.cancel()
	_ = s.start()
	s.cluster.saveLogs(ctx)
}

// Second implements hostapi.Mover.
func (c *cluster) Second(context.Context) (string, error) {
	return c.second.cluster.kubeconfig(), c.second.start()
}

// Move implements hostapi.Mover.
func (c *cluster) Move(ctx context.Context, namespace string, back bool) error {
	return install.Move(ctx, c.kubeconfig(), c.second.cluster.kubeconfig(), namespace, back)
}

// sites returns the management clusters that run.
func (c *cluster) sites() []*cluster {
	if c.second != nil && c.second.ready.Load() {
		return []*cluster{c, c.second.cluster}
	}
	return []*cluster{c}
}
