package framework

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/capsize-e2e/capsize/config"
	"github.com/capsize-e2e/capsize/fixtures"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/providers/command"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

var providerName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

type profileFile struct {
	yamlfile.Header  `yaml:",inline"`
	Name             string                     `yaml:"name"`
	Base             string                     `yaml:"base"`
	Component        string                     `yaml:"component"`
	Inventory        *command.Command           `yaml:"inventory"`
	Faults           map[string]command.Command `yaml:"faults"`
	Managers         []hostapi.Manager          `yaml:"managers"`
	Backends         []Backend                  `yaml:"backends"`
	CoresPerScenario int                        `yaml:"coresPerScenario"`
	SetupFailures    []runner.SetupFailure      `yaml:"setupFailures"`
	Note             string                     `yaml:"note"`
	Templates        map[string]string          `yaml:"templates"`
	Config           `yaml:",inline"`
	policy.Policy    `yaml:",inline"`
}

// LoadProvider returns a built-in provider by its name, or reads a profile from a file.
func LoadProvider(nameOrFile string) (*Provider, error) {
	if data, err := fs.ReadFile(config.Files(), "profiles/"+nameOrFile+".yaml"); err == nil {
		p, err := parseProfile(nameOrFile, "", data, func(template string) ([]byte, error) {
			return fs.ReadFile(fixtures.Files(), "templates/"+path.Base(template))
		})
		if err == nil {
			p.base, p.source = cmp.Or(p.base, p.Name), nameOrFile
		}
		return p, err
	}
	data, err := yamlfile.ReadFile(nameOrFile)
	if errors.Is(err, os.ErrNotExist) && !strings.ContainsAny(nameOrFile, "./") {
		return nil, yamlfile.Unknown("provider", nameOrFile, builtinProviders())
	}
	if err != nil {
		return nil, fmt.Errorf("reading the profile: %w", err)
	}
	dir, err := filepath.Abs(filepath.Dir(nameOrFile))
	if err != nil {
		return nil, fmt.Errorf("finding the profile: %w", err)
	}
	p, err := parseProfile(nameOrFile, dir, data, func(template string) ([]byte, error) { return yamlfile.ReadFile(yamlfile.Beside(nameOrFile, template)) })
	if err == nil {
		p.source = filepath.Join(dir, filepath.Base(nameOrFile))
	}
	return p, err
}

func builtinProviders() []string {
	names, _ := fs.Glob(config.Files(), "profiles/*.yaml")
	for i, name := range names {
		names[i] = strings.TrimSuffix(path.Base(name), ".yaml")
	}
	return names
}

func parseProfile(name, dir string, data []byte, readTemplate func(string) ([]byte, error)) (*Provider, error) {
	file, document, err := yamlfile.Load[profileFile](name, data, "Profile")
	if err != nil {
		return nil, err
	}
	for i, waiver := range file.Waivers {
		// A list whose items are all commented out is null, and must not come to mean every scenario.
		if waiver.Scenarios == nil && document.IsNull("waivers", strconv.Itoa(i), "scenarios") {
			file.Waivers[i].Scenarios = []string{}
		}
	}
	p, err := file.provider(readTemplate)
	if err == nil {
		err = yamlfile.First(file.addCommands(p, dir), file.addManagers(p, dir))
	}
	return p, document.Locate(err)
}

// addManagers gives a provider the programs that the local backend runs for it, in dir.
func (f *profileFile) addManagers(p *Provider, dir string) error {
	for i, m := range f.Managers {
		m.Name, m.Type, m.Dir = cmp.Or(m.Name, f.Name), cmp.Or(m.Type, "InfrastructureProvider"), dir
		err := yamlfile.At(yamlfile.OneOf("provider type", m.Type, "InfrastructureProvider", "ControlPlaneProvider", "BootstrapProvider", "CoreProvider", "IPAMProvider", "AddonProvider"), "type")
		if m.Binary == "" || m.Manifests == "" {
			err = errors.New("a manager needs binary and manifests")
		}
		if !providerName.MatchString(m.Name) {
			err = yamlfile.At(fmt.Errorf("the name %q must be lower-case words joined by -", m.Name), "name")
		}
		if err != nil {
			return yamlfile.At(err, "managers", strconv.Itoa(i))
		}
		m.Binary, m.Manifests = yamlfile.Beside(dir+"/", m.Binary), yamlfile.Beside(dir+"/", m.Manifests)
		p.managers = append(p.managers, m)
	}
	return nil
}

