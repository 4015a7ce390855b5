package framework

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/runner/artifacts"
)

func TestExtraClustersAreRefusedWhereTheyWouldShareSomething(t *testing.T) {
	builtin, err := LoadProvider("vsphere-sim")
	if err != nil {
		t.Fatal(err)
	}
	realCloud, err := LoadProvider("../examples/shoebox/capsize.yaml")
	if err != nil {
		t.Fatal(err)
	}
	realCloud.settings.SimulatedMachines = nil
	fixedPort, err := LoadProvider("../examples/shoebox/capsize.yaml")
	if err != nil {
		t.Fatal(err)
	}
	fixedPort.settings.Helpers[0].Port = 8080
	hook := func(context.Context, string) error { return nil }
	for want, options := range map[string]Options{
		"from 0 to 8":      {ExtraClusters: 9},
		"must be from 0":   {ExtraClusters: -1},
		"local backend":    {ExtraClusters: 1, Backend: Kind},
		"--real-cloud":     {ExtraClusters: 1, RealCloud: true},
		"NamespaceCreated": {ExtraClusters: 1, NamespaceCreated: hook},
		"a fixed port":     {ExtraClusters: 1, Providers: []*Provider{fixedPort}},
		"is not simulated": {ExtraClusters: 1, Providers: []*Provider{realCloud}},
	} {
		options.Providers = append(options.Providers, builtin)
		if _, err := options.withDefaults(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
	if _, err := (Options{ExtraClusters: 8, Providers: []*Provider{builtin}}).withDefaults(); err != nil {
		t.Error(err)
	}
}

func TestOneManagementClusterIsNotJudgedByAnothersAttempts(t *testing.T) {
	extra := &Environment{handle: handle{RunID: "extra"}}
	first := &Environment{handle: handle{RunID: "first"}, extras: []*Environment{extra}}
	var attempts []attempt
	for _, id := range []string{"first", "extra", "stranger"} {
		attempts = append(attempts, attempt{Attempt: artifacts.Attempt{RunID: id}})
	}
	for _, each := range first.all() {
		var got []string
		for _, a := range first.attemptsOn(each, attempts) {
			got = append(got, a.RunID)
		}
		if want := []string{each.handle.RunID, "stranger"}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
