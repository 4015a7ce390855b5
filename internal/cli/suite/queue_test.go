package suite

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
)

func someCases() []framework.Case {
	return []framework.Case{
		{Scenario: chaos.Scenario{Name: "serial"}, Serial: true},
		{Scenario: chaos.Scenario{Name: "a"}},
		{Scenario: chaos.Scenario{Name: "b"}},
	}
}

func TestEveryRepeatRunsAndSerialCasesComeLast(t *testing.T) {
	var names []string
	q := queue{cases: someCases(), repeat: 2, parallel: 1}
	neverBegun, err := q.run(t.Context(), func(c framework.Case) error {
		names = append(names, c.Scenario.Name)
		return nil
	})
	if err != nil {
		t.Error(err)
	}
	if neverBegun != nil {
		t.Errorf("these never began: %v", neverBegun)
	}
	if want := []string{"a", "b", "a", "b", "serial", "serial"}; !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
}

func TestNothingBeginsAfterAnInterruption(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	runs := 0
	q := queue{cases: someCases(), repeat: 100_000, parallel: 1}
	neverBegun, err := q.run(ctx, func(framework.Case) error {
		runs++
		if runs == 3 {
			interrupt()
		}
		return nil
	})
	if len(neverBegun) != 1 || !neverBegun[0].Serial {
		t.Errorf("want only the serial case never to begin, got %v", neverBegun)
	}
	if err == nil || !strings.Contains(err.Error(), "only 3 of 300000 runs began") {
		t.Errorf("got %v", err)
	}
}

func TestSerialCasesOverlapWithTheOthersOnExtraClusters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		running := map[bool]int{}
		mostSerial, most, overlapped := 0, 0, false
		count := func(c framework.Case, change int) {
			mu.Lock()
			defer mu.Unlock()
			running[c.Serial] += change
			mostSerial = max(mostSerial, running[true])
			most = max(most, running[true]+running[false])
			overlapped = overlapped || (running[true] > 0 && running[false] > 0)
		}
		q := queue{cases: someCases(), repeat: 20, parallel: 4, extraClusters: 2}
		_, err := q.run(t.Context(), func(c framework.Case) error {
			count(c, 1)
			defer count(c, -1)
			time.Sleep(time.Minute)
			return nil
		})
		if err != nil || !overlapped || most != 4 || mostSerial > 2 {
			t.Errorf("overlapped: %t; %d ran at once, and %d serial ones: %v", overlapped, most, mostSerial, err)
		}
	})
}

func TestTheLongestComeFirst(t *testing.T) {
	provider, err := framework.LoadProvider("vsphere-sim")
	if err != nil {
		t.Fatal(err)
	}
	shortestFirst := []string{
		"teardown/while-provisioning/accepted",
		"teardown/while-provisioning/slow-create",
		"teardown/while-provisioning/worker-provisioned",
		"order/infra-first",
		"upgrade/clean/plain",
	}
	cases, err := framework.Select(framework.Options{Providers: []*framework.Provider{provider}}, shortestFirst...)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, c := range slices.Backward(LongestFirst(cases)) {
		names = append(names, c.Scenario.Name)
	}
	if !slices.Equal(names, shortestFirst) {
		t.Errorf("from the last: %v", names)
	}
}

func TestNoExtraClusterStartsWithoutWork(t *testing.T) {
	cases := append(someCases(), framework.Case{Serial: true, Skip: "it does not apply"})
	for repeat, want := range map[int]int{1: 1, 2: 2, math.MaxInt: 3} {
		if got := ExtraClustersFor(cases, repeat, 3); got != want {
			t.Errorf("%d times: got %d, want %d", repeat, got, want)
		}
	}
}
