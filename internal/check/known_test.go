package check_test

import (
	"cmp"
	"io/fs"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/config"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// A lookAlike is a scenario that ends once in a known issue, and once in another bug.
type lookAlike struct {
	steps, known, other func(*run)
	// version is one that has the bug, if the pinned one has not.
	version string
}

func (r *run) hangs(meanwhile func()) {
	r.step(func() { r.deleteCluster(meanwhile) })
}

func (r *run) complains(name, message string) {
	says(r.Builder, name, timeline.Condition{
		Type:    "Deleting",
		Status:  "True",
		Reason:  "InternalError",
		Message: message,
	})
}

func (r *run) workerHangs() { r.hangs(func() { r.Deleting("set", "worker", "worker-vm") }) }

func (r *run) controlPlaneHangs(message string) {
	r.hangs(func() {
		r.removeWorker("worker")
		r.Gone("set", "md")
		r.Deleting("cp", "cp-vm")
		r.complains("cp-vm", message)
	})
}

func (r *run) armAtWrite(write string) {
	r.prove(r.arm(timeline.Action{Subject: hostapi.LoseWriteReply, With: map[string]string{faults.WriteParam: write}}))
}

func (r *run) addSpareMachine(owners ...timeline.Ref) {
	spare := timeline.Ref{Group: "infrastructure.cluster.x-k8s.io", Kind: "DevMachine", Name: "spare"}
	r.Put(timeline.Object{Ref: spare, InControlPlane: true, Owners: owners})
}

var (
	controlPlane = timeline.Ref{
		Group: "controlplane.cluster.x-k8s.io",
		Kind:  "KubeadmControlPlane",
		Name:  "kcp",
		UID:   "kcp",
	}
	twoMachines = chaos.Step{Expect: chaos.SameState, Counts: map[string]int{"DevMachine": 2, "inventory/VM": 2}}
	shown       = chaos.Step{Expect: chaos.Visible, Of: chaos.InfraCluster}
)

var lookAlikes = map[string]lookAlike{
	"capi-unknown-infra-kind": {
		steps: func(r *run) { r.inject("unknown-infra-kind", "") },
		known: func(r *run) {
			r.Change("c", func(o *timeline.Object) { o.Infrastructure.Kind = "Bogus" })
			r.hangs(nothing)
		},
		other: func(r *run) { r.hangs(nothing) },
	},
	"capi-denied-delete-not-shown": {
		steps: func(r *run) { r.inject("deny-delete", "InfraCluster") },
		known: func(r *run) {
			r.expect(shown, func() { r.complains("c", "Please check controller logs for errors") })
			r.tearDown()
		},
		other: func(r *run) {
			r.expect(shown, nothing)
			r.tearDown()
		},
	},
	"capi-orphaned-machine": {
		steps: func(r *run) { r.inject("force-delete", "MachineSet") },
		known: func(r *run) {
			r.Gone("set")
			r.hangs(func() { r.Deleting("worker") })
		},
		other: func(r *run) {
			r.Gone("set")
			r.hangs(func() { r.Deleting("worker", "cp", "cp-vm") })
		},
	},
	"capi-duplicate-machine-set": {
		version: "v1.13.6",
		steps: func(r *run) {
			stale := map[string]string{"name": "core", "kind": "MachineSet"}
			r.prove(r.arm(timeline.Action{Subject: "stale-watch", With: stale}))
		},
		known: func(r *run) { r.refutes("size(objects) == size(objects.map(o, o.owners[0].uid).distinct())") },
		other: func(r *run) { r.refutes("objects.all(o, o.spec.replicas == 1)") },
	},
	"capd-unowned-cluster-stays": {
		version: "v1.12.5",
		steps:   func(r *run) { r.inject("missing-infra-object", "") },
		known: func(r *run) {
			r.hangs(func() {
				r.Gone("worker-vm", "worker", "set", "md", "cp-vm", "cp")
				r.Deleting("infra")
			})
		},
		other: (*run).workerHangs,
	},
	"capd-unowned-machine-stays": {
		version: "v1.10.10",
		steps: func(r *run) {
			denied := map[string]string{"verb": "create", "kind": "Machine"}
			r.prove(r.arm(timeline.Action{Subject: "deny", With: denied}))
		},
		known: func(r *run) {
			owners := []timeline.Ref{timelinetest.Core("MachineSet", "set")}
			r.Change("worker-vm", func(o *timeline.Object) { o.Owners = owners })
			r.hangs(func() {
				r.Gone("worker", "set", "md", "cp-vm", "cp", "infra")
				r.Deleting("worker-vm")
			})
		},
		other: (*run).workerHangs,
	},
	"capi-cluster-gone-before-finalizer": {
		steps: func(r *run) { r.Change("md", func(o *timeline.Object) { o.Owners = nil }) },
		known: func(r *run) {
			r.deploymentOutlivesCluster()
			for _, e := range r.Events {
				if e.Object != nil && e.Object.Name == "c" {
					e.Object.Finalizers = nil
				}
			}
		},
		other: (*run).deploymentOutlivesCluster,
	},
	"capi-machine-loses-its-parts": {
		steps: func(r *run) { r.armAtWrite("create Machine worker") },
		known: func(r *run) {
			r.addMachineWithoutParts()
			r.recovers(chaos.WorkerMachine, r.look)
			r.tearDown()
		},
		other: func(r *run) {
			r.addMachineWithoutParts()
			r.outage = refused
			r.recovers(chaos.Endpoint, r.look)
			r.tearDown()
		},
	},
	"capi-control-plane-orphans": {
		steps: func(r *run) {
			r.Put(timeline.Object{Ref: controlPlane})
			r.Change("c", func(o *timeline.Object) { o.ControlPlane = controlPlane })
			r.armAtWrite("create DevMachine control-plane")
			r.addSpareMachine(controlPlane)
		},
		known: func(r *run) {
			r.expect(twoMachines, r.look)
			r.tearDown()
		},
		other: func(r *run) {
			r.resources = append(r.resources, vmOf("spare"))
			r.expect(twoMachines, r.look)
			r.tearDown()
		},
	},
	"capd-endpoint-never-set": {
		steps: func(r *run) {
			write := map[string]string{faults.WriteParam: "patch DevCluster cluster spec.controlPlaneEndpoint"}
			r.prove(r.arm(timeline.Action{Subject: hostapi.RefuseWrite, With: write}))
		},
		known: func(r *run) { r.staysUnavailable("") },
		other: func(r *run) { r.staysUnavailable(timelinetest.Address) },
	},
	"capd-infra-cluster-goes-first": {
		steps: func(r *run) { r.delete(chaos.InfraCluster, "infra") },
		known: func(r *run) {
			r.Gone("infra")
			r.workerHangs()
		},
		other: (*run).workerHangs,
	},
	"capd-load-balancer-not-restored": {
		steps: (*run).destroyEndpoint,
		known: func(r *run) { r.loadBalancerIs("True") },
		other: func(r *run) { r.loadBalancerIs("False") },
	},
	"capd-delete-needs-load-balancer": {
		steps: (*run).destroyEndpoint,
		known: func(r *run) { r.controlPlaneHangs("failed to update the load balancer") },
		other: func(r *run) { r.controlPlaneHangs("failed to remove the container") },
	},
}

// staysUnavailable has a cluster never recover, though its infrastructure is provisioned with some endpoint.
func (r *run) staysUnavailable(endpoint string) {
	r.Change("infra", func(o *timeline.Object) {
		o.Provisioned = true
		o.Endpoint = endpoint
	})
	r.Change("c", func(o *timeline.Object) {
		o.Conditions = nil
		o.Endpoint = endpoint
	})
	r.recovers(chaos.Cluster, r.look)
	r.tearDown()
}

// refutes has an expression about the MachineSets turn out false.
func (r *run) refutes(that string) {
	step := chaos.Step{Expect: chaos.Always, Of: chaos.MachineSet, That: that}
	r.expect(step, func() { r.Add(timeline.Event{Value: &timeline.Value{Saw: "2 objects"}}) })
	r.tearDown()
}

func (r *run) deploymentOutlivesCluster() {
	r.step(func() {
		r.act(timeline.Action{Verb: timeline.Deleted, Subject: string(chaos.Manifest), UIDs: []string{"c", "md"}})
		r.Deleting("md")
		r.Gone("worker-vm", "worker", "set", "cp-vm", "cp", "infra", "c")
		r.keep(check.Teardown(r.state(), timelinetest.Bound), nothing)
	})
}

func (r *run) addMachineWithoutParts() {
	parts := timeline.Ref{Group: "infrastructure.cluster.x-k8s.io", Kind: "DevMachine", Name: "parts"}
	r.Put(timeline.Object{Ref: parts})
	r.Put(timeline.Object{Ref: timelinetest.Core("Machine", "new"), Infrastructure: parts})
	r.Gone("parts")
}

func (r *run) loadBalancerIs(ready string) {
	says(r.Builder, "infra", timeline.Condition{Type: "Ready", Status: ready})
	r.recovers(chaos.Endpoint, r.look)
	r.tearDown()
}

func shippedIssues(t *testing.T) policy.Policy {
	data, err := fs.ReadFile(config.Files(), "known-issues.yaml")
	if err != nil {
		t.Fatal(err)
	}
	file, _, err := yamlfile.Load[struct {
		yamlfile.Header `yaml:",inline"`
		policy.Policy   `yaml:",inline"`
	}]("known-issues.yaml", data, "KnownIssues")
	if err != nil {
		t.Fatal(err)
	}
	return file.Policy
}

// The scenario has a name that no issue lists, as a user's would.
func TestAKnownIssueExcusesItsOwnCauseAndNoLookAlike(t *testing.T) {
	shipped := shippedIssues(t)
	judge := func(version string, play ...func(*run)) check.Judgement {
		r := newRun()
		r.Policy = shipped.For("mine/own", map[string]string{"cluster-api": version, "infrastructure-docker": version})
		for _, part := range play {
			part(r)
		}
		return check.Judge(r.End())
	}
	for _, issue := range shipped.KnownIssues {
		t.Run(issue.ID, func(t *testing.T) {
			test, written := lookAlikes[issue.ID]
			if !written {
				t.Fatal("add a row to lookAlikes")
			}
			version := cmp.Or(test.version, "v1.14.2")
			if j := judge(version, test.steps, test.known); j.Verdict != check.Known || j.Reason != issue.ID {
				t.Errorf("the issue itself got %s: %s", j.Verdict, j.Reason)
			}
			if j := judge(version, test.steps, test.other); j.Verdict != check.Fail {
				t.Errorf("another bug got %s: %s", j.Verdict, j.Reason)
			}
			if j := judge("v1.15.0", test.steps, test.known); j.Verdict != check.Fail {
				t.Errorf("the same in a later version got %s: %s", j.Verdict, j.Reason)
			}
		})
	}
}

func TestAStalledRolloutExcusesItsOwnSurplusAndNoOther(t *testing.T) {
	for want, counts := range map[string]map[string]int{
		check.Known: {"Machine": 2, "DevMachine": 2},
		check.Fail:  {"Machine": 2, "DevMachine": 1},
	} {
		r := newRun()
		r.Policy = shippedIssues(t).For("mine/own", map[string]string{"cluster-api": "v1.14.2"})
		r.armAtWrite("create Machine worker")
		r.addMachineWithoutParts()
		r.recovers(chaos.WorkerMachine, r.look)
		r.expect(chaos.Step{Expect: chaos.SameState, Counts: counts}, r.look)
		r.tearDown()
		if j := check.Judge(r.End()); j.Verdict != want {
			t.Errorf("with the counts %v: got %s: %s", counts, j.Verdict, j.Reason)
		}
	}
}

func TestAKnownIssueNeedsTheStepThatBringsItOn(t *testing.T) {
	r := newRun()
	r.Policy = shippedIssues(t).For("mine/own", map[string]string{"infrastructure-docker": "v1.14.2"})
	lookAlikes["capd-infra-cluster-goes-first"].known(r)
	if j := check.Judge(r.End()); j.Verdict != check.Fail {
		t.Errorf("an infrastructure cluster that went first by itself got %s: %s", j.Verdict, j.Reason)
	}
}

// A provider on the v1beta1 contract may have no conditions, and only status.ready.
func TestALossCanGoUnnoticedByAProviderWithNoConditions(t *testing.T) {
	for want, saysReady := range map[string]bool{check.Known: true, check.Fail: false} {
		r := newRun()
		r.Policy = shippedIssues(t).For("mine/own", map[string]string{"infrastructure-docker": "v1.14.2"})
		r.destroyEndpoint()
		r.Change("infra", func(o *timeline.Object) {
			o.Conditions = nil
			o.Provisioned = saysReady
		})
		r.recovers(chaos.Endpoint, r.look)
		r.tearDown()
		if j := check.Judge(r.End()); j.Verdict != want {
			t.Errorf("with status.ready %t: got %s: %s", saysReady, j.Verdict, j.Reason)
		}
	}
}

func TestAViolationHasItsExpressionWithoutTheRunsNames(t *testing.T) {
	r := newRun()
	r.refutes("o.name == 'ns/c'")
	const want = "o.name == '${NAMESPACE}/${CLUSTER_NAME}'"
	if got := check.Judge(r.End()).Violations; len(got) != 1 || got[0].That != want {
		t.Errorf("got %+v, want %s", got, want)
	}
}
