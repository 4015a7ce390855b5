package explore

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/shard"
	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/sys/atomicfile"
)

const (
	stateFile     = report.ExplorationFile
	formatVersion = 1
	// unnamedRelease is the Cluster API of a file that names none. It was pinned when such files were written.
	unnamedRelease = "v1.14.2"
)

// An Outcome is what came of a plan.
type Outcome string

// The outcomes. Only Suspect is not final: it is a failure that has yet to be run again.
// Split is that of a pack for which smaller plans answer.
const (
	Held        Outcome = "held"
	Known       Outcome = "known"
	Unreached   Outcome = "unreached"
	Suspect     Outcome = "suspect"
	Unconfirmed Outcome = "unconfirmed"
	Confirmed   Outcome = "confirmed"
	Split       Outcome = "split"
)

// A State is the content of explore.json, from which an exploration goes on.
type State struct {
	FormatVersion int    `json:"formatVersion"`
	Provider      string `json:"provider"`
	Defect        string `json:"defect,omitempty"`
	CAPIVersion   string `json:"capiVersion,omitempty"`
	// ExtraClusters and StorageVersionsOnly say that some of the trials had that option.
	ExtraClusters       int  `json:"extraClusters,omitempty"`
	StorageVersionsOnly bool `json:"storageVersionsOnly,omitempty"`
	// Scenario names the one that is searched around, if any. Digest tells whether it has been edited since.
	Scenario string `json:"scenario,omitempty"`
	Digest   string `json:"scenarioDigest,omitempty"`
	// Merged marks an exploration that `capsize report` has made from others.
	Merged bool `json:"merged,omitempty"`
	// Shards lists those that have been explored, as I/N.
	Shards []string `json:"shards,omitempty"`
	// Pending is how many single faults of its shard and its --only the last run has left for the next.
	Pending int `json:"pending,omitempty"`
	// SingleFaults follows from the trials, and is filled in as the state is saved.
	SingleFaults Coverage  `json:"singleFaults"`
	Lifecycle    Lifecycle `json:"lifecycle"`
	Trials       []Trial   `json:"trials"`
	Findings     []Finding `json:"findings"`
	// SuiteFailures has each suite/leftovers and suite/crashes that failed or was inconclusive, in any of the runs.
	SuiteFailures []framework.Result `json:"suiteFailures,omitempty"`
}

// A Coverage says how many faults have been tried, and proved to take effect, of all that there are.
type Coverage struct {
	Tried int `json:"tried"`
	Of    int `json:"of"`
}

// A Trial is a plan that has been run. Violation is the one that names it, as "INVARIANT KIND REASON".
type Trial struct {
	Plan      Plan    `json:"plan"`
	Outcome   Outcome `json:"outcome"`
	Violation string  `json:"violation,omitempty"`
	// Packed marks a pack, and a single fault that held in one.
	Packed bool `json:"packed,omitempty"`
	// Unproved marks a failure that came although a fault had not taken effect.
	Unproved bool `json:"unproved,omitempty"`
	// KnownByName marks a known issue that applies only to the plans that it names, and so to no pack.
	KnownByName bool `json:"knownByName,omitempty"`
	// Folder is that of a run whose own verdict may not be the exploration's.
	Folder string `json:"folder,omitempty"`
}

// judged reports whether the plan's faults took effect, so that it tells something about the provider.
func (t Trial) judged() bool { return t.Outcome != Unreached && t.Outcome != Split && !t.Unproved }

func (t Trial) isPack() bool { return t.Packed && !t.Plan.isSingle() }

func (t Trial) fails() bool { return t.Outcome == Known || t.Outcome == Confirmed }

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

