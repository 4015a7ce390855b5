package explore

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/capiversion"
	"github.com/capsize-e2e/capsize/internal/host/assets"
)

// A Subject is what is explored. The trials of one say nothing of another.
type Subject struct {
	Provider, Defect string
	// CAPIVersion may be empty for the pinned release.
	CAPIVersion string
	// Base is the scenario to search around, or nil for the plain lifecycle.
	Base *chaos.Scenario
	// RunsAlone says that the base cannot share a management cluster.
	RunsAlone bool
}

// Check refuses what cannot be explored, before anything starts. A selector, if there is one, names the base.
func Check(options framework.Options, selectors []string, only string) (Subject, error) {
	if len(options.Providers) != 1 {
		return Subject{}, errors.New("an exploration takes one provider")
	}
	if _, err := path.Match(only, ""); err != nil {
		return Subject{}, fmt.Errorf("--only %q: %w", only, err)
	}
	release, err := capiversion.Parse(cmp.Or(options.CAPIVersion, assets.ClusterAPIVersion))
	if err != nil {
		return Subject{}, err
	}
	subject := Subject{Provider: options.Providers[0].Name, Defect: options.Defect, CAPIVersion: release}
	if len(selectors) > 0 {
		subject.Base, err = selectOne(options, selectors[0])
		if err != nil {
			return Subject{}, err
		}
	}
	cases, err := framework.Cases(options, recording(subject.Base))
	if err != nil {
		return Subject{}, err
	}
	if reason := cases[0].Skip; reason != "" {
		return Subject{}, errors.New("there is nothing to explore: " + reason)
	}
	subject.RunsAlone = cases[0].Serial
	return subject, nil
}

// CheckOnly refuses a glob that matches no point. Until a lifecycle has been recorded, any may match.
func (s *State) CheckOnly(glob string) error {
	if len(s.Lifecycle.Points) == 0 {
		return nil
	}
	_, err := s.Lifecycle.only(glob)
	return err
}

func selectOne(options framework.Options, selector string) (*chaos.Scenario, error) {
	cases, err := framework.Select(options, selector)
	if err != nil {
		return nil, err
	}
	if len(cases) == 1 {
		return &cases[0].Scenario, nil
	}
	var names []string
	for _, c := range cases {
		names = append(names, c.Scenario.Name)
	}
	return nil, fmt.Errorf("an exploration takes one scenario, and %s has %s", selector, strings.Join(names, ", "))
}
