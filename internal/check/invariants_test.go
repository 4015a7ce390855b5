package check_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

var (
	vm          = chaos.Resource{Kind: "VM", ID: "vm-1", Cluster: "c", Machine: "worker"}
	disk        = chaos.Resource{Kind: "Disk", ID: "disk-1", Cluster: "c", UserData: true}
	bystanderVM = chaos.Resource{Kind: "VM", ID: "vm-9", Cluster: timelinetest.Bystander}
	sharedMap   = timeline.Leftover{
		Kind:      "ConfigMap",
		Namespace: "system",
		Name:      "shared",
		UID:       "shared",
		Keys:      []string{"a.key"},
	}
)

func clean(s *timelinetest.Builder) { s.Delete(s.AllGone) }

func hangWithoutInfra(s *timelinetest.Builder) {
	s.Delete(func() {
		s.Gone("infra")
		s.Deleting("set", "worker", "worker-vm")
	})
}

func says(s *timelinetest.Builder, name string, c timeline.Condition) {
	s.Change(name, func(o *timeline.Object) { o.Conditions = []timeline.Condition{c} })
}

func visible(name string, of chaos.Role, conditions ...timeline.Condition) func(*timelinetest.Builder) {
	return func(s *timelinetest.Builder) {
		s.Expect(timeline.Window{Invariant: chaos.Visible, Of: of}, true, func() {
			for _, c := range conditions {
				says(s, name, c)
			}
		})
		clean(s)
	}
}

func endpointBackAfter(d time.Duration) func(*timelinetest.Builder) {
	return func(s *timelinetest.Builder) {
		s.Expect(timeline.Window{Invariant: chaos.Recovers, Of: chaos.Endpoint}, false, func() {
			s.Probe("connection refused")
			s.Now += d
			s.Probe("")
		})
		clean(s)
	}
}

func endpointDownDuringTeardown(s *timelinetest.Builder, prepare func()) {
	s.Delete(func() {
		prepare()
		s.Probe("connection refused")
		s.Now += 5 * time.Second
		s.Probe("connection refused")
		s.AllGone()
	})
}

func replaced(during func(*timelinetest.Builder)) func(*timelinetest.Builder) {
	return func(s *timelinetest.Builder) {
		s.Expect(timeline.Window{Invariant: chaos.Recovers, Of: chaos.WorkerMachine}, true, func() { during(s) })
		s.Delete(func() {
			s.Gone("new")
			s.AllGone()
		})
	}
}

func untouched(during func(*timelinetest.Builder)) func(*timelinetest.Builder) {
	return func(s *timelinetest.Builder) {
		s.Expect(timeline.Window{Invariant: chaos.NoCollateral, UIDs: []string{"c"}}, true, func() {
			s.Deleting("c")
			during(s)
		})
		clean(s)
	}
}

