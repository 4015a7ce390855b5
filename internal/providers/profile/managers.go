package profile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"

	"github.com/capsize-e2e/capsize/internal/providers/builtin"
	"github.com/capsize-e2e/capsize/internal/runner"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// flagName matches a flag with no value, since the host supplies that.
var flagName = regexp.MustCompile(`^--?[A-Za-z0-9][A-Za-z0-9._-]*$`)

// addManagers gives a profile the programs that the local backend runs for it, in dir.
func (f *File) addManagers(p *Profile, dir string) error {
	for i, m := range f.Managers {
		m.Name = cmp.Or(m.Name, f.Name)
		m.Type = cmp.Or(m.Type, "InfrastructureProvider")
		if err := validateManager(m); err != nil {
			return yamlfile.At(err, "managers", strconv.Itoa(i))
		}
		m.Dir = dir
		m.Binary = yamlfile.Beside(dir+"/", m.Binary)
		m.Manifests = yamlfile.Beside(dir+"/", m.Manifests)
		if m.Next != nil {
			m.Next = &hostapi.Build{
				Binary:    yamlfile.Beside(dir+"/", m.Next.Binary),
				Manifests: yamlfile.Beside(dir+"/", cmp.Or(m.Next.Manifests, m.Manifests)),
			}
		}
		p.Managers = append(p.Managers, m)
	}
	return nil
}

func validateManager(m hostapi.Manager) error {
	if err := validateName(m.Name); err != nil {
		return yamlfile.At(err, "name")
	}
	if m.Binary == "" || m.Manifests == "" {
		return errors.New("a manager needs binary and manifests")
	}
	if m.Next != nil && m.Next.Binary == "" {
		return yamlfile.At(errors.New("next needs binary"), "next")
	}
	types := []string{
		"InfrastructureProvider", "ControlPlaneProvider", "BootstrapProvider",
		"CoreProvider", "IPAMProvider", "AddonProvider",
	}
	if err := yamlfile.OneOf("provider type", m.Type, types...); err != nil {
		return yamlfile.At(err, "type")
	}
	if m.OwnNetwork && m.HoldsState {
		err := errors.New("the clusters of a manager with holdsState could not be reached in a network of its own")
		return yamlfile.At(err, "ownNetwork")
	}
	return yamlfile.At(validateFlags(m.Flags), "flags")
}

func validateFlags(flags hostapi.ManagerFlags) error {
	for _, flag := range []struct{ key, name, example string }{
		{"health", flags.Health, "--health-probe-bind-address"},
		{"metrics", flags.Metrics, "--metrics-bind-address"},
		{"webhookPort", flags.WebhookPort, "--webhook-port"},
		{"webhookCertDir", flags.WebhookCertDir, "--webhook-cert-dir"},
		{"leaderElect", flags.LeaderElect, "--leader-elect"},
	} {
		if flag.name != "" && !flagName.MatchString(flag.name) {
			err := fmt.Errorf("%q is not a flag's name; want one such as %q, with no value", flag.name, flag.example)
			return yamlfile.At(err, flag.key)
		}
	}
	return nil
}

// knownManagers puts the profile's own first, since they take the place of the built-in ones.
func (p *Profile) knownManagers() []runner.Manager {
	roles := map[string]string{
		"CoreProvider":           "core",
		"ControlPlaneProvider":   "control-plane",
		"BootstrapProvider":      "bootstrap",
		"InfrastructureProvider": "infrastructure",
	}
	var known []runner.Manager
	for _, m := range p.Managers {
		manager := runner.Manager{
			Names:      []string{m.Name},
			Component:  clusterctlv1.ManifestLabel(m.Name, clusterctlv1.ProviderType(m.Type)),
			HoldsState: m.HoldsState,
			HasNext:    m.Next != nil,
		}
		isOtherInfrastructure := m.Type == "InfrastructureProvider" && p.Component != "" &&
			p.Component != manager.Component
		if role := roles[m.Type]; role != "" && !isOtherInfrastructure {
			manager.Names = append(manager.Names, role)
		}
		known = append(known, manager)
	}
	if p.Component == "" {
		return known
	}
	return append(known, runner.Manager{
		Names:      []string{"infrastructure", strings.TrimPrefix(p.Component, "infrastructure-")},
		Component:  p.Component,
		HoldsState: builtin.HoldsState(p.Base),
		HasNext:    builtin.HasNext(p.Base),
	})
}

// CheckManagers returns a *yamlfile.Missing if the managers or helpers lack files or variables.
// The variables of a kustomization show only when the host builds it.
func (p *Profile) CheckManagers(variables template.Variables) error {
	var missing yamlfile.Missing
	for _, m := range p.Managers {
		paths := []string{m.Binary, m.Manifests}
		if m.Next != nil {
			paths = append(paths, m.Next.Binary, m.Next.Manifests)
		}
		for _, path := range paths {
			if _, err := os.Stat(path); err != nil {
				missing.Files = append(missing.Files, path)
			}
		}
		manifests, _ := yamlfile.ReadFile(m.Manifests) // It may be absent, or a kustomization.
		unset, err := template.Unset(manifests, variables.Lookup)
		if err != nil {
			return fmt.Errorf("%s: %w", m.Manifests, err)
		}
		missing.Variables = append(missing.Variables, unset...)
		for _, name := range m.Env {
			if _, isSet := variables.Lookup(name); !isSet {
				missing.Variables = append(missing.Variables, name)
			}
		}
	}
	p.addMissingOfHelpers(&missing, variables)
	return missing.Err()
}
