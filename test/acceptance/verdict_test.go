//go:build e2e && linux

package acceptance

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
)

// scripted is a fault made of two functions.
type scripted struct {
	inject, verify func(context.Context, chaos.Target) error
}

func (f scripted) Inject(ctx context.Context, t chaos.Target) error { return f.inject(ctx, t) }
func (f scripted) Verify(ctx context.Context, t chaos.Target) error { return f.verify(ctx, t) }
func (scripted) Undo(context.Context, chaos.Target) error           { return nil }

func nothing(context.Context, chaos.Target) error { return nil }

func neverHappens(ctx context.Context, t chaos.Target) error {
	return t.Await(ctx, func() bool { return false })
}

func panics(context.Context, chaos.Target) error { panic("boom") }

// plant returns a fault that creates an object, given the name of the scenario's cluster.
func plant(object func(cluster string) client.Object) scripted {
	return scripted{verify: nothing, inject: func(ctx context.Context, t chaos.Target) error {
		return t.Management().Create(ctx, object(t.Clusters()[0].Name))
	}}
}

// All run at once on one real cluster, so each also shows that the others are not blamed.
func TestVerdictsOnARealCluster(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		fault   scripted
		verdict framework.Verdict
		text    string
	}{
		"harmless": {
			fault:   scripted{inject: nothing, verify: nothing},
			verdict: framework.Pass,
			text:    "cloud not checked",
		},
		"no-effect": {
			fault:   scripted{inject: nothing, verify: neverHappens},
			verdict: framework.Inconclusive,
			text:    "the fault no-effect did not take effect",
		},
		"panics": {
			fault:   scripted{inject: panics, verify: nothing},
			verdict: framework.Inconclusive,
			text:    "panic: boom",
		},
		"leaks": {
			fault:   plant(func(cluster string) client.Object { return configMap("of-"+cluster, "key") }),
			verdict: framework.Fail,
			text:    "ConfigMap default/of-c-",
		},
		"leaks-key": {
			fault:   plant(func(cluster string) client.Object { return configMap("shared", "of-"+cluster) }),
			verdict: framework.Fail,
			text:    "default/shared still has the keys of-c-",
		},
		"leaks-anon": {
			fault:   plant(func(string) client.Object { return configMap("anonymous", "key") }),
			verdict: framework.Pass,
		},
	}
	provider, err := framework.LoadProvider("capd-inmemory")
	check(t, err)
	blind := *provider
	blind.Name = "blind"
	blind.Inventory = func(context.Context) ([]chaos.Resource, error) { return nil, errors.New("expired token") }
	for name, test := range tests {
		provider.Faults = append(provider.Faults, chaos.Definition{
			Name: name,
			New:  func(map[string]string) chaos.Fault { return test.fault },
		})
	}
	env, err := framework.Start(t.Context(), framework.Options{
		Providers:  []*framework.Provider{provider, &blind},
		Executable: binary(t),
		Artifacts:  t.TempDir(),
		Config:     framework.Config{Intervals: map[string][]string{"test/no-effect/wait-fault": {"20s"}}},
	})
	check(t, err)
	defer func() { check(t, env.Close(t.Context())) }()

	expect := func(p *framework.Provider, fault string, verdict framework.Verdict, text string) {
		result, err := env.Run(t.Context(), p, chaos.Scenario{
			Name: "test/" + fault,
			Steps: []chaos.Step{
				{Create: chaos.Manifest},
				{When: chaos.Trigger{Role: chaos.InfraCluster, State: chaos.Provisioned}, Inject: fault},
			},
		})
		details := report.Details(result)
		if err != nil || result.Verdict != verdict || !strings.Contains(details, text) {
			t.Errorf("want %s with %q, got %v:\n%s", verdict, text, err, details)
		}
	}
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { expect(provider, name, test.verdict, test.text) })
	}
	running.Go(func() { expect(&blind, "pause", framework.Inconclusive, "the inventory failed: expired token") })
	running.Wait()

	results, err := env.Finish(t.Context())
	check(t, err)
	last := results[len(results)-1]
	got := fmt.Sprintln(last.Scenario, last.Verdict, len(last.Violations), last.Reason)
	if !strings.HasPrefix(got, "suite/leftovers fail 1 no-leak: ConfigMap default/anonymous") {
		t.Errorf("got %s", got)
	}
}
