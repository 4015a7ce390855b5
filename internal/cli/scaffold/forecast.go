package scaffold

import (
	"context"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/cli/scaffold/survey"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/providers/selection"
	"github.com/capsize-e2e/capsize/internal/scenarios"
)

// A forecast names the scenarios that the written profile runs, and those that each addition would bring.
type forecast struct {
	all, now []string
	// withOptIns are those that the opt-in flags add to the profile as it is written.
	withOptIns []string
	gains      []gain
	// never are those that are skipped even with every addition and both flags.
	never []string
}

type gain struct {
	addition
	scenarios []string
}

// A trial is a profile in memory, to which the selection rules of a real run are applied.
type trial struct {
	profile   *profile.Profile
	catalogue []chaos.Scenario
	optsIn    bool
}

func forecastFor(p *survey.Provider) (forecast, error) {
	t, err := newTrial(p)
	if err != nil {
		return forecast{}, err
	}
	var f forecast
	for _, s := range t.catalogue {
		f.all = append(f.all, s.Name)
	}
	if f.now, err = t.selected(false); err != nil {
		return forecast{}, err
	}
	optedIn, err := t.selected(true)
	if err != nil {
		return forecast{}, err
	}
	f.withOptIns = without(optedIn, f.now)

	before := f.now
	for _, a := range additionsFor(p) {
		t.add(a)
		after, err := t.selected(t.optsIn)
		if err != nil {
			return forecast{}, err
		}
		f.gains = append(f.gains, gain{addition: a, scenarios: without(after, before)})
		before = after
	}
	most, err := t.selected(true)
	f.never = without(f.all, most)
	return f, err
}

// firstStage is as far as a cluster is sure to get before the user has done anything.
func firstStage(p *survey.Provider) profile.Stage {
	if p.IsEssential() {
		return profile.Reconciled
	}
	return profile.Ready
}

// newTrial makes the profile that the written file will load as, once its files and variables are there.
func newTrial(p *survey.Provider) (*trial, error) {
	catalogue, err := scenarios.Builtin(nil)
	if err != nil {
		return nil, err
	}
	draft := &profile.Profile{Templates: map[string][]byte{}}
	if p.Base != "" {
		if draft, err = profile.Load(p.Base); err != nil {
			return nil, err
		}
	}
	draft.Name = p.Name
	draft.StopsAt = firstStage(p)
	draft.Absent = map[string]string{}
	for _, m := range p.Managers {
		draft.Managers = append(draft.Managers, hostapi.Manager{Name: m.Name, Type: string(m.Type)})
	}
	for _, t := range p.Templates {
		draft.Templates[t.Key] = t.Text
		if len(t.Text) == 0 {
			draft.Absent[t.Key] = t.Path
		}
	}
	// A template that does not render would seem to suit every scenario.
	draft.Variables = profile.Merge(draft.Variables, p.Variables.Values)
	for _, name := range slices.Concat(p.Variables.Missing, p.Variables.Credentials) {
		draft.Variables[name] = template.Placeholder
	}
	return &trial{profile: draft, catalogue: catalogue}, nil
}

func (t *trial) add(a addition) {
	if a.stopsAt != "" {
		t.profile.StopsAt = a.stopsAt
	}
	for _, name := range a.faults {
		t.profile.Faults = append(t.profile.Faults, chaos.Definition{Name: name})
	}
	if a.inventory {
		t.profile.Inventory = func(context.Context) ([]chaos.Resource, error) { return nil, nil }
	}
	if a.topology {
		t.profile.Absent[survey.TopologyFlavor] = "a file to be written"
	}
	t.optsIn = t.optsIn || a.waivesOptIns
}

// selected names the scenarios that would run on the local backend.
func (t *trial) selected(optsIn bool) ([]string, error) {
	prepared, err := t.profile.Prepare(profile.Overrides{}, nil)
	if err != nil {
		return nil, err
	}
	prepared.CoreVersion = kube.CoreVersion
	rules := selection.Rules{
		Profile:           t.profile,
		Prepared:          prepared,
		Backend:           profile.Local,
		AllowSharedFaults: optsIn,
		AllowStranding:    optsIn,
	}
	var names []string
	for _, s := range t.catalogue {
		if rules.SkipReason(s) == "" {
			names = append(names, s.Name)
		}
	}
	return names, nil
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
