package e2econfig_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
)

func TestBoundComesFromTheNarrowestSpec(t *testing.T) {
	intervals := e2econfig.Intervals{
		"default/wait-cluster":              {"1s", "9h"},
		"teardown/wait-cluster":             {"2s"},
		"teardown/clean/wait-cluster":       {"3s"},
		"teardown/clean/plain/wait-cluster": {"4s"},
		"order/wait-cluster":                {},
	}
	for scenario, want := range map[string]time.Duration{
		"":                            time.Second,
		"order/namespace":             time.Second,
		"teardown/other":              2 * time.Second,
		"teardown/clean/clusterclass": 3 * time.Second,
		"teardown/clean/plain":        4 * time.Second,
	} {
		got, err := intervals.Bound(scenario, e2econfig.WaitCluster)
		if err != nil || got != want {
			t.Errorf("%q: got %s and %v, want %s", scenario, got, err, want)
		}
	}

	_, err := intervals.Bound("order/namespace", "wait-clustr")
	const want = `unknown interval key "wait-clustr"; the nearest is "wait-cluster"`
	if fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestValidateRefusesTyposAndBadValues(t *testing.T) {
	ours := e2econfig.Intervals{"default/wait-cluster": {"5m"}}
	for _, test := range []struct {
		name   string
		values []string
		want   string
	}{
		{"default/wait-cluster", []string{"1m", "1s"}, "<nil>"},
		{"teardown/clean/wait-cluster", []string{"1m"}, "<nil>"},
		{"quick-start/wait-nodes", []string{"1m"}, "<nil>"},
		{"wait-clustr", []string{"1m"}, `needs a prefix; the nearest is "default/wait-clustr"`},
		{"default/wait-clstr", []string{"1m"}, `unknown interval key "wait-clstr"`},
		{"teardown/claen/wait-cluster", []string{"1m"}, `unknown scenario "teardown/claen"`},
		{"defalt/wait-cluster", []string{"1m"}, `unknown scenario "defalt"`},
		{"default/wait-cluster", nil, "want [timeout] or [timeout, poll]"},
		{"default/wait-cluster", []string{"1m", "1s", "1s"}, "want [timeout] or [timeout, poll]"},
		{"default/wait-cluster", []string{"0s"}, `wait-cluster.0: malformed duration "0s"`},
		{"default/wait-cluster", []string{"1m", "10"}, `wait-cluster.1: malformed duration "10"`},
	} {
		err := e2econfig.Intervals{test.name: test.values}.Validate(ours, []string{"teardown/clean"})
		if !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s %q: got %v, want %s", test.name, test.values, err, test.want)
		}
	}
}
