package explore

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/shard"
)

// A countingRunner takes a minute for each run, and notes the most that were under way at once.
type countingRunner struct {
	*scriptedRunner

	counting   sync.Mutex
	now, most  room
	overlapped bool
}

func (r *countingRunner) take(held room) {
	r.counting.Lock()
	r.now = r.now.plus(held)
	r.most = room{slots: max(r.most.slots, r.now.slots), extras: max(r.most.extras, r.now.extras)}
	r.overlapped = r.overlapped || (r.now.slots > 0 && r.now.extras > 0)
	r.counting.Unlock()

	time.Sleep(time.Minute)

	r.counting.Lock()
	r.now = r.now.minus(held)
	r.counting.Unlock()
}

func (r *countingRunner) Run(ctx context.Context, s chaos.Scenario) (framework.Result, error) {
	if strings.Contains(s.Description, "kill-") || strings.Contains(s.Description, "stale-") {
		return framework.Result{}, fmt.Errorf("%s ran in no batch", s.Name)
	}
	r.take(room{slots: 1})
	return r.scriptedRunner.Run(ctx, s)
}

func (r *countingRunner) RunTogether(ctx context.Context, together ...chaos.Scenario) ([]framework.Result, error) {
	r.take(room{extras: 1})
	return r.scriptedRunner.RunTogether(ctx, together...)
}

func TestBatchesOverlapWithOtherPlansOnlyOnExtraClusters(t *testing.T) {
	for _, oneAtATime := range []bool{false, true} {
		for extras := range 3 {
			t.Run(fmt.Sprint(oneAtATime, extras), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { testOverlap(t, oneAtATime, extras) })
			})
		}
	}
}

func testOverlap(t *testing.T, oneAtATime bool, extras int) {
	const parallel = 3
	runner := &countingRunner{scriptedRunner: newScriptedRunner(neverFails)}
	runner.dir = t.TempDir()
	runner.planLimit = 10 * singlesOfLong
	search := &Search{
		Runner:        runner,
		State:         &State{Lifecycle: longLifecycle()},
		Dir:           runner.dir,
		Shard:         shard.Shard{Index: 1, Count: 1},
		Parallel:      parallel,
		ExtrasRunning: extras,
		OneAtATime:    oneAtATime,
		SinglesOnly:   true,
		Progress:      func(string) {},
	}
	if _, err := search.Explore(t.Context()); err != nil {
		t.Fatal(err)
	}
	if tried := search.coverage().Tried; tried != singlesOfLong {
		t.Errorf("tried %d faults of %d", tried, singlesOfLong)
	}
	for description, runs := range runner.runs {
		if runs > 1 {
			t.Errorf("%s was run %d times", description, runs)
		}
	}
	if want := (room{slots: parallel, extras: max(extras, 1)}); runner.most != want {
		t.Errorf("at most %+v ran at once, want %+v", runner.most, want)
	}
	if want := extras > 0; runner.overlapped != want {
		t.Errorf("a batch overlapped with another plan: %t, want %t", runner.overlapped, want)
	}
}

func TestCopiesOfABaseThatRunsAloneNeverShareAManagementCluster(t *testing.T) {
	provider, err := framework.LoadProvider("vsphere-sim")
	if err != nil {
		t.Fatal(err)
	}
	options := framework.Options{Providers: []*framework.Provider{provider}}
	for base, want := range map[string]bool{"controller/restart": true, "teardown/clean/plain": false} {
		if subject, err := Check(options, []string{base}, ""); err != nil || subject.RunsAlone != want {
			t.Errorf("%s: got %t, %v", base, subject.RunsAlone, err)
		}
	}

	search := &Search{State: &State{Lifecycle: longLifecycle()}, Parallel: 3, BaseRunsAlone: true}
	for queue := search.packedTasks(longLifecycle().Singles(1)); len(queue) > 0; {
		var batch []task
		batch, queue = search.takeBatch(queue, 0)
		if held := search.roomFor(batch[0]); len(batch) != 1 || held.slots != search.Parallel {
			t.Fatalf("a batch of %d takes %+v", len(batch), held)
		}
	}
}
