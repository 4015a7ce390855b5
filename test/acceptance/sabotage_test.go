//go:build e2e && linux

package acceptance

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
	"github.com/capsize-e2e/capsize/internal/report"
)

// shortBounds spare most of the wait for what will never happen.
var shortBounds = map[string][]string{
	"default/wait-delete-cluster":      {"30s"},
	"default/wait-cluster-recovery":    {"45s"},
	"default/wait-endpoint":            {"15s"},
	"default/wait-machine-deleted":     {"60s"},
	"default/wait-machine-remediation": {"60s"},
	"default/wait-upgrade":             {"3m"},
	"controller/wait-cluster-recovery": {"90s"},
	"move/wait-cluster-recovery":       {"90s"},
	"scale/wait-cluster-recovery":      {"90s"},
}

// Each expect step of the catalogue must fail under what breakages lists for it.
func TestSabotageFailsEveryExpect(t *testing.T) {
	catalogue := expectations(t)
	byDefect := map[vspheresim.Defect][]string{}
	for _, name := range slices.Sorted(maps.Keys(breakages)) {
		defect := breakages[name].defect
		byDefect[defect] = append(byDefect[defect], name)
	}
	for _, defect := range slices.Sorted(maps.Keys(byDefect)) {
		t.Run(cmp.Or(string(defect), "no-defect"), func(t *testing.T) {
			run := startShortened(t, defect)
			for _, name := range byDefect[defect] {
				t.Run(subtestName(name), func(t *testing.T) {
					t.Parallel()
					want := breakages[name]
					scenario := want.sabotage.addTo(t, catalogue[name])
					want.expectIn(t, scenario, run(t, scenario))
				})
			}
		})
	}
}

// A missed recovery does not name its cause, so this shows that the short bound alone is not it.
func TestSabotageIsWhatFailsARecovery(t *testing.T) {
	catalogue := expectations(t)
	run := startShortened(t, "")
	for _, name := range slices.Sorted(maps.Keys(catalogue)) {
		scenario := catalogue[name]
		if lastStep(scenario).Expect != chaos.Recovers {
			continue
		}
		t.Run(subtestName(name), func(t *testing.T) {
			t.Parallel()
			if result := run(t, scenario); result.Verdict != framework.Pass {
				t.Errorf("want a pass without the sabotage, got %s", result.Verdict)
			}
		})
	}
}

// subtestName leaves out the slashes, which -run would take for levels.
func subtestName(expectation string) string {
	return strings.NewReplacer("/", "-", ": ", "-", " ", "-").Replace(expectation)
}

func lastStep(s chaos.Scenario) chaos.Step { return s.Steps[len(s.Steps)-1] }

type runFunc func(*testing.T, chaos.Scenario) framework.Result

// sabotageFaults defines, once each, the sabotages that breakages uses.
func sabotageFaults() []chaos.Definition {
	used := sets.New[*sabotage]()
	for _, d := range breakages {
		if d.sabotage != nil {
			used.Insert(d.sabotage)
		}
	}
	var definitions []chaos.Definition
	for s := range used {
		definitions = append(definitions, chaos.Definition{
			Name:  s.name,
			Armed: s.armed,
			New:   func(map[string]string) chaos.Fault { return s.Funcs },
		})
	}
	return definitions
}

// startShortened starts a management cluster that has the short bounds and knows every sabotage.
func startShortened(t *testing.T, defect vspheresim.Defect) runFunc {
	provider, err := framework.LoadProvider(vspheresim.Provider)
	check(t, err)
	provider.Faults = append(provider.Faults, sabotageFaults()...)
	ctx := context.WithoutCancel(t.Context()) // The test's own ends before its clean-up.
	env, err := framework.Start(ctx, framework.Options{
		Providers:  []*framework.Provider{provider},
		Defect:     string(defect),
		Executable: binary(t),
		Artifacts:  t.ArtifactDir(),
		Config:     framework.Config{Intervals: shortBounds},
	})
	check(t, err)
	t.Cleanup(func() { check(t, env.Close(ctx)) })
	return func(t *testing.T, scenario chaos.Scenario) framework.Result {
		result, err := env.Run(t.Context(), provider, scenario)
		check(t, err)
		t.Log(report.Details(result))
		return result
	}
}

// addTo returns a scenario with one more step. A nil sabotage adds none.
func (s *sabotage) addTo(t *testing.T, scenario chaos.Scenario) chaos.Scenario {
	if s == nil {
		return scenario
	}
	at := 0
	if s.before != "" {
		at = slices.IndexFunc(scenario.Steps, func(step chaos.Step) bool { return step.Inject == s.before })
	}
	if s.beforeDelete {
		at = slices.IndexFunc(scenario.Steps, func(step chaos.Step) bool { return step.Delete != "" })
	}
	if s.beforeExpect {
		at = len(scenario.Steps) - 1
	}
	if at < 0 {
		t.Fatalf("%s does not inject %s", scenario.Name, s.before)
	}
	step := chaos.Step{When: scenario.Steps[at].When, Inject: s.name}
	scenario.Steps = slices.Insert(slices.Clone(scenario.Steps), at, step)
	return scenario
}

// expectIn checks that the scenario's last step failed, and for this reason.
func (d breakage) expectIn(t *testing.T, scenario chaos.Scenario, result framework.Result) {
	verdict := framework.Fail
	if d.defect == "" && d.sabotage == nil {
		verdict = framework.Known
	}
	if result.Verdict != verdict {
		t.Errorf("the verdict is %s, want %s", result.Verdict, verdict)
	}
	invariant := lastStep(scenario).Expect
	isWanted := func(v framework.Violation) bool {
		return v.Invariant == invariant && v.Reason == d.reason && strings.Contains(v.Object+" "+v.Message, d.text)
	}
	if !slices.ContainsFunc(result.Violations, isWanted) {
		t.Errorf("want %s to break with the reason %s and %q", invariant, d.reason, d.text)
	}
	// These two are not measured, but only their steps give their reasons.
	if invariant != chaos.NoCollateral && invariant != chaos.Always && !missedLastStep(scenario, result) {
		t.Error("the step's own bound was not missed")
	}
}

// missedLastStep tells the step's own measurement from those of earlier steps, and of the teardown that follows.
func missedLastStep(scenario chaos.Scenario, result framework.Result) bool {
	invariant := lastStep(scenario).Expect
	steps := 0
	for i, step := range scenario.Steps {
		if step.Expect == invariant {
			steps++
		}
		// Before a fault that follows a provider's upgrade, Capsize measures a recovery of its own.
		if i > 0 && step.Inject != "" && scenario.Steps[i-1].Inject == "upgrade-provider" {
			steps++
		}
	}
	var measurements []framework.Measurement
	for _, measurement := range result.Measurements {
		if measurement.Invariant == invariant {
			measurements = append(measurements, measurement)
		}
	}
	return len(measurements) >= steps && !measurements[steps-1].Met
}
