package main

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"
	"time"

	"example.com/digitalocean/fake"
	"github.com/digitalocean/godo"
)

func start(t *testing.T, provisionTime time.Duration) account {
	server := httptest.NewServer(fake.New(provisionTime))
	t.Cleanup(server.Close)
	a, err := newAccount(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func must[T any](value T, _ *godo.Response, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expectInventory(t *testing.T, a account, want ...resource) {
	t.Helper()
	got, err := a.list(t.Context())
	if err != nil || got == nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func expectStatus(t *testing.T, response *godo.Response, want int) {
	t.Helper()
	if response == nil || response.StatusCode != want {
		t.Errorf("got %v, want the status %d", response, want)
	}
}

func dropletRequest() *godo.DropletCreateRequest {
	return &godo.DropletCreateRequest{Name: "c-md-1", Tags: []string{"name:c-md-1", tagPrefix + "c:node"}}
}

func loadBalancerRequest() *godo.LoadBalancerRequest {
	rules := []godo.ForwardingRule{{EntryPort: 6443, TargetPort: 6443}}
	return &godo.LoadBalancerRequest{Name: "c-api", Tag: tagPrefix + "c:uid:apiserver", ForwardingRules: rules}
}

func TestADropletIsListedUntilItIsDeleted(t *testing.T) {
	ctx := t.Context()
	a := start(t, 0)
	request := dropletRequest()
	request.Image.ID = must(a.Images.GetBySlug(ctx, "ubuntu")).ID
	request.SSHKeys = []godo.DropletCreateSSHKey{{ID: must(a.Keys.GetByFingerprint(ctx, "aa:bb")).ID}}
	created := must(a.Droplets.Create(ctx, request))

	droplet := must(a.Droplets.Get(ctx, created.ID))
	if ip, err := droplet.PrivateIPv4(); droplet.Status != "active" || ip == "" || err != nil {
		t.Errorf("got %v, %v", droplet, err)
	}
	id := strconv.Itoa(created.ID)
	expectInventory(t, a, resource{
		Kind: "Droplet", ID: id, Name: "c-md-1", Cluster: "c", Machine: "c-md-1", ProviderID: "digitalocean://" + id,
	})

	if err := a.deleteDroplet(ctx, "c-md-1"); err != nil {
		t.Fatal(err)
	}
	expectInventory(t, a)
	_, response, _ := a.Droplets.Get(ctx, created.ID)
	expectStatus(t, response, http.StatusNotFound)
}

func TestANewLoadBalancerHasANewAddress(t *testing.T) {
	ctx := t.Context()
	a := start(t, 0)
	first := must(a.LoadBalancers.Create(ctx, loadBalancerRequest()))
	if err := a.deleteLoadBalancer(ctx, "c"); err != nil {
		t.Fatal(err)
	}
	_, response, _ := a.LoadBalancers.Get(ctx, first.ID)
	expectStatus(t, response, http.StatusNotFound)

	second := must(a.LoadBalancers.Create(ctx, loadBalancerRequest()))
	if second.IP == first.IP {
		t.Errorf("both have the address %s", first.IP)
	}
	endpoint := second.IP + ":6443"
	want := resource{Kind: "LoadBalancer", ID: second.ID, Name: "c-api", Cluster: "c", Endpoint: endpoint}
	expectInventory(t, a, want)
}

func TestWhatIsStillBeingMadeDoesNotRun(t *testing.T) {
	a := start(t, time.Hour)
	droplet := must(a.Droplets.Create(t.Context(), dropletRequest()))
	balancer := must(a.LoadBalancers.Create(t.Context(), loadBalancerRequest()))
	if droplet.Status != "new" || balancer.Status != "new" {
		t.Errorf("got the statuses %q and %q", droplet.Status, balancer.Status)
	}
	resources, err := a.list(t.Context())
	if err != nil || len(resources) != 2 || !resources[0].Off || resources[1].Endpoint != "" {
		t.Errorf("got %+v, %v", resources, err)
	}
}

func TestAVolumeCannotGoBeforeItsDroplet(t *testing.T) {
	ctx := t.Context()
	a := start(t, 0)
	must(a.Storage.CreateVolume(ctx, &godo.VolumeCreateRequest{Name: "other"}))
	volume := must(a.Storage.CreateVolume(ctx, &godo.VolumeCreateRequest{Name: "c-md-1-etcd"}))
	found := must(a.Storage.ListVolumes(ctx, &godo.ListVolumeParams{Name: "c-md-1-etcd", Region: "fra1"}))
	if len(found) != 1 || found[0].ID != volume.ID {
		t.Fatalf("got %v", found)
	}
	request := dropletRequest()
	request.Volumes = []godo.DropletCreateVolume{{ID: volume.ID}}
	must(a.Droplets.Create(ctx, request))

	response, _ := a.Storage.DeleteVolume(ctx, volume.ID)
	expectStatus(t, response, http.StatusConflict)
	if err := a.deleteDroplet(ctx, request.Name); err != nil {
		t.Fatal(err)
	}
	response, _ = a.Storage.DeleteVolume(ctx, volume.ID)
	expectStatus(t, response, http.StatusNoContent)
}

func TestARecordIsFoundByItsFullName(t *testing.T) {
	ctx := t.Context()
	a := start(t, 0)
	request := &godo.DomainRecordEditRequest{Type: "A", Name: "c", Data: "127.80.0.1"}
	record := must(a.Domains.CreateRecord(ctx, "example.com", request))
	request.Data = "127.80.0.2"
	must(a.Domains.EditRecord(ctx, "example.com", record.ID, request))
	found := must(a.Domains.RecordsByTypeAndName(ctx, "example.com", "A", "c.example.com", nil))
	if len(found) != 1 || found[0].Data != "127.80.0.2" {
		t.Errorf("got %v", found)
	}
	expectInventory(t, a, resource{Kind: "DNSRecord", ID: strconv.Itoa(record.ID), Name: "c.example.com"})

	if _, err := a.Domains.DeleteRecord(ctx, "example.com", record.ID); err != nil {
		t.Fatal(err)
	}
	expectInventory(t, a)
}

func TestACallThatTheFakeLacksIsNotTakenForAMissingResource(t *testing.T) {
	_, response, _ := start(t, 0).VPCs.Get(t.Context(), "default")
	expectStatus(t, response, http.StatusNotImplemented)
}

func TestWithNoURLNothingIsCalled(t *testing.T) {
	if _, err := newAccount(""); err == nil {
		t.Error("got a client for the real cloud")
	}
}
