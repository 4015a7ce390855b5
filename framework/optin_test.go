package framework_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
)

func TestRiskyScenariosAreOptInForOtherProviders(t *testing.T) {
	builtin, err := framework.LoadProvider("capd-inmemory")
	if err != nil {
		t.Fatal(err)
	}
	needOptIn := func(options framework.Options, p *framework.Provider) string {
		options.Backend = framework.Existing
		options.Kubeconfig = os.DevNull // Select does not open it.
		options.Providers = []*framework.Provider{p}
		cases, err := framework.Select(options)
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, c := range cases {
			if strings.Contains(c.Skip, "opt in") {
				names = append(names, c.Scenario.Name)
			}
		}
		return strings.Join(names, " ")
	}
	const (
		killing   = "controller/restart"
		shared    = killing + " controller/stopped infraref/delete-forbidden infraref/unknown-kind"
		stranding = "order/foreground order/infra-first order/namespace order/orphaned-machine order/whole-manifest " +
			"secret/kubeconfig-deleted secret/lost-before-teardown"
	)
	theirs := &framework.Provider{Name: "theirs", Templates: builtin.Templates}
	for _, test := range []struct{ got, want string }{
		{needOptIn(framework.Options{}, builtin), killing},
		{needOptIn(framework.Options{}, theirs), shared + " " + stranding},
		{needOptIn(framework.Options{AllowStranding: true}, theirs), shared},
		{needOptIn(framework.Options{AllowSharedFaults: true}, theirs), stranding},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}

func TestABaseIsBuiltInOnlyWhileNothingOfItIsReplaced(t *testing.T) {
	template, err := filepath.Abs("../fixtures/templates/capd-inmemory.yaml")
	if err != nil {
		t.Fatal(err)
	}
	unchanged := func(*framework.Provider) {}
	addFlavor := func(p *framework.Provider) { p.Templates["other"] = p.Templates["default"] }
	replaceFault := func(p *framework.Provider) { p.Faults = []chaos.Definition{{Name: "destroy-endpoint"}} }
	for name, test := range map[string]struct {
		fields  string
		change  func(*framework.Provider)
		builtin bool
	}{
		"intervals":       {"intervals: {default/wait-cluster: [9m]}", unchanged, true},
		"a template":      {"templates: {default: " + template + "}", unchanged, false},
		"an absent one":   {"templates: {other: absent.yaml}", unchanged, false},
		"a manager":       {"managers: [{binary: a, manifests: b}]", unchanged, false},
		"an inventory":    {"inventory: {command: [list]}", unchanged, false},
		"a fault":         {"faults: {destroy-machine: {command: [destroy]}}", unchanged, false},
		"a name, in Go":   {"", func(p *framework.Provider) { p.Name = "other" }, true},
		"a flavor, in Go": {"", addFlavor, false},
		"a byte, in Go":   {"", func(p *framework.Provider) { p.Templates["topology"][0]++ }, false},
		"a fault, in Go":  {"", replaceFault, false},
		"a new fault":     {"", func(p *framework.Provider) { p.Faults = []chaos.Definition{{Name: "mine"}} }, true},
		"an inventory, in Go": {"", func(p *framework.Provider) {
			p.Inventory = func(context.Context) ([]chaos.Resource, error) { return nil, nil }
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "profile.yaml")
			profile := "formatVersion: 1\nkind: Profile\nname: mine\nbase: capd-inmemory\n" + test.fields
			if err := os.WriteFile(path, []byte(profile), 0o600); err != nil {
				t.Fatal(err)
			}
			p, err := framework.LoadProvider(path)
			if err != nil {
				t.Fatal(err)
			}
			test.change(p)
			options := framework.Options{
				Backend:    framework.Existing,
				Kubeconfig: path,
				Providers:  []*framework.Provider{p},
			}
			cases, err := framework.Select(options, "order/namespace")
			if err != nil {
				t.Fatal(err)
			}
			if needsOptIn := strings.Contains(cases[0].Skip, "opt in"); needsOptIn == test.builtin {
				t.Errorf("the reason to skip is %q", cases[0].Skip)
			}
		})
	}
}
