package explore

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	FormatVersion int       `json:"formatVersion"`
	Provider      string    `json:"provider"`
	Defect        string    `json:"defect,omitempty"`
	Lifecycle     Lifecycle `json:"lifecycle"`
	Trials        []Trial   `json:"trials"`
	Findings      []Finding `json:"findings"`
}

// A Trial is a plan that has been run. Violation is its first, as "INVARIANT KIND REASON".
type Trial struct {
	Plan      Plan    `json:"plan"`
	Outcome   Outcome `json:"outcome"`
	Violation string  `json:"violation,omitempty"`
}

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
func LoadState(dir, provider, defect string) (*State, error) {
	path := filepath.Join(dir, stateFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &State{FormatVersion: formatVersion, Provider: provider, Defect: defect, Trials: []Trial{}, Findings: []Finding{}}, nil
	}
	var s State
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", path, err)
	case s.FormatVersion != formatVersion:
		return nil, fmt.Errorf("%s: its formatVersion is %d, and this release reads %d", path, s.FormatVersion, formatVersion)
	case s.Provider != provider || s.Defect != defect:
		return nil, fmt.Errorf("%s is an exploration of %s; name another folder with --artifacts", path, strings.TrimSuffix(s.Provider+" with the defect "+s.Defect, " with the defect "))
	case slices.ContainsFunc(s.Trials, func(t Trial) bool { return len(t.Plan) == 0 || len(t.Plan) > 3 }):
		return nil, fmt.Errorf("%s: a trial's plan must have one to three faults", path)
	}
	return &s, nil
}

func (s *State) save(dir string) error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err == nil {
		err = atomicfile.Write(filepath.Join(dir, stateFile), data, 0o644)
	}
	if err != nil {
		return fmt.Errorf("saving the exploration: %w", err)
	}
	return nil
}

func (s *State) trial(p Plan) *Trial {
	name := p.String()
	if i := slices.IndexFunc(s.Trials, func(t Trial) bool { return t.Plan.String() == name }); i >= 0 {
		return &s.Trials[i]
	}
	return nil
}

// failsAlready holds if some of a plan's faults are known to fail without the rest, so that it can tell nothing new.
func (s *State) failsAlready(p Plan) bool {
	return slices.ContainsFunc(p.subsets(), func(subset Plan) bool {
		t := s.trial(subset)
		return t != nil && (t.Outcome == Known || t.Outcome == Confirmed)
	})
}

// Summary says how much has been covered, and what was found.
func (s *State) Summary() string {
	outcomes, singles, touched, untried := map[Outcome]int{}, s.Lifecycle.Singles(0), map[int]bool{}, map[int]bool{}
	for _, t := range s.Trials {
		outcomes[t.Outcome]++
	}
	judged := 0
	for _, p := range singles {
		if t := s.trial(p); t != nil && t.Outcome != Unreached {
			judged, touched[p[0].Order] = judged+1, true
		} else {
			untried[p[0].Order] = true
		}
	}
	var text strings.Builder
	points := len(s.Lifecycle.Points)
	fmt.Fprintf(&text, "%d writes and cloud calls make %d points. Covered: %d of %d points, %d of them with every fault; %d of %d single faults.\n",
		s.Lifecycle.Observed, points, len(touched), points, points-len(untried), judged, len(singles))
	fmt.Fprintf(&text, "%d plans: %d held, %d met a known issue, %d confirmed to fail, %d unconfirmed, %d never reached their point.\n",
		len(s.Trials), outcomes[Held], outcomes[Known], outcomes[Confirmed], outcomes[Unconfirmed]+outcomes[Suspect], outcomes[Unreached])
	for _, t := range s.Trials {
		if why := map[Outcome]string{Unconfirmed: "it did not recur", Suspect: "it has yet to be run again"}[t.Outcome]; why != "" {
			fmt.Fprintf(&text, "unconfirmed (%s): %s: %s\n", why, t.Violation, t.Plan)
		}
	}
	for _, f := range s.Findings {
		fmt.Fprintf(&text, "found %s, with %d duplicates: %s\n  %s\n", f.Violation, len(f.Duplicates), f.Plan, f.File)
	}
	return text.String()
}
