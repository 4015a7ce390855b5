package leftovers_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/runner/leftovers"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const bystander = `{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster,
  metadata: {name: bystander, namespace: ours, managedFields: [{manager: provider, subresource: status}]}}`

const (
	ourLabels    = "{" + kube.OwnedLabel + ": 'true'}"
	ourNamespace = "{apiVersion: v1, kind: Namespace, metadata: {name: ours, labels: " + ourLabels + "}}"
	strangers    = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: " +
		"{name: strangers, namespace: theirs}}"
)

func configMap(name, by string) string {
	const format = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, managedFields: [{manager: %s}]}}"
	return fmt.Sprintf(format, name, by)
}

func objects(t *testing.T, texts ...string) leakscan.Snapshot {
	var snapshot leakscan.Snapshot
	for _, text := range texts {
		parsed, err := kube.Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		parsed[0].SetUID(types.UID(parsed[0].GetName()))
		snapshot = append(snapshot, parsed[0])
	}
	return snapshot
}

// A suite ends with some objects and resources, of which those that are held go with the bystander.
type suite struct {
	left, held []string
	resources  []chaos.Resource
	search     leftovers.Search
}

func (s suite) run(t *testing.T) (leftovers.Findings, error) {
	alive := slices.Concat([]string{ourNamespace, bystander}, s.held)
	s.search.List = func(context.Context) (leftovers.Listing, error) {
		return leftovers.Listing{Objects: objects(t, slices.Concat(alive, s.left)...), Resources: s.resources}, nil
	}
	if s.search.RemoveBystanders == nil {
		s.search.RemoveBystanders = func(context.Context) error {
			alive = nil
			return nil
		}
	}
	s.search.Runs = append(s.search.Runs, leftovers.Run{Marks: leakscan.Marks{Token: "token"}})
	return s.search.Run(t.Context())
}

// describe says who answers for the violations, and what they are about.
func describe(found leftovers.Findings) string {
	if len(found.Violations) == 0 {
		return ""
	}
	text := "suite: "
	if len(found.ByRun) > 0 {
		text = "run: "
	}
	for _, v := range found.Violations {
		text += v.Object
	}
	return text
}

func TestWhoAnswersForWhatIsLeft(t *testing.T) {
	var (
		unmarked = []string{configMap("rule-1f", "provider")}
		marked   = []string{configMap("of-token", "provider")}
		held     = []string{configMap("rule-2e", "provider")}
		stray    = []chaos.Resource{{Kind: "VM", ID: "vm-7"}}
		shared   = leftovers.Search{Shared: true}
		stranded = leftovers.Search{Runs: []leftovers.Run{{Excused: true, Stranded: 1}}}
		moved    = leftovers.Search{Runs: []leftovers.Run{{Marks: leakscan.Marks{Token: "moved"}, Moved: true}}}
		allowing = leftovers.Search{Allowances: []policy.Allowance{{Kind: "ConfigMap", Name: "rule-*"}}}
	)
	for name, test := range map[string]struct {
		suite
		want, note string
	}{
		"nothing": {},
		"a late object with a mark": {
			suite: suite{left: marked},
			want:  "run: ConfigMap of-token",
		},
		"what a move left in its source": {
			suite: suite{left: []string{configMap("of-moved", "provider")}, search: moved},
		},
		"a late resource of a cluster that moved": {
			suite: suite{resources: []chaos.Resource{{Kind: "VM", ID: "c-moved"}}, search: moved},
			want:  "run: VM c-moved",
		},
		"an object with no mark": {
			suite: suite{left: unmarked},
			want:  "suite: ConfigMap rule-1f",
		},
		"what the bystander holds": {
			suite: suite{held: held},
		},
		"a leak like what it holds": {
			suite: suite{left: unmarked, held: held},
			want:  "suite: ConfigMap rule-1f",
		},
		"a resource with no mark": {
			suite: suite{resources: stray},
			want:  "suite: VM vm-7",
		},
		"a resource that was there": {
			suite: suite{resources: stray, search: leftovers.Search{Baseline: leftovers.Listing{Resources: stray}}},
		},
		"what a stranded cluster holds": {
			suite: suite{left: unmarked, held: held, search: stranded},
			note:  "not judged: ConfigMap rule-1f",
		},
		"what no cluster would hold": {
			suite: suite{left: unmarked, search: stranded},
			want:  "suite: ConfigMap rule-1f",
		},
		"an allowed leftover": {
			suite: suite{left: unmarked, search: allowing},
			note:  "allowed leftover",
		},
		"shared: a provider's object": {
			suite: suite{left: unmarked, search: shared},
			want:  "suite: ConfigMap rule-1f",
		},
		"shared: a resource with a mark": {
			suite: suite{resources: []chaos.Resource{{Kind: "VM", ID: "c-token"}}, search: shared},
			want:  "run: VM c-token",
		},
		"shared: someone else's object": {
			suite: suite{left: []string{configMap("theirs", "helm")}, search: shared},
			note:  "could be anyone's: ConfigMap theirs",
		},
		"shared: one that a provider only reports on": {
			suite: suite{left: []string{configMap("theirs", "helm}, {manager: provider")}, search: shared},
			note:  "could be anyone's: ConfigMap theirs",
		},
		"shared: beside a stranger's new cluster": {
			suite: suite{left: append([]string{strangers}, unmarked...), search: shared},
			note:  "could be anyone's: ConfigMap rule-1f",
		},
		"shared: a resource with no mark": {
			suite: suite{resources: stray, search: shared},
			note:  "could be anyone's: VM vm-7",
		},
	} {
		t.Run(name, func(t *testing.T) {
			found, err := test.run(t)
			if err != nil {
				t.Fatal(err)
			}
			if got := describe(found); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if !strings.Contains(strings.Join(found.Notes, "\n"), test.note) {
				t.Errorf("got the notes %q, want %q", found.Notes, test.note)
			}
		})
	}
}

func TestASearchThatCouldNotSeeIsAnError(t *testing.T) {
	failure := errors.New("expired token")
	for name, search := range map[string]leftovers.Search{
		"no baseline":         {Baseline: leftovers.Listing{Blind: failure}},
		"the bystander stays": {RemoveBystanders: func(context.Context) error { return failure }},
	} {
		s := suite{held: []string{configMap("rule", "provider")}, search: search}
		if _, err := s.run(t); !errors.Is(err, failure) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// The time for each resource should not grow with their number.
func BenchmarkSearch(b *testing.B) {
	for _, size := range []int{1_000, 100_000} {
		var listing leftovers.Listing
		for i := range size {
			listing.Resources = append(listing.Resources, chaos.Resource{Kind: "VM", ID: fmt.Sprint("vm-", i)})
		}
		search := leftovers.Search{
			Baseline: listing,
			List:     func(context.Context) (leftovers.Listing, error) { return listing, nil },
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				if _, err := search.Run(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/resource")
		})
	}
}

func TestWhatAHookMadeIsNoLeak(t *testing.T) {
	hooked := leftovers.Run{Prepared: []timeline.Leftover{{UID: "binding-of-token"}}}
	s := suite{left: []string{configMap("binding-of-token", "kubectl"), configMap("of-token", "provider")}}
	s.search.Runs = []leftovers.Run{hooked}
	found, err := s.run(t)
	if got := describe(found); got != "run: ConfigMap of-token" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWhatKubectlAloneWroteIsAHooksIfThereAreHooks(t *testing.T) {
	for hasHooks, want := range map[bool]int{true: 1, false: 2} {
		s := suite{left: []string{configMap("pool", "kubectl-create"), configMap("firewall", "provider")}}
		s.search.HasHooks = hasHooks
		found, err := s.run(t)
		if got := describe(found); len(found.Violations) != want || !strings.Contains(got, "firewall") {
			t.Errorf("with hooks %t, got %q, %v", hasHooks, got, err)
		}
	}
}