// Each check is seen green, and red for its own reason and no other.
func TestInvariants(t *testing.T) {
	waiting := timeline.Condition{Type: "Deleting", Status: "True", Message: "Waiting for DevCluster to be deleted"}
	for name, test := range map[string]struct {
		play func(*timelinetest.Builder)
		want []string
	}{
		"clean": {clean, nil},
		"same state": {func(s *timelinetest.Builder) {
			s.Expect(
				timeline.Window{
					Invariant: chaos.SameState,
					Counts:    map[string]int{"Machine": 2, "finalized/Machine": 2},
				},
				false,
				func() {},
			)
			clean(s)
		}, nil},
		"another state": {func(s *timelinetest.Builder) {
			s.Expect(timeline.Window{Invariant: chaos.SameState, Counts: map[string]int{"Machine": 1}}, true, func() {})
			clean(s)
		}, []string{"same-state Cluster StateDiffers"}},
		"gone late": {func(s *timelinetest.Builder) {
			s.Delete(func() {
				s.Now += timelinetest.Bound + time.Second
				s.AllGone()
			})
		}, []string{"terminates Cluster FinalizerHeld"}},
		"infra gone first, then a hang": {
			hangWithoutInfra,
			[]string{"terminates DevMachine InfraClusterGone", "order DevCluster InfraClusterWentFirst"},
		},
		"infra gone first, no hang": {func(s *timelinetest.Builder) {
			s.Delete(func() { s.Gone("infra", "worker-vm", "worker", "cp-vm", "cp", "c") })
		}, []string{"order DevCluster InfraClusterWentFirst"}},
		"unknown kind": {func(s *timelinetest.Builder) {
			s.Change("c", func(o *timeline.Object) { o.Infrastructure.Kind = "Bogus" })
			s.Delete(func() {})
		}, []string{"terminates Cluster UnknownKind"}},
		"orphan": {func(s *timelinetest.Builder) {
			s.Gone("set")
			s.Delete(func() { s.Deleting("worker") })
		}, []string{"terminates Machine OwnerGone"}},
		"hook": {func(s *timelinetest.Builder) {
			s.Change("cp", func(o *timeline.Object) { o.Hooks = []string{"pre-drain"} })
			s.Delete(func() { s.Deleting("cp") })
		}, []string{"terminates Machine Hook"}},

		"object left": {func(s *timelinetest.Builder) {
			clean(s)
			s.Scan(timeline.Leftover{Kind: "Secret", Name: "kubeconfig", UID: "s"})
		}, []string{"no-leak Secret ObjectLeft"}},
		"infra cluster left": {func(s *timelinetest.Builder) {
			clean(s)
			s.Scan(timeline.Leftover{Kind: "DevCluster", Name: "infra", UID: "infra"})
		}, []string{"no-leak DevCluster ObjectLeft"}},
		"the user's class stays": {func(s *timelinetest.Builder) {
			s.Add(timeline.Event{Action: &timeline.Action{Verb: timeline.Created, UIDs: []string{"class"}}})
			clean(s)
			s.Scan(timeline.Leftover{Kind: "ClusterClass", UID: "class"}, timeline.Leftover{
				Kind:   "Template",
				UID:    "t",
				Owners: []string{"class"},
			})
		}, nil},
		"leftovers that own each other": {func(s *timelinetest.Builder) {
			clean(s)
			s.Scan(timeline.Leftover{Kind: "A", UID: "a", Owners: []string{"b"}}, timeline.Leftover{
				Kind:   "B",
				UID:    "b",
				Owners: []string{"a"},
			})
		}, []string{"no-leak A ObjectLeft", "no-leak B ObjectLeft"}},
		"key left": {func(s *timelinetest.Builder) {
			clean(s)
			s.Scan(sharedMap)
		}, []string{"no-leak ConfigMap EntryLeft"}},
		"key allowed": {func(s *timelinetest.Builder) {
			s.Policy.AllowedLeftovers = []policy.Allowance{{Kind: "ConfigMap", Key: "a.*", Reason: "audit"}}
			clean(s)
			s.Scan(sharedMap)
		}, nil},
		"another key allowed": {func(s *timelinetest.Builder) {
			s.Policy.AllowedLeftovers = []policy.Allowance{{Kind: "ConfigMap", Key: "b.*", Reason: "audit"}}
			clean(s)
			s.Scan(sharedMap)
		}, []string{"no-leak ConfigMap EntryLeft"}},
		"VM left": {func(s *timelinetest.Builder) {
			s.List(vm)
			clean(s)
			s.Scan()
		}, []string{"no-leak VM ResourceLeft"}},
		"VM lands late": {func(s *timelinetest.Builder) {
			clean(s)
			s.Scan()
			s.List(vm)
		}, []string{"no-leak VM ResourceLeft"}},
		"user data stays": {func(s *timelinetest.Builder) {
			s.List(vm, disk, bystanderVM)
			clean(s)
			s.List(disk, bystanderVM)
			s.Scan()
		}, nil},

		"endpoint removed early": {
			func(s *timelinetest.Builder) { endpointDownDuringTeardown(s, func() {}) },
			[]string{"order DevCluster EndpointWentFirst"},
		},
		"endpoint goes with its machine": {func(s *timelinetest.Builder) {
			endpointDownDuringTeardown(s, func() { s.Deleting("cp-vm") })
		}, nil},
		"endpoint removed by a cascade": {func(s *timelinetest.Builder) {
			endpointDownDuringTeardown(s, func() {
				s.Add(timeline.Event{Action: &timeline.Action{Verb: timeline.Deleted, Cascade: true}})
			})
		}, nil},

		"endpoint back":      {endpointBackAfter(timelinetest.Bound / 2), nil},
		"endpoint back late": {endpointBackAfter(2 * timelinetest.Bound), []string{"recovers Cluster NotRecovered"}},
		"machine replaced": {replaced(func(s *timelinetest.Builder) {
			s.Gone("worker")
			s.Machine("new", false)
		}), nil},
		"old VM still there": {replaced(func(s *timelinetest.Builder) {
			s.List(vm)
			s.Gone("worker")
			s.Machine("new", false)
		}), []string{"recovers Machine NotRecovered"}},
		"the cause is not mentioned": {func(s *timelinetest.Builder) {
			s.Expect(timeline.Window{
				Invariant: chaos.Visible,
				Of:        chaos.WorkerMachine,
				Mentions:  "budget",
			}, true, func() {
				says(s, "worker", timeline.Condition{Type: "Deleting", Status: "True", Message: "Machine is draining"})
			})
			clean(s)
		}, []string{"visible Machine NoCondition"}},
		"same machine ready": {replaced(func(*timelinetest.Builder) {}), []string{"recovers Machine NotRecovered"}},
		"not blocked": {func(s *timelinetest.Builder) {
			s.Policy.Endpoint = policy.Block
			s.Act(timeline.Injected, "destroy-endpoint")
			s.Act(timeline.Proved, "destroy-endpoint")
			clean(s)
		}, []string{"recovers Cluster NotRefused"}},
		"new address": {func(s *timelinetest.Builder) {
			s.Change("infra", func(o *timeline.Object) { o.Endpoint = "127.0.0.2:6443" })
			clean(s)
		}, []string{"same-endpoint DevCluster AddressChanged"}},

		"a condition names it": {visible("c", chaos.InfraCluster, waiting), nil},
		"check the logs": {visible("c", chaos.InfraCluster, timeline.Condition{
			Type:    "Deleting",
			Status:  "True",
			Message: "DevCluster: please check controller logs",
		}),
			[]string{"visible DevCluster NoCondition"}},
		"a healthy condition names it": {visible("c", chaos.InfraCluster, timeline.Condition{
			Type:    "InfrastructureReady",
			Status:  "True",
			Message: "DevCluster is fine",
		}),
			[]string{"visible DevCluster NoCondition"}},
		"a condition came and went": {
			visible("c", chaos.InfraCluster, waiting, timeline.Condition{Type: "Deleting", Status: "True"}),
			[]string{"visible DevCluster NoCondition"},
		},
		"lost endpoint reported": {
			visible("infra", chaos.Endpoint, timeline.Condition{Type: "LoadBalancerReady", Status: "False"}),
			nil,
		},
		"lost endpoint denied": {
			visible("infra", chaos.Endpoint, timeline.Condition{Type: "LoadBalancerReady", Status: "True"}),
			[]string{"visible Cluster NoCondition"},
		},

		"two VMs": {func(s *timelinetest.Builder) {
			s.List(vm, chaos.Resource{Kind: "VM", ID: "vm-2", Cluster: "c", Machine: "worker"})
			clean(s)
		}, []string{"at-most-one Machine Duplicate"}},

		"bystander deleted": {func(s *timelinetest.Builder) {
			s.Deleting(timelinetest.Bystander)
			clean(s)
		}, []string{"no-collateral Cluster BystanderDeleted"}},
		"bystander changed": {func(s *timelinetest.Builder) {
			s.Change(timelinetest.Bystander, func(o *timeline.Object) { o.Generation++ })
			clean(s)
		}, []string{"no-collateral Cluster BystanderChanged"}},
		"bystander's VM destroyed": {func(s *timelinetest.Builder) {
			s.List(vm, bystanderVM)
			clean(s)
			s.List()
		}, []string{"no-collateral VM BystanderDeleted"}},
		"bystander down": {func(s *timelinetest.Builder) {
			clean(s)
			s.Add(timeline.Event{Probe: &timeline.Probe{Cluster: timelinetest.Bystander, Error: "refused"}})
		}, []string{"no-collateral Cluster BystanderDown"}},
		"user data destroyed": {func(s *timelinetest.Builder) {
			s.List(vm, disk)
			clean(s)
			s.List()
		}, []string{"no-collateral Disk UserDataDestroyed"}},
		"untouched while paused": {untouched(func(*timelinetest.Builder) {}), nil},
		"deleted while paused": {
			untouched(func(s *timelinetest.Builder) { s.Deleting("worker") }),
			[]string{"no-collateral Machine DestroyedMeanwhile"},
		},
		"destroyed while paused": {untouched(func(s *timelinetest.Builder) {
			s.List(vm)
			s.List()
		}), []string{"no-collateral VM DestroyedMeanwhile"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := timelinetest.Ready()
			test.play(s)
			j := check.Judge(s.End())
			var got []string
			for _, v := range j.Violations {
				got = append(got, fmt.Sprintf("%s %s %s", v.Invariant, v.Kind, v.Reason))
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("violations: got %q, want %q", got, test.want)
			}
			want := check.Fail
			if test.want == nil {
				want = check.Pass
			}
			if j.Verdict != want {
				t.Errorf("verdict: got %s (%s), want %s", j.Verdict, j.Reason, want)
			}
		})
	}
}

func TestOutageIsMeasured(t *testing.T) {
	s := timelinetest.Ready()
	endpointBackAfter(7 * time.Second)(s)
	j := check.Judge(s.End())
	if len(j.Outages) != 1 {
		t.Fatalf("got %+v", j.Outages)
	}
	if o := j.Outages[0]; o.Length.Round(time.Second) != 7*time.Second || !o.Recovered || o.AddressChanged {
		t.Errorf("got %+v", o)
	}
	if m := j.Measurements[0]; m.Took.Round(time.Second) != 7*time.Second || m.Bound != timelinetest.Bound {
		t.Errorf("got %+v", m)
	}
}