// LoadState reads the exploration in a folder, or starts one.
func LoadState(dir string, subject Subject) (*State, error) {
	base := subject.Base
	fresh := &State{
		FormatVersion: formatVersion,
		Provider:      subject.Provider,
		Defect:        subject.Defect,
		CAPIVersion:   cmp.Or(subject.CAPIVersion, assets.ClusterAPIVersion),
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
	s, err := readState(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, nil
	}
	if err != nil {
		return nil, err
	}
	if s.subject() != fresh.subject() {
		return nil, fmt.Errorf("%s is an exploration of %s; name another folder with --artifacts", path, s.subject())
	}
	if s.Merged {
		return nil, fmt.Errorf("%s was merged from others, and can only be a --baseline; "+
			"name another folder with --artifacts", path)
	}
	if s.Digest != fresh.Digest {
		return nil, fmt.Errorf("%s has changed since %s was saved; name another folder with --artifacts",
			s.Scenario, path)
	}
	s.Lifecycle.base = base
	return s, nil
}

// LoadBaseline reads the earlier exploration in a folder. It returns nil if no folder is named.
func LoadBaseline(dir, provider string) (*State, error) {
	if dir == "" {
		return nil, nil
	}
	s, err := readState(filepath.Join(dir, stateFile))
	if err != nil {
		return nil, fmt.Errorf("--baseline: %w", err)
	}
	if s.Provider != provider {
		return nil, fmt.Errorf("--baseline: %s holds an exploration of %s", dir, s.subject())
	}
	return s, nil
}

func readState(path string) (*State, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading an exploration: %w", err)
	}
	var s State
	if err := json.Unmarshal(data, &s); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	if s.FormatVersion != formatVersion {
		return nil, fmt.Errorf("%s: its formatVersion is %d, and this release reads %d",
			path, s.FormatVersion, formatVersion)
	}
	s.CAPIVersion = cmp.Or(s.CAPIVersion, unnamedRelease)
	if err := s.validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &s, nil
}

// validate refuses the edits and damage that would change the coverage or the exit status.
func (s *State) validate() error {
	for _, trial := range s.Trials {
		switch {
		case len(trial.Plan) == 0 || len(trial.Plan) > maxPack:
			return fmt.Errorf("a trial's plan must have 1 to %d faults", maxPack)
		case gravity(trial.Outcome) < 0:
			return fmt.Errorf("%q is not an outcome", trial.Outcome)
		case trial.Outcome == Confirmed && len(s.Findings) == 0:
			return errors.New("a trial is confirmed, but there are no findings")
		}
	}
	for _, finding := range s.Findings {
		if !filepath.IsLocal(finding.File) {
			return fmt.Errorf("the file %q of a finding is outside the exploration's folder", finding.File)
		}
	}
	for _, text := range s.Shards {
		if _, err := shard.Parse(text); err != nil {
			return fmt.Errorf("shards: %w", err)
		}
	}
	return nil
}

// subject says what is being explored.
func (s *State) subject() string {
	subject := s.Provider
	if s.Defect != "" {
		subject += " with the defect " + s.Defect
	}
	if s.CAPIVersion != assets.ClusterAPIVersion {
		subject += " on Cluster API " + s.CAPIVersion
	}
	if s.Scenario != "" {
		subject += " around " + s.Scenario
	}
	return subject
}

// Failures returns the results that count in each later run.
func (s *State) Failures() []framework.Result {
	var results []framework.Result
	for _, finding := range s.Findings {
		results = append(results, finding.Result)
	}
	return append(results, s.SuiteFailures...)
}

func (s *State) save(dir string) error {
	s.SingleFaults = s.coverage()
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return fmt.Errorf("saving the exploration: %w", err)
	}
	if err := atomicfile.Write(filepath.Join(dir, stateFile), data, 0o644); err != nil {
		return fmt.Errorf("saving the exploration: %w", err)
	}
	return nil
}

func (s *State) addShard(own shard.Shard) {
	if own.Count == 1 {
		s.Shards = nil // The whole takes up what any shard has left.
	}
	if !slices.Contains(s.Shards, own.String()) {
		s.Shards = append(s.Shards, own.String())
	}
}

// putTrial puts a trial in place of any earlier one of its plan.
func (s *State) putTrial(trial Trial) {
	for i, earlier := range s.Trials {
		if earlier.Plan.equals(trial.Plan) {
			s.Trials[i] = trial
			return
		}
	}
	s.Trials = append(s.Trials, trial)
}

func (s *State) trialsByName() map[string]Trial {
	trials := map[string]Trial{}
	for _, trial := range s.Trials {
		trials[trial.Plan.String()] = trial
	}
	return trials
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
	return slices.ContainsFunc(s.Trials, func(t Trial) bool { return t.fails() && p.includes(t.Plan) })
}

func (s *State) isSuspect(p Plan) bool {
	return slices.ContainsFunc(s.Trials, func(t Trial) bool { return t.Outcome == Suspect && t.Plan.equals(p) })
}

func (s *State) failsAlone(f Fault) bool {
	return slices.ContainsFunc(s.Trials, func(t Trial) bool { return t.fails() && t.Plan.equals(Plan{f}) })
}
