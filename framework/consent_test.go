package framework_test

import (
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
)

func TestRiskyScenariosAreOptInForOtherProviders(t *testing.T) {
	builtin, err := framework.LoadProvider("capd-inmemory")
	if err != nil {
		t.Fatal(err)
	}
	withheld := func(options framework.Options, p *framework.Provider) string {
		options.Backend, options.Kubeconfig, options.Providers = framework.Existing, "consent_test.go", []*framework.Provider{p}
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
	const shared, stranding = "controller/restart infraref/delete-forbidden infraref/unknown-kind", "order/foreground order/infra-first order/namespace order/orphaned-machine order/whole-manifest"
	theirs := &framework.Provider{Name: "theirs", Templates: builtin.Templates}
	for _, test := range []struct{ got, want string }{
		{withheld(framework.Options{}, builtin), "controller/restart"},
		{withheld(framework.Options{}, theirs), shared + " " + stranding},
		{withheld(framework.Options{AllowStranding: true}, theirs), shared},
		{withheld(framework.Options{AllowSharedFaults: true}, theirs), stranding},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}
