package profile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/command"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

var (
	providerName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	pathVariable = regexp.MustCompile(`\$\{\w+\}`)
)

// File is the format of a profile.
type File struct {
	yamlfile.Header   `yaml:",inline"`
	Name              string                     `yaml:"name"`
	Base              string                     `yaml:"base"`
	Component         string                     `yaml:"component"`
	Inventory         *command.Command           `yaml:"inventory"`
	Faults            map[string]command.Command `yaml:"faults"`
	Hooks             Hooks                      `yaml:"hooks"`
	ResourceFiles     map[string]string          `yaml:"resourceFiles"`
	WorkloadManifests []string                   `yaml:"workloadManifests"`
	Managers          []hostapi.Manager          `yaml:"managers"`
	Helpers           []hostapi.Helper           `yaml:"helpers"`
	SimulatedMachines bool                       `yaml:"simulatedMachines"`
	SimulatedCloud    bool                       `yaml:"simulatedCloud"`
	CloudProxy        *hostapi.CloudProxy        `yaml:"cloudProxy"`
	KnownIssueFiles   []string                   `yaml:"knownIssueFiles"`
	Backends          []Backend                  `yaml:"backends"`
	StopsAt           Stage                      `yaml:"stopsAt"`
	Bystander         *bool                      `yaml:"bystander"`
	CoresPerScenario  int                        `yaml:"coresPerScenario"`
	SetupFailures     []runner.SetupFailure      `yaml:"setupFailures"`
	Note              string                     `yaml:"note"`
	Templates         map[string]string          `yaml:"templates"`
	V1Beta1Templates  map[string]string          `yaml:"v1beta1Templates"`
	Intervals         e2econfig.Intervals        `yaml:"intervals"`
	Variables         map[string]string          `yaml:"variables"`
	policy.Policy     `yaml:",inline"`
}

// profile lays the file over its base, if it has one.
func (f *File) profile(from origin) (*Profile, error) {
	if err := f.validateSettings(); err != nil {
		return nil, err
	}
	f.fillPaths()
	p, err := f.loadBase()
	if err != nil {
		return nil, err
	}
	if err := f.addTemplates(p, from); err != nil {
		return nil, err
	}
	if err := f.addV1Beta1Templates(p, from); err != nil {
		return nil, err
	}
	if err := f.addInventory(p, from.dir); err != nil {
		return nil, err
	}
	if err := f.addSimulatedMachines(p, from.dir); err != nil {
		return nil, yamlfile.At(err, "simulatedMachines")
	}
	if err := f.addFaults(p, from.dir); err != nil {
		return nil, err
	}
	if err := f.addHooks(p, from.dir); err != nil {
		return nil, err
	}
	if err := f.addAddOns(p, from); err != nil {
		return nil, err
	}
	if err := f.addManagers(p, from.dir); err != nil {
		return nil, err
	}
	if err := f.addHelpers(p, from.dir); err != nil {
		return nil, err
	}
	if err := f.addCloudProxy(p); err != nil {
		return nil, yamlfile.At(err, "cloudProxy")
	}
	if err := f.addKnownIssueFiles(from); err != nil {
		return nil, err
	}
	f.addSettings(p)
	p.Written = Written{
		Variables: f.Variables,
		Templates: f.Templates,
		Managers:  f.Managers,
		Commands:  f.commands(),
		AddOns:    slices.Concat(slices.Collect(maps.Values(f.ResourceFiles)), f.WorkloadManifests),
	}
	return p, nil
}

func (f *File) commands() [][]string {
	var commands [][]string
	for _, helper := range f.Helpers {
		commands = append(commands, helper.Command)
	}
	if f.Inventory != nil {
		commands = append(commands, f.Inventory.Command)
	}
	for _, fault := range f.Faults {
		commands = append(commands, fault.Command)
		if len(fault.Undo) > 0 {
			commands = append(commands, fault.Undo)
		}
	}
	return append(commands, f.Hooks.commands()...)
}

func (f *File) validateSettings() error {
	if f.Name == "" {
		return yamlfile.At(errors.New("name is required"), "name")
	}
	if err := validateName(f.Name); err != nil {
		return yamlfile.At(err, "name")
	}
	if err := f.Validate(); err != nil {
		return err
	}
	if err := ValidateIntervals(f.Intervals); err != nil {
		return err
	}
	if f.StopsAt != "" {
		if err := f.StopsAt.validate(); err != nil {
			return yamlfile.At(err, "stopsAt")
		}
	}
	for _, backend := range f.Backends {
		if err := backend.Validate(); err != nil {
			return yamlfile.At(err, "backends")
		}
	}
	return nil
}