// addCommands gives a provider the inventory and faults that its profile names programs for. They run in dir.
func (f *profileFile) addCommands(p *Provider, dir string) error {
	if f.Inventory != nil {
		if err := f.Inventory.Validate(); err != nil {
			return yamlfile.At(err, "inventory")
		}
		p.Inventory = f.Inventory.Inventory(dir)
	}
	placeholders := map[string][]string{}
	for name, definition := range faults.NewCatalog(nil).Definitions {
		if !definition.MayBeCommand {
			continue
		}
		placeholders[name] = []string{"namespace", "cluster", "kubeconfig"}
		if definition.AimsAtMachine {
			placeholders[name] = append([]string{faults.MachineParam, faults.NodeParam}, placeholders[name]...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Faults)) {
		if err := yamlfile.First(yamlfile.OneOf("fault that can be a command", name, slices.Sorted(maps.Keys(placeholders))...), f.Faults[name].Validate(placeholders[name]...)); err != nil {
			return yamlfile.At(err, "faults", name)
		}
		p.Faults = append(p.Faults, f.Faults[name].Fault(name, dir))
	}
	return nil
}

func (f *profileFile) provider(readTemplate func(string) ([]byte, error)) (p *Provider, err error) {
	if f.Name == "" {
		return nil, yamlfile.At(errors.New("name is required"), "name")
	}
	if !providerName.MatchString(f.Name) {
		return nil, yamlfile.At(fmt.Errorf("the name %q must be lower-case words joined by -", f.Name), "name")
	}
	if err := yamlfile.First(f.Validate(), validateIntervals(f.Intervals)); err != nil {
		return nil, err
	}
	for _, backend := range f.Backends {
		if err := backend.validate(); err != nil {
			return nil, yamlfile.At(err, "backends")
		}
	}
	p = &Provider{Templates: map[string][]byte{}}
	if f.Base != "" {
		if err := yamlfile.OneOf("built-in provider", f.Base, builtinProviders()...); err != nil {
			return nil, yamlfile.At(err, "base")
		}
		if p, err = LoadProvider(f.Base); err != nil {
			return nil, err
		}
		p.ownTemplates = len(f.Templates) > 0
	}
	for _, flavor := range slices.Sorted(maps.Keys(f.Templates)) {
		p.Templates[flavor], err = readTemplate(f.Templates[flavor])
		if absent, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
			p.absent = layered(p.absent, map[string]string{flavor: absent.Path})
		} else if err != nil {
			return nil, yamlfile.At(err, "templates", flavor)
		}
	}
	p.Name, p.component, p.note = f.Name, cmp.Or(f.Component, p.component), cmp.Or(f.Note, p.note)
	if len(f.Backends) > 0 {
		p.backends = f.Backends
	}
	p.coresPerScenario, p.setupFailures = cmp.Or(f.CoresPerScenario, p.coresPerScenario), slices.Concat(p.setupFailures, f.SetupFailures)
	p.config = Config{Intervals: layered(p.config.Intervals, f.Intervals), Variables: layered(p.config.Variables, f.Variables)}
	p.policy = policy.Policy{
		Endpoint:         cmp.Or(f.Endpoint, p.policy.Endpoint),
		Waivers:          slices.Concat(f.Waivers, p.policy.Waivers),
		AllowedLeftovers: slices.Concat(f.AllowedLeftovers, p.policy.AllowedLeftovers),
		KnownIssues:      slices.Concat(f.KnownIssues, p.policy.KnownIssues),
	}
	return p, nil
}
