package released_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/released"
)

func optionsFor(t *testing.T, provider string) framework.Options {
	loaded, err := framework.LoadProvider(provider)
	must(t, err)
	return framework.Options{Providers: []*framework.Provider{loaded}}
}

func TestBuiltInScenariosAndProvidersKeepTheirNames(t *testing.T) {
	var today []string
	for _, provider := range []string{"capd-docker", "capd-inmemory", "vsphere-sim"} {
		options := optionsFor(t, provider)
		if provider == "capd-docker" {
			options.Backend = framework.Kind
		}
		cases, err := framework.Select(options)
		must(t, err)
		for _, c := range cases {
			if c.Skip == "" {
				today = append(today, provider+" runs "+c.Scenario.Name)
			}
		}
	}
	compareWithEachRelease(t, "catalogue.txt", today)
}

func TestScenarioFilesMeanTheSame(t *testing.T) {
	options := optionsFor(t, "vsphere-sim")
	forEachRelease(t, func(t *testing.T, release string) {
		cases, err := framework.Select(options, glob(t, release, "files/fixtures/scenarios/*/*.yaml")...)
		must(t, err)
		var today []string
		for _, c := range cases {
			today = append(today, fmt.Sprintf("%s skip=%q", describe(reflect.ValueOf(c.Scenario)), c.Skip))
		}
		must(t, released.Compare(release, "scenarios.txt", today))
	})
}

func TestTheE2EConfigMeansTheSame(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release string) {
		config, err := framework.LoadConfig(filepath.Join(release, "files/config/e2e.yaml"))
		must(t, err)
		var today []string
		for name, values := range config.Intervals {
			today = append(today, fmt.Sprintf("interval %s=%v", name, values))
		}
		for name, value := range config.Variables {
			today = append(today, fmt.Sprintf("variable %s=%s", name, value))
		}
		must(t, released.Compare(release, "config.txt", today))
	})
}

func TestProfilesLoadWhole(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release string) {
		builtin := glob(t, release, "files/config/profiles/*.yaml")
		others := slices.Concat(glob(t, release, "files/examples/*/capsize.yaml"), glob(t, release, "files/*.yaml"))
		for _, path := range slices.Concat(builtin, others) {
			checkProfile(t, path)
		}
		// Select renders the templates, with the variables that Capsize gives them.
		config, err := framework.LoadConfig(filepath.Join(release, "files/config/e2e.yaml"))
		must(t, err)
		for _, path := range builtin {
			options := optionsFor(t, path)
			options.Config = config
			options.Backend = framework.Kind
			if strings.Contains(path, "inmemory") {
				options.Backend = framework.Existing
				options.Kubeconfig = os.DevNull // Select does not open it.
			}
			cases, err := framework.Select(options, "teardown/clean")
			must(t, err)
			for _, c := range cases {
				if c.Skip != "" {
					t.Errorf("%s skips %s: %s", path, c.Scenario.Name, c.Skip)
				}
			}
		}
	})
}

// Users keep known issues in a profile, in the form that the built-in list has.
func TestKnownIssuesLoadWhole(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release string) {
		issues, err := os.ReadFile(filepath.Join(release, "files/config/known-issues.yaml"))
		must(t, err)
		profile := strings.Replace(string(issues), "kind: KnownIssues", "kind: Profile\nname: mine", 1)
		path := filepath.Join(t.TempDir(), "known-issues.yaml")
		must(t, os.WriteFile(path, []byte(profile), 0o600))
		checkProfile(t, path)
	})
}

// checkProfile demands that the provider holds every value of its profile, as often as the file has it.
// It does not ask where, since a provider's fields are mostly private and may be rearranged.
func checkProfile(t *testing.T, path string) {
	provider, err := framework.LoadProvider(path)
	must(t, err)
	data, err := os.ReadFile(path)
	must(t, err)
	var file struct {
		FormatVersion int `yaml:"formatVersion"`
		Kind          string
		Templates     map[string]string
		Inventory     any
		Faults        map[string]any
		Rest          map[string]any `yaml:",inline"`
	}
	must(t, yaml.Unmarshal(data, &file))

	for flavor, name := range file.Templates {
		template, _ := os.ReadFile(filepath.Join(filepath.Dir(path), name)) // Some are generated, and so absent.
		if string(provider.Templates[flavor]) != string(template) {
			t.Errorf("%s: the %s template is not %s", path, flavor, name)
		}
	}
	if file.Inventory != nil && provider.Inventory == nil {
		t.Errorf("%s: the inventory is lost", path)
	}
	for _, fault := range provider.Faults {
		delete(file.Faults, fault.Name)
	}
	for name := range file.Faults {
		t.Errorf("%s: the fault %s is lost", path, name)
	}

	dir, err := filepath.Abs(filepath.Dir(path))
	must(t, err)
	held := map[string]int{}
	for _, value := range scalars(reflect.ValueOf(provider)) {
		held[strings.TrimPrefix(value, dir+"/")]++
	}
	for _, value := range scalars(reflect.ValueOf(file.Rest)) {
		if held[value] == 0 {
			t.Errorf("%s: the value %q is lost", path, value)
		}
		held[value]--
	}
}
