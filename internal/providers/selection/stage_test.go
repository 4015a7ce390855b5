package selection

import (
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/runner"

	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/scenarios"
)

func TestEachStageUnlocksTheScenariosThatNeedNoMore(t *testing.T) {
	catalogue, err := scenarios.Builtin(nil)
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, test := range []struct {
		stage profile.Stage
		adds  []string
	}{
		{profile.Reconciled, []string{"bad-spec", "missing-object", "unknown-kind", "accepted"}},
		{profile.Infrastructure, []string{"infra-provisioned", "machine-created", "slow-create"}},
		{profile.Machines, []string{"machine-provisioned"}},
	} {
		rules := Rules{Profile: &profile.Profile{Settings: profile.Settings{StopsAt: test.stage}}}
		rules.Prepared = &runner.Provider{Catalog: faults.NewCatalog(nil)}
		var got []string
		for _, s := range catalogue {
			if rules.unreachedStage(s) == "" {
				got = append(got, s.Name[strings.LastIndex(s.Name, "/")+1:])
			}
		}
		want = append(want, test.adds...)
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("at %s: got %q, want %q", test.stage, got, want)
		}
	}
}
