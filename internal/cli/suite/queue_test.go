package suite

import (
	"context"
	"slices"
	"strings"
	"testing"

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
	neverBegun, err := queue{cases: someCases(), repeat: 2, parallel: 1}.run(t.Context(), func(c framework.Case) error {
		names = append(names, c.Scenario.Name)
		return nil
	})
	if !slices.Equal(names, []string{"a", "b", "a", "b", "serial", "serial"}) || neverBegun != nil || err != nil {
		t.Errorf("got %v, %v, %v", names, neverBegun, err)
	}
}

func TestNothingBeginsAfterAnInterruption(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	runs := 0
	neverBegun, err := queue{cases: someCases(), repeat: 100_000, parallel: 1}.run(ctx, func(framework.Case) error {
		if runs++; runs == 3 {
			interrupt()
		}
		return nil
	})
	if len(neverBegun) != 1 || !neverBegun[0].Serial || err == nil || !strings.Contains(err.Error(), "only 3 of 300000 runs began") {
		t.Errorf("got %v, %v", neverBegun, err)
	}
}
