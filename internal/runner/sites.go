package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/capsize-e2e/capsize/internal/steps"
)

// sites follows a scenario's clusters from one management cluster to the other.
type sites struct {
	mu sync.Mutex
	// holder has the clusters. other is nil in a scenario with no move.
	holder, other *Env
	// left is closed when they change places.
	left chan struct{}
	// watches are those of the scenario's namespace, in the holder.
	watches *task
	// halfMoved means that a move has failed, and left paused objects in both.
	halfMoved atomic.Bool
}

func (s *sites) start(first *Env) {
	s.holder = first
	s.left = make(chan struct{})
}

func (s *sites) current() *Env {
	holder, _ := s.both()
	return holder
}

func (s *sites) both() (holder, other *Env) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.holder, s.other
}

func (s *sites) swap() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holder, s.other = s.other, s.holder
	close(s.left)
	s.left = make(chan struct{})
}

// UntilMoved implements steps.Runner.
func (r *run) UntilMoved(ctx context.Context) (context.Context, context.CancelFunc) {
	r.sites.mu.Lock()
	left := r.sites.left
	r.sites.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-left:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// connectSecond comes before a scenario with a move begins, so that no bound runs while that cluster starts.
func (r *run) connectSecond(ctx context.Context) error {
	if !steps.Summary(r.Provider.Catalog, r.Scenario).Moves {
		return nil
	}
	if r.Host == nil {
		return errors.New("a move needs a second management cluster, and Capsize did not start this one")
	}
	r.Progress("waiting for the second management cluster")
	path, err := r.Host.Second(ctx)
	if err != nil {
		return fmt.Errorf("starting the second management cluster: %w", err)
	}
	config, err := clientcmd.BuildConfigFromFlags("", path)
	if err != nil {
		return fmt.Errorf("reading the kubeconfig of the second management cluster: %w", err)
	}
	r.sites.other, err = Connect(ctx, config, r.Host)
	if err != nil {
		return err
	}
	r.sites.other.KubeconfigPath = path
	return nil
}
