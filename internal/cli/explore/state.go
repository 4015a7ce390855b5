package explore

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/scenarios"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/sys/atomicfile"
)

const (
	stateFile     = "explore.json"
	formatVersion = 1
)

// An Outcome is what came of a plan.
type Outcome string

// The outcomes. Only Suspect is not final: it is a failure that has yet to be run again.
const (
	Held        Outcome = "held"
	Known       Outcome = "known"
	Unreached   Outcome = "unreached"
	Suspect     Outcome = "suspect"
	Unconfirmed Outcome = "unconfirmed"
	Confirmed   Outcome = "confirmed"
)

// A State is the content of explore.json, from which an exploration goes on.
type State struct {
	FormatVersion int    `json:"formatVersion"`
	Provider      string `json:"provider"`
	Defect        string `json:"defect,omitempty"`
	// Scenario names the one that is searched around, if any. Digest tells whether it has been edited since.
	Scenario  string    `json:"scenario,omitempty"`
	Digest    string    `json:"scenarioDigest,omitempty"`
	Lifecycle Lifecycle `json:"lifecycle"`
	Trials    []Trial   `json:"trials"`
	Findings  []Finding `json:"findings"`
}

// A Trial is a plan that has been run. Violation is the one that names it, as "INVARIANT KIND REASON".
type Trial struct {
	Plan      Plan    `json:"plan"`
	Outcome   Outcome `json:"outcome"`
	Violation string  `json:"violation,omitempty"`
}

// judged reports whether the plan's faults took effect, so that it tells something about the provider.
func (t Trial) judged() bool { return t.Outcome != Unreached }

// A Finding is a confirmed failure, cut to its fewest faults.
type Finding struct {
	Violation string `json:"violation"`
	Plan      Plan   `json:"plan"`
	// File is relative to the artifacts folder.
	File string `json:"file"`
	// Duplicates are the other plans that were confirmed to give the same violation.
	Duplicates []string         `json:"duplicates,omitempty"`
	Result     framework.Result `json:"result"`
}

// LoadState reads the exploration in a folder, or starts one. base is nil for the plain lifecycle.
func LoadState(dir, provider, defect string, base *chaos.Scenario) (*State, error) {
	fresh := &State{
		FormatVersion: formatVersion,
		Provider:      provider,
		Defect:        defect,
		Lifecycle:     Lifecycle{base: base},
		Trials:        []Trial{},
		Findings:      []Finding{},
	}
	if base != nil {
		text, err := scenarios.Format(*base)
		if err != nil {
			return nil, err
		}
		fresh.Scenario = base.Name
		fresh.Digest = fmt.Sprintf("%.8x", sha256.Sum256(text))
	}
	path := filepath.Join(dir, stateFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	var s State
	if err := json.Unmarshal(data, &s); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}

	if s.FormatVersion != formatVersion {
		return nil, fmt.Errorf("%s: its formatVersion is %d, and this release reads %d",
			path, s.FormatVersion, formatVersion)
	}
	if s.Provider != provider || s.Defect != defect || s.Scenario != fresh.Scenario {
		return nil, fmt.Errorf("%s is an exploration of %s; name another folder with --artifacts", path, s.subject())
	}
	if s.Digest != fresh.Digest {
		return nil, fmt.Errorf("%s has changed since %s was saved; name another folder with --artifacts",
			s.Scenario, path)
	}
	s.Lifecycle.base = base
	for _, trial := range s.Trials {
		if len(trial.Plan) == 0 || len(trial.Plan) > maxFaults {
			return nil, fmt.Errorf("%s: a trial's plan must have one to three faults", path)
		}
	}
	return &s, nil
}

// subject says what is being explored.
func (s *State) subject() string {
	subject := s.Provider
	if s.Defect != "" {
		subject += " with the defect " + s.Defect
	}
	if s.Scenario != "" {
		subject += " around " + s.Scenario
	}
	return subject
}

func (s *State) save(dir string) error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return fmt.Errorf("saving the exploration: %w", err)
	}
	if err := atomicfile.Write(filepath.Join(dir, stateFile), data, 0o644); err != nil {
		return fmt.Errorf("saving the exploration: %w", err)
	}
	return nil
}

// trialOf returns nil if the plan has not been tried.
func (s *State) trialOf(p Plan) *Trial {
	name := p.String()
	for i, trial := range s.Trials {
		if trial.Plan.String() == name {
			return &s.Trials[i]
		}
	}
	return nil
}

// findingOf returns nil if the violation has not been found.
func (s *State) findingOf(violation string) *Finding {
	for i, finding := range s.Findings {
		if finding.Violation == violation {
			return &s.Findings[i]
		}
	}
	return nil
}

// failsAlready holds if some of a plan's faults are known to fail without the rest, so that it can tell nothing new.
func (s *State) failsAlready(p Plan) bool {
	for _, subset := range p.subsets() {
		trial := s.trialOf(subset)
		if trial != nil && (trial.Outcome == Known || trial.Outcome == Confirmed) {
			return true
		}
	}
	return false
}
