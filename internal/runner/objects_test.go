package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/runner/runnertest"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const applyExtra = `- apply: '{apiVersion: v1, kind: ConfigMap, metadata: {name: "${CLUSTER_NAME}-extra",
    labels: {tier: web}}, data: {colour: red}}'
`

func expectStep(invariant, of, that string) string {
	return "- {expect: " + invariant + ", within: wait-hold, of: " + of + ", that: \"" + that + "\"}\n"
}

func TestStepsOnAnyObject(t *testing.T) {
	const (
		red     = "objects.all(o, o.data.colour == 'red')"
		blue    = "objects.all(o, o.data.colour == 'blue')"
		toBlue  = "- {patch: ConfigMap, merge: {data: {colour: blue}}}\n"
		noneAt  = "size(objects) == 0"
		inNodes = "Node, in: workload"
	)
	for name, test := range map[string]struct{ steps, verdict, words string }{
		"what is applied is there, and is no leak": {expectStep("always", "ConfigMap", red), check.Pass, ""},
		"a merge patch": {toBlue + expectStep("eventually", "ConfigMap", blue), check.Pass, ""},
		"a JSON patch": {
			"- {patch: ConfigMap, json: [{op: replace, path: /data/colour, value: blue}]}\n" +
				expectStep("eventually", "ConfigMap", blue), check.Pass, "",
		},
		"a second apply merges": {
			strings.Replace(applyExtra, "red", "blue", 1) + expectStep("eventually", "ConfigMap", blue), check.Pass, "",
		},
		"what was true before a step does not count": {
			expectStep("eventually", "ConfigMap", red) + toBlue + expectStep("eventually", "ConfigMap", red),
			check.Fail, `-extra (data.colour is "blue")`,
		},
		"an error is not true": {
			expectStep("always", "ConfigMap", "!objects.exists(o, o.data.size == 'big')"), check.Fail, "no such key",
		},
		"all of nothing shows nothing": {
			expectStep("eventually", "ConfigMap, selector: tier=db", red), check.Inconclusive, "matched nothing",
		},
		"nor does none of nothing": {
			expectStep("always", "Pod", "!objects.exists(o, has(o.spec))"), check.Inconclusive, "matched nothing",
		},
		"a Secret's stringData": {
			"- apply: '{apiVersion: v1, kind: Secret, metadata: {name: s}}'\n" +
				"- {patch: Secret/s, merge: {stringData: {a: b}}}\n", check.Pass, "",
		},
		"a shared object, beside other scenarios": {
			"- {patch: Namespace/other, merge: {a: b}}\n", check.Inconclusive, "alone: true",
		},
		"a new shared object": {
			"- apply: '{apiVersion: v1, kind: Node, metadata: {name: extra}}'\n", check.Inconclusive, "alone: true",
		},
		"all shared objects of a kind": {"- delete: Node\nalone: true\n", check.Inconclusive, "a name or a selector"},
		"nor does it throughout":       {expectStep("always", "Pod", red), check.Inconclusive, "matched nothing"},
		"a precondition that never holds": {
			"- {await: ConfigMap, that: '" + noneAt + "'}\n", check.Inconclusive, "it saw 1 object",
		},
		"a delete by label": {
			"- {delete: ConfigMap, selector: {tier: web}}\n- {expect: terminates, within: wait-hold}\n" +
				"- when: ConfigMap gone\n", check.Pass, "",
		},
		"a delete of nothing": {"- delete: ConfigMap/other\n", check.Inconclusive, "nothing matches ConfigMap/other"},
		"a patch of nothing":  {"- {patch: Pod, merge: {a: b}}\n", check.Inconclusive, "nothing matches Pod"},
		"an unknown kind":     {"- delete: ConfigMpa\n", check.Inconclusive, `the nearest is "ConfigMap"`},
		"a role with a label": {
			expectStep("always", "WorkerMachine", "size(objects) == 1 && objects[0].metadata.name.endsWith('worker')"),
			check.Pass, "",
		},
		"the workload cluster": {
			"- {delete: 'Node/${CLUSTER_NAME}-worker', in: workload}\n" +
				expectStep("eventually", inNodes, "!objects.exists(o, o.metadata.name == '${CLUSTER_NAME}-worker')"),
			check.Pass, "",
		},
		"a limit on nothing": {expectStep("always", "Pod", "size(objects) <= 3"), check.Inconclusive, "nothing"},
		"an idle patch":      {strings.Replace(toBlue, "blue", "red", 1), check.Inconclusive, "changes nothing"},
		"a patch of which half is dropped": {
			"- {patch: Cluster, merge: {metadata: {labels: {a: b}}, status: {phase: Failed}}}\n",
			check.Inconclusive, "status",
		},
		"a kind that the workload cluster lacks": {
			expectStep("eventually", "Nod, in: workload", noneAt), check.Inconclusive, `the nearest is "Node"`,
		},
		"a program that fails": {"- run: ['false']\n", check.Inconclusive, "exit status 1"},
	} {
		t.Run(name, func(t *testing.T) {
			runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
				m.Run(ready+applyExtra+test.steps).Expect(t, test.verdict, test.words)
			})
		})
	}
}

func TestAlwaysSeesAChangeThatIsUndoneAtOnce(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Reconcile = func() {
			for _, o := range m.List("ConfigMap", runnertest.Namespace) {
				if o.GetLabels()["tier"] != "web" {
					continue
				}
				m.Reconcile = nil
				time.AfterFunc(5*time.Second, func() {
					m.Edit(o, func(o *unstructured.Unstructured) { o.SetLabels(map[string]string{"tier": "db"}) })
					m.Edit(o, func(o *unstructured.Unstructured) { o.SetLabels(map[string]string{"tier": "web"}) })
				})
			}
		}
		result := m.Run(
			ready + applyExtra + expectStep("always", "ConfigMap, selector: tier=web", "size(objects) == 1"),
		)
		result.Expect(t, check.Fail, "was not true after 5")
	})
}

func TestAWorkloadClusterThatCannotBeReadIsNotEmpty(t *testing.T) {
	for _, invariant := range []string{"eventually", "always"} {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			m.Reconcile = func() {
				if len(m.List("ConfigMap", runnertest.Namespace)) > 0 {
					m.Cloud.Remove(runnertest.LoadBalancer, runnertest.Cluster)
				}
			}
			steps := "- hold: wait-hold\n" + expectStep(invariant, "Pod, in: workload", "size(objects) == 0")
			result := m.Run(ready + applyExtra + steps + "- delete: Cluster\n")
			if result.Verdict == check.Pass ||
				!strings.Contains(result.Reason+strings.Join(result.Notes, ""), "refused") {
				t.Errorf("%s: got %s (%s)", invariant, result.Verdict, result.Reason)
			}
		})
	}
}

func TestAServerThatFreezesIsNotBlamedOnTheCluster(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		var lists atomic.Int32
		m.Workload.BeforeRequest = func(verb, kind string) bool {
			return verb != "list" || kind != "ConfigMap" || lists.Add(1) == 1
		}
		step := "- {expect: eventually, within: wait-cluster, of: ConfigMap, in: workload, that: size(objects) == 1}"
		m.Run(ready+step).Expect(t, check.Inconclusive, "deadline exceeded")
	})
}

func TestAPatchThatTheServerDropsIsNoStep(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Run(ready+"- {patch: Cluster, merge: {status: {phase: Failed}}}").Expect(t, check.Inconclusive, "kept none")
	})
}

func TestASecretThatAStepAppliesStaysOutOfTheRecord(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		var saved strings.Builder
		m.Job.Timeline = &saved
		apply := "- apply: '{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: aHVudGVyMmh1bnRlcjI=}}'\n"
		result := m.Run(ready + apply + expectStep("eventually", "Secret/s", "objects[0].data.a != ''"))
		result.Expect(t, check.Fail, "not visible")
		if strings.Contains(saved.String(), "aHVudGVyMmh1bnRlcjI") {
			t.Error("the timeline has the Secret's data")
		}
	})
}

func TestAConfinedScenarioStaysInItsNamespace(t *testing.T) {
	for _, step := range []string{
		"- {delete: Namespace/" + runnertest.Bystander + "}",
		"- {patch: Cluster, namespace: " + runnertest.Bystander + ", merge: {spec: {paused: true}}}",
		"- apply: '{apiVersion: v1, kind: Namespace, metadata: {name: other}}'",
		"- apply: '{apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: other}}'",
	} {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			m.Job.Confined = true
			m.Run(ready+step).Expect(t, check.Inconclusive, "--allow-shared-faults")
			if kube.Bool(m.Get("Cluster", runnertest.Bystander, runnertest.Bystander), "spec", "paused") {
				t.Error("the bystander was patched")
			}
		})
	}
}

func TestAProgramGetsItsNamesAsArguments(t *testing.T) {
	dir := t.TempDir()
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Run(ready+"- {run: [touch, '{cluster}', '${NAMESPACE}; x'], dir: "+dir+"}").Expect(t, check.Pass, "")
	})
	for _, name := range []string{runnertest.Cluster, runnertest.Namespace + "; x"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			t.Error(err)
		}
	}
}

func TestAClusterCanBeCreatedAgain(t *testing.T) {
	const again = "- create: Manifest\n- {expect: recovers, of: Cluster, within: wait-cluster-recovery}\n"
	for _, deleted := range []string{"Cluster", "Namespace"} {
		runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
			result := m.Run(ready + "- delete: " + deleted + "\n" + again)
			result.Expect(t, check.Pass, "")
			if got := len(result.Actions(timeline.Created)); got != 2 || len(result.Outages) > 0 {
				t.Errorf("got %d creations, and the outages %v", got, result.Outages)
			}
		})
	}
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		m.Run(ready+again).Expect(t, check.Inconclusive, "is there already")
	})
	// Its successor would take the leftover over, and then remove it.
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		leaked := runnertest.NewObject("v1", "ConfigMap", runnertest.Namespace, "left")
		lives := map[string]bool{}
		m.Reconcile = func() {
			for _, cluster := range m.List("Cluster", runnertest.Namespace) {
				lives[string(cluster.GetUID())] = true
				if len(lives) == 1 {
					m.Create(leaked.DeepCopy())
				} else {
					m.Delete(leaked)
				}
			}
		}
		m.Run(ready+"- delete: Cluster\n"+again).Expect(t, check.Fail, "left outlived its cluster")
	})
}

func TestEventuallySeesWhatIsUndoneAtOnce(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		brief := runnertest.NewObject("v1", "Pod", runnertest.Namespace, "brief")
		m.BeforeRequest = func(verb, kind string) bool {
			if verb == "watch" && kind == "Pod" {
				m.Create(brief)
				m.Delete(brief)
			}
			return true
		}
		m.Run(ready+expectStep("eventually", "Pod", "size(objects) == 1")).Expect(t, check.Pass, "")
	})
}

func TestASilentWatchIsNoProof(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		var frozen atomic.Bool
		m.Workload.BeforeRequest = func(verb, kind string) bool {
			return kind != "Pod" || !frozen.Swap(verb == "watch" || frozen.Load())
		}
		result := m.Run(ready + expectStep("always", "Pod, in: workload", "size(objects) == 0"))
		result.Expect(t, check.Inconclusive, "could not be read at the end")
	})
}

func TestAJSONPatchKeepsAChangeThatCameMeanwhile(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		var once sync.Once
		m.BeforeRequest = func(verb, kind string) bool {
			if verb == "patch" && kind == "Pod" {
				once.Do(func() {
					m.Edit(m.Get("Pod", runnertest.Namespace, "p"), func(o *unstructured.Unstructured) {
						o.Object["list"] = []any{"theirs"}
					})
				})
			}
			return true
		}
		steps := "- apply: '{apiVersion: v1, kind: Pod, metadata: {name: p}, list: []}'\n" +
			"- {patch: Pod, json: [{op: add, path: /list/-, value: ours}]}\n" +
			expectStep("eventually", "Pod", "objects[0].list == ['theirs', 'ours']")
		m.Run(ready+steps).Expect(t, check.Pass, "")
	})
}

func TestWhatIsAppliedOutsideTheNamespaceIsRemoved(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		apply := "- apply: '{apiVersion: v1, kind: ConfigMap, metadata: {name: fixed, namespace: other}}'\n"
		m.Run(ready+apply).Expect(t, check.Pass, "")
		if left := m.List("ConfigMap", "other"); len(left) > 0 {
			t.Errorf("%s is still there", kube.Name(left[0]))
		}
	})
}

func TestAFaultInTheTemplateDoesNotLapseUnseen(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		steps := "- inject: missing-infra-object\n- create: Manifest\n- confirm: missing-infra-object\n" +
			"- delete: Cluster\n- create: Manifest\n"
		m.Run(steps).Expect(t, check.Inconclusive, "lift it before")
	})
}

func TestAClusterHasNotRecoveredWhileANodeIsMissing(t *testing.T) {
	runnertest.Test(t, func(t *testing.T, m *runnertest.Management) {
		steps := "- {delete: 'Node/${CLUSTER_NAME}-worker', in: workload}\n" +
			"- {expect: recovers, of: Cluster, within: wait-hold}\n"
		m.Run(ready+steps).Expect(t, check.Fail, "has no Node")
	})
}

func TestAVariableCannotEmptyASelector(t *testing.T) {
	s := chaos.Scenario{Steps: []chaos.Step{{Delete: "Secret", Selector: "${LABELS}"}}}
	if _, err := steps.Fill(s, func(string) (string, bool) { return " ", true }); err == nil {
		t.Error("the step would delete every Secret")
	}
}
