package guest

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capsize-e2e/capsize/chaos"
)

func TestEachNodeHasItsProviderIDAndItsOwnVersion(t *testing.T) {
	f := newFixture(t, nil)
	pooled := chaos.Resource{Kind: "VM", ID: "4", Name: "pooled", Cluster: "c", ProviderID: "test://4"}
	off := vm("5", "cp-3")
	off.Off = true
	f.machines["cp-3"] = MachineConfig{}
	f.follow(balancer("lb"), vm("1", "cp"), vm("2", "cp-2"), vm("3", "worker"), pooled, off)

	want := map[string]string{
		"cp":     "test://1 v1.34.0 false",
		"cp-2":   "test://2 v1.35.0 false",
		"worker": "test://3 v1.33.0 true",
		"pooled": "test://4  true",
	}
	got := map[string]string{}
	for _, node := range must(f.admin().CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})).Items {
		version := node.Status.NodeInfo.KubeletVersion
		got[node.Name] = fmt.Sprint(node.Spec.ProviderID, " ", version, " ", isWorker(&node))
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnEndpointAnswersOnlyWhileItAndABackendExist(t *testing.T) {
	f := newFixture(t, nil)
	lb, worker := balancer("lb"), vm("3", "worker")
	for i, step := range []struct {
		inventory []chaos.Resource
		answers   bool
	}{
		{[]chaos.Resource{lb, worker}, false},
		{[]chaos.Resource{lb, vm("1", "cp"), worker}, true},
		{[]chaos.Resource{lb, vm("2", "cp-2"), worker}, true},
		{[]chaos.Resource{lb, worker}, false},
		{[]chaos.Resource{lb, {Kind: "API", ID: "1", Cluster: "c", ManagedControlPlane: true}}, true},
		{[]chaos.Resource{vm("1", "cp"), worker}, false},
	} {
		f.follow(step.inventory...)
		if got := f.answers(); got != step.answers {
			t.Errorf("after listing %d it answers: %v", i, got)
		}
	}
}

func TestALoadBalancerThatIsReplacedBetweenListingsHasAnOutage(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	f.follow(balancer("old"), vm("1", "cp"))
	f.follow(balancer("new"), vm("1", "cp"))
	if f.answers() {
		t.Error("it had none")
	}
	f.eventually("it answers again", func() bool {
		f.follow(balancer("new"), vm("1", "cp"))
		return f.answers()
	})
}

func TestAVirtualIPOutlivesOneOfItsMachines(t *testing.T) {
	f := newFixture(t, nil)
	first, second := vm("1", "cp"), vm("2", "cp-2")
	first.Endpoint = testEndpoint
	second.Endpoint = testEndpoint
	f.follow(first)
	f.follow(first, second)
	f.follow(second)
	if !f.answers() {
		t.Error("it does not answer")
	}
}

func TestADestroyedVMIsADeadNode(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	f.follow(balancer("lb"), vm("1", "cp"), vm("2", "worker"))
	f.follow(balancer("lb"), vm("1", "cp"))
	f.eventually("the Node is lost", func() bool { return !nodeReady(f.node("worker")) })
	if !nodeReady(f.node("cp")) {
		t.Error("the other Node is lost too")
	}
}

func TestOfTwoVMsWithOneNameTheMachinesOwnHasTheNode(t *testing.T) {
	f := newFixture(t, nil)
	lb, cp, forgotten := balancer("lb"), vm("1", "cp"), vm("forgotten", "worker")
	f.follow(lb, cp, forgotten)
	f.follow(lb, cp, forgotten, vm("known", "worker"), vm("third", "worker"))
	if got := f.node("worker").Spec.ProviderID; got != "test://known" {
		t.Errorf("got %s", got)
	}
}

func TestAnInventoryThatCannotBeSimulatedIsRefused(t *testing.T) {
	for want, inventory := range map[string][]chaos.Resource{
		"has no providerID":          {{Kind: "VM", ID: "1", Cluster: "c", Machine: "cp"}},
		"names no cluster":           {{Kind: "VM", ID: "1", ProviderID: "test://1"}},
		`"127.0.0.9" is not an IP`:   {{Kind: "LB", ID: "1", Cluster: "c", Endpoint: "127.0.0.9"}},
		`"lb.test:443" is not an IP`: {{Kind: "LB", ID: "1", Cluster: "c", Endpoint: "lb.test:443"}},
		`"0.0.0.0:443" is not an IP`: {{Kind: "LB", ID: "1", Cluster: "c", Endpoint: "0.0.0.0:443"}},
		`the cluster "c" has too`:    {balancer("1"), {Kind: "LB", ID: "2", Cluster: "d", Endpoint: testEndpoint}},
	} {
		err := newFixture(t, nil).guests.Follow(t.Context(), inventory)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTroublesNameWhatAClusterLacks(t *testing.T) {
	elsewhere := chaos.Resource{Kind: "LB", ID: "1", Cluster: "c", Endpoint: "127.200.0.9:443"}
	off := chaos.Resource{Kind: "VM", ID: "1", Cluster: "c", ProviderID: "test://1", Off: true}
	mislabelled := chaos.Resource{Kind: "VM", ID: "1", Cluster: "ns/c", ProviderID: "test://1"}
	for want, inventory := range map[string][]chaos.Resource{
		"[the inventory lists nothing that is on, has a providerID": {balancer("lb")},
		"[the inventory lists nothing that is on, has an endpoint":  {vm("1", "cp")},
		"[VM 1 cannot boot: there is no such Machine]":              {balancer("lb"), vm("1", "misnamed")},
		"and the inventory has 127.200.0.9:443]":                    {elsewhere, vm("1", "cp")},
		`"test://known", and the inventory has "test://2"]`:         {balancer("lb"), vm("1", "cp"), vm("2", "worker")},
		"VM 1 is off]":                    {balancer("lb"), off},
		`VM 1 has "ns/c" as its cluster]`: {balancer("lb"), mislabelled},
		"[]":                              {balancer("lb"), vm("1", "cp"), vm("known", "worker")},
	} {
		f := newFixture(t, nil)
		f.follow(inventory...)
		if got := fmt.Sprint(f.guests.Troubles("c")); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
