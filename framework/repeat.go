package framework

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/capsize-e2e/capsize/internal/runner/artifacts"

	"al.essio.dev/pkg/shellescape"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/scenarios"
)

// repeatCommand returns the command that runs a scenario again with the profile from a source.
// A provider that is written in Go has no source, and so no command.
func (o Options) repeatCommand(source string, s chaos.Scenario, folder string) (string, error) {
	selector, err := selectorFor(s, filepath.Join(o.Artifacts, folder))
	switch {
	case err != nil:
		return "", err
	case o.Repeat != nil:
		return o.Repeat(s.Name), nil
	case source == "":
		return "", nil
	}
	args := []string{"capsize", "run", selector, "--provider", source}
	return shellescape.QuoteCommand(append(args, o.flags()...)), nil
}

// selectorFor saves a scenario in dir, and returns what selects it: its name if it is built in, and else that file.
func selectorFor(s chaos.Scenario, dir string) (string, error) {
	text, err := scenarios.Format(s)
	if err != nil {
		return "", fmt.Errorf("saving the scenario: %w", err)
	}
	path := filepath.Join(dir, artifacts.ScenarioFile)
	if err := os.WriteFile(path, text, 0o644); err != nil {
		return "", fmt.Errorf("saving the scenario: %w", err)
	}
	builtin, err := scenarios.Builtin(nil)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(builtin, func(b chaos.Scenario) bool { return reflect.DeepEqual(b, s) }) {
		return s.Name, nil
	}
	return path, nil
}

// flags returns those of `capsize run` that give the options.
func (o Options) flags() []string {
	var args []string
	if o.Backend != Local {
		args = append(args, "--backend", string(o.Backend))
	}
	for _, flag := range []struct{ name, value string }{
		{"--kubeconfig", o.Kubeconfig},
		{"--config", o.Config.path},
		{"--capi-version", o.CAPIVersion},
		{"--defect", o.Defect},
		{"--binaries", o.Binaries},
	} {
		if flag.value != "" {
			args = append(args, flag.name, flag.value)
		}
	}
	if o.RealCloud {
		args = append(args, "--real-cloud")
	}
	if o.StorageVersionsOnly {
		args = append(args, "--storage-versions-only")
	}
	if o.AllowSharedFaults {
		args = append(args, "--allow-shared-faults")
	}
	if o.AllowStranding {
		args = append(args, "--allow-stranding")
	}
	return args
}
