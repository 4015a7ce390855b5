package leakscan

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// A Shared scanner lets one scan serve all who asked before it began. Nobody may change the objects.
type Shared struct {
	// begun counts the scans so far.
	begun atomic.Int64

	// turn guards the rest. It is no mutex, so that a wait can be cancelled.
	turn    *semaphore.Weighted
	scanner Scanner
	// number is that of the last scan to succeed, whose objects are the scanner's Earlier.
	number    int64
	forbidden []kube.Kind
}

// Share returns a scanner that is safe for concurrent use.
func Share(scanner Scanner) *Shared {
	return &Shared{scanner: scanner, turn: semaphore.NewWeighted(1)}
}

// Scan is Scanner.Scan.
func (s *Shared) Scan(ctx context.Context) (objects Snapshot, forbidden []kube.Kind, err error) {
	tooEarly := s.begun.Load()
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return nil, nil, context.Cause(ctx)
	}
	defer s.turn.Release(1)
	if s.number > tooEarly {
		return s.scanner.Earlier, s.forbidden, nil
	}
	number := s.begun.Add(1)
	objects, forbidden, err = s.scanner.Scan(ctx)
	if err != nil {
		return nil, nil, err
	}
	s.number = number
	s.scanner.Earlier = objects
	s.forbidden = forbidden
	return objects, forbidden, nil
}
