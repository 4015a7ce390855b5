package framework

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/scenarios"
)

// repeatCommand returns the command that runs a scenario again. One that is not built in is first saved in the run's folder.
func (o Options) repeatCommand(p *Provider, s chaos.Scenario, folder string) (string, error) {
	if o.Repeat != nil {
		return o.Repeat(s.Name), nil
	}
	builtin, err := scenarios.Builtin(nil)
	if err != nil || p.source == "" {
		return "", err
	}
	selector := s.Name
	if !slices.ContainsFunc(builtin, func(b chaos.Scenario) bool { return reflect.DeepEqual(b, s) }) {
		selector = filepath.Join(o.Artifacts, folder, "scenario.yaml")
		text, err := scenarios.Format(s)
		if err = cmp.Or(err, os.WriteFile(selector, text, 0o644)); err != nil {
			return "", fmt.Errorf("saving the scenario: %w", err)
		}
	}
	args := []string{"capsize", "run", selector, "--provider", p.source}
	for _, flag := range [][2]string{{"--backend", strings.TrimPrefix(string(o.Backend), string(Local))}, {"--kubeconfig", o.Kubeconfig},
		{"--config", o.Config.path}, {"--defect", o.Defect}, {"--binaries", o.Binaries}} {
		if flag[1] != "" {
			args = append(args, flag[:]...)
		}
	}
	if o.AllowSharedFaults {
		args = append(args, "--allow-shared-faults")
	}
	if o.AllowStranding {
		args = append(args, "--allow-stranding")
	}
	return shellescape.QuoteCommand(args), nil
}
