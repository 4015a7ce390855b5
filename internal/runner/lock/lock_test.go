package lock_test

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/capsize-e2e/capsize/internal/runner/lock"
)

// mayRun reports whether a request is granted within a minute of the fake clock.
func mayRun(ctx context.Context, locks lock.Set, request lock.Request) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	release, err := locks.Acquire(ctx, request)
	if err != nil {
		return false
	}
	release()
	return true
}

func TestWhichScenariosRunTogether(t *testing.T) {
	shared := lock.Request{}
	alone := lock.Request{Alone: true}
	allCores := lock.Request{Cores: math.MaxInt}
	for _, test := range []struct {
		first, second lock.Request
		together      bool
	}{
		{shared, shared, true},
		{shared, alone, false},
		{alone, shared, false},
		{allCores, shared, true},
		{allCores, allCores, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			locks := lock.InDir(t.TempDir())
			release, err := locks.Acquire(t.Context(), test.first)
			if err != nil {
				t.Fatal(err)
			}
			if got := mayRun(t.Context(), locks, test.second); got != test.together {
				t.Errorf("%+v beside %+v: got %t", test.second, test.first, got)
			}
			release()
			if !mayRun(t.Context(), locks, test.second) {
				t.Errorf("%+v cannot run after %+v", test.second, test.first)
			}
		})
	}
}

func TestNewcomersWaitBehindOneThatWaitsToBeAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		locks := lock.InDir(t.TempDir())
		release, err := locks.Acquire(t.Context(), lock.Request{})
		if err != nil {
			t.Fatal(err)
		}
		granted := make(chan bool)
		go func() { granted <- mayRun(t.Context(), locks, lock.Request{Alone: true}) }()
		synctest.Wait()

		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if mayRun(brief, locks, lock.Request{}) {
			t.Error("a newcomer went first")
		}
		release()
		if !<-granted {
			t.Error("the one that waited never ran")
		}
	})
}

func TestEachManagementClusterHasOneClaimAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sets := []lock.Set{lock.InDir(t.TempDir()), lock.InDir(t.TempDir())}
		claim := func() (index int, release func()) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			index, release, err := lock.ClaimAny(ctx, sets)
			if err != nil {
				return -1, nil
			}
			t.Cleanup(release)
			return index, release
		}
		first, _ := claim()
		second, release := claim()
		third, _ := claim()
		if first != 0 || second != 1 || third != -1 {
			t.Fatalf("the claims got %d, %d and %d", first, second, third)
		}
		release()
		if next, _ := claim(); next != second {
			t.Errorf("after a release, the claim got %d", next)
		}
	})
}
