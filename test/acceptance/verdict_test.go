//go:build e2e && linux

package acceptance

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

func plant(object func(cluster string) client.Object) scripted {
	return scripted{verify: nothing, inject: func(ctx context.Context, t chaos.Target) error {
		return t.Management().Create(ctx, object(t.Clusters()[0].Name))
	}}
}

func configMap(name, key string) client.Object {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Data: map[string]string{key: "x"}}
}

// All run at once on one real cluster, so each also shows that the others are not blamed.
func TestVerdictsOnARealCluster(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		fault   scripted
		verdict framework.Verdict
		text    string
	}{
		"harmless": {scripted{nothing, nothing}, framework.Pass, "cloud not checked"},
		"no-effect": {scripted{nothing, func(ctx context.Context, t chaos.Target) error { return t.Await(ctx, func() bool { return false }) }},
			framework.Inconclusive, "the fault no-effect did not take effect"},
		"panics":     {scripted{func(context.Context, chaos.Target) error { panic("boom") }, nothing}, framework.Inconclusive, "panic: boom"},
		"leaks":      {plant(func(cluster string) client.Object { return configMap("of-"+cluster, "key") }), framework.Fail, "ConfigMap default/of-c-"},
		"leaks-key":  {plant(func(cluster string) client.Object { return configMap("shared", "of-"+cluster) }), framework.Fail, "default/shared still has the keys of-c-"},
		"leaks-anon": {plant(func(string) client.Object { return configMap("anonymous", "key") }), framework.Pass, ""},
	}
	provider, err := framework.LoadProvider("capd-inmemory")
	check(t, err)
	blind := *provider
	blind.Name, blind.Inventory = "blind", func(context.Context) ([]chaos.Resource, error) { return nil, errors.New("expired token") }
	for name, test := range tests {
		provider.Faults = append(provider.Faults, chaos.Definition{Name: name, New: func(map[string]string) chaos.Fault { return test.fault }})
	}
	env, err := framework.Start(t.Context(), framework.Options{Providers: []*framework.Provider{provider, &blind}, Executable: binary(t), Artifacts: t.TempDir(),
		Config: framework.Config{Intervals: map[string][]string{"test/no-effect/wait-fault": {"20s"}}}})
	check(t, err)
	defer func() { check(t, env.Close(t.Context())) }()

	var running sync.WaitGroup
	run := func(p *framework.Provider, fault string, verdict framework.Verdict, text string) {
		running.Go(func() {
			result, err := env.Run(t.Context(), p, chaos.Scenario{Name: "test/" + fault,
				Steps: []chaos.Step{{Create: chaos.Manifest}, {When: chaos.Trigger{Role: chaos.InfraCluster, State: chaos.Provisioned}, Inject: fault}}})
			if details := report.Details(result); err != nil || result.Verdict != verdict || !strings.Contains(details, text) {
				t.Errorf("want %s with %q, got %v:\n%s", verdict, text, err, details)
			}
		})
	}
	for name, test := range tests {
		run(provider, name, test.verdict, test.text)
	}
	run(&blind, "pause", framework.Inconclusive, "the inventory failed: expired token")
	running.Wait()

	results, err := env.Finish(t.Context())
	check(t, err)
	last := results[len(results)-1]
	if got := fmt.Sprintln(last.Scenario, last.Verdict, len(last.Violations), last.Reason); !strings.HasPrefix(got, "suite/leftovers fail 1 no-leak: ConfigMap default/anonymous") {
		t.Errorf("got %s", got)
	}
}