// fillPaths puts the environment's variables into the paths of templates and managers, so that one profile can serve
// any checkout. An unset variable stays as it is, and shows in the name of the absent file.
func (f *File) fillPaths() {
	fill := func(path string) string {
		return pathVariable.ReplaceAllStringFunc(path, func(reference string) string {
			return cmp.Or(os.Getenv(strings.Trim(reference, "${}")), reference)
		})
	}
	for flavor, path := range f.Templates {
		f.Templates[flavor] = fill(path)
	}
	for flavor, path := range f.V1Beta1Templates {
		f.V1Beta1Templates[flavor] = fill(path)
	}
	for name, path := range f.ResourceFiles {
		f.ResourceFiles[name] = fill(path)
	}
	for i, path := range f.WorkloadManifests {
		f.WorkloadManifests[i] = fill(path)
	}
	for i := range f.Managers {
		m := &f.Managers[i]
		m.Binary = fill(m.Binary)
		m.Manifests = fill(m.Manifests)
		if m.Next != nil {
			m.Next.Binary = fill(m.Next.Binary)
			m.Next.Manifests = fill(m.Next.Manifests)
		}
	}
}

func validateName(name string) error {
	if !providerName.MatchString(name) {
		return fmt.Errorf("the name %q must be lower-case words joined by -", name)
	}
	return nil
}

func (f *File) loadBase() (*Profile, error) {
	if f.Base == "" {
		return &Profile{Templates: map[string][]byte{}}, nil
	}
	if err := yamlfile.OneOf("built-in provider", f.Base, builtinNames()...); err != nil {
		return nil, yamlfile.At(err, "base")
	}
	p, err := Load(f.Base)
	if err != nil {
		return nil, err
	}
	p.OwnTemplates = len(f.Templates) > 0
	return p, nil
}

// addTemplates reads the templates. One that is absent is an error only for a run that needs it.
func (f *File) addTemplates(p *Profile, from origin) error {
	for _, flavor := range slices.Sorted(maps.Keys(f.Templates)) {
		data, err := from.readFile(f.Templates[flavor])
		pathErr, isPathErr := errors.AsType[*fs.PathError](err)
		switch {
		case isPathErr && errors.Is(err, fs.ErrNotExist):
			p.Absent = Merge(p.Absent, map[string]string{flavor: pathErr.Path})
		case err != nil:
			return yamlfile.At(err, "templates", flavor)
		}
		p.Templates[flavor] = data
	}
	return nil
}

func (f *File) addInventory(p *Profile, dir string) error {
	if f.Inventory == nil {
		return nil
	}
	if err := f.Inventory.Validate(); err != nil {
		return yamlfile.At(err, "inventory")
	}
	p.Inventory = f.Inventory.Inventory(dir)
	return nil
}

func (f *File) addFaults(p *Profile, dir string) error {
	placeholders := placeholdersByFault()
	mayBeCommands := slices.Sorted(maps.Keys(placeholders))
	for _, name := range slices.Sorted(maps.Keys(f.Faults)) {
		if err := yamlfile.OneOf("fault that can be a command", name, mayBeCommands...); err != nil {
			return yamlfile.At(err, "faults", name)
		}
		program := f.Faults[name]
		if err := program.Validate(placeholders[name]...); err != nil {
			return yamlfile.At(err, "faults", name)
		}
		p.Faults = append(p.Faults, faults.FromCommand(program, name, dir))
	}
	return nil
}

// placeholdersByFault maps each fault that can be a command to the placeholders that have values for it.
func placeholdersByFault() map[string][]string {
	placeholders := map[string][]string{}
	for name, definition := range faults.NewCatalog(nil).Definitions {
		if !definition.MayBeCommand {
			continue
		}
		var names []string
		if definition.AimsAtMachine {
			names = []string{faults.MachineParam, faults.NodeParam}
		}
		placeholders[name] = append(names, "namespace", "cluster", "kubeconfig")
	}
	return placeholders
}

func (f *File) addSettings(p *Profile) {
	p.Name = f.Name
	p.Component = cmp.Or(f.Component, p.Component)
	p.Note = cmp.Or(f.Note, p.Note)
	if len(f.Backends) > 0 {
		p.Backends = f.Backends
	}
	p.StopsAt = f.StopsAt
	p.SimulatedCloud = f.SimulatedCloud
	p.NoBystander = f.Bystander != nil && !*f.Bystander
	p.CoresPerScenario = cmp.Or(f.CoresPerScenario, p.CoresPerScenario)
	p.SetupFailures = slices.Concat(p.SetupFailures, f.SetupFailures)
	p.Intervals = Merge(p.Intervals, f.Intervals)
	p.Variables = Merge(p.Variables, f.Variables)
	p.Policy = policy.Policy{
		Endpoint:         cmp.Or(f.Endpoint, p.Policy.Endpoint),
		Waivers:          slices.Concat(f.Waivers, p.Policy.Waivers),
		AllowedLeftovers: slices.Concat(f.AllowedLeftovers, p.Policy.AllowedLeftovers),
		KnownIssues:      slices.Concat(f.KnownIssues, p.Policy.KnownIssues),
	}
}
