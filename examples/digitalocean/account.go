package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/digitalocean/godo"
)

// tagPrefix starts the tags that the provider puts on what it makes. The cluster's name follows it.
const tagPrefix = "sigs-k8s-io:capdo:"

// A resource is an entry of the inventory, as Capsize reads it.
type resource struct {
	Kind       string `json:"kind"`
	ID         string `json:"id"`
	Name       string `json:"name"`
	Cluster    string `json:"cluster,omitempty"`
	Machine    string `json:"machine,omitempty"`
	ProviderID string `json:"providerID,omitempty"`
	Endpoint   string `json:"endpoint,omitempty"`
	Off        bool   `json:"off,omitempty"`
}

// An account reads and changes the fake through DigitalOcean's own client. The fake's lists have one page.
type account struct{ *godo.Client }

func newAccount(url string) (account, error) {
	// The client would else call the real cloud.
	if url == "" {
		return account{}, errors.New("DIGITALOCEAN_API_URL is not set")
	}
	token := godo.SetRequestHeaders(map[string]string{"Authorization": "Bearer any"})
	client, err := godo.New(http.DefaultClient, godo.SetBaseURL(url), token)
	return account{client}, err
}

func (a account) list(ctx context.Context) ([]resource, error) {
	all := []resource{} // An empty cloud is [] in JSON, not null.
	listers := []func(context.Context) ([]resource, error){a.droplets, a.loadBalancers, a.volumes, a.records}
	for _, list := range listers {
		resources, err := list(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, resources...)
	}
	return all, nil
}

// droplets relies on a droplet having the name of its Machine.
func (a account) droplets(ctx context.Context) ([]resource, error) {
	droplets, _, err := a.Droplets.List(ctx, nil)
	var resources []resource
	for _, d := range droplets {
		id := strconv.Itoa(d.ID)
		resources = append(resources, resource{
			Kind:       "Droplet",
			ID:         id,
			Name:       d.Name,
			Cluster:    clusterOf(d.Tags...),
			Machine:    d.Name,
			ProviderID: "digitalocean://" + id,
			Off:        d.Status != "active",
		})
	}
	return resources, err
}

func (a account) loadBalancers(ctx context.Context) ([]resource, error) {
	balancers, _, err := a.LoadBalancers.List(ctx, nil)
	var resources []resource
	for _, b := range balancers {
		r := resource{Kind: "LoadBalancer", ID: b.ID, Name: b.Name, Cluster: clusterOf(b.Tag)}
		if b.IP != "" {
			r.Endpoint = net.JoinHostPort(b.IP, strconv.Itoa(b.ForwardingRules[0].EntryPort))
		}
		resources = append(resources, r)
	}
	return resources, err
}

func (a account) volumes(ctx context.Context) ([]resource, error) {
	volumes, _, err := a.Storage.ListVolumes(ctx, nil)
	var resources []resource
	for _, v := range volumes {
		resources = append(resources, resource{Kind: "Volume", ID: v.ID, Name: v.Name})
	}
	return resources, err
}

func (a account) records(ctx context.Context) ([]resource, error) {
	domains, _, err := a.Domains.List(ctx, nil)
	if err != nil {
		return nil, err
	}
	var resources []resource
	for _, domain := range domains {
		records, _, err := a.Domains.Records(ctx, domain.Name, nil)
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			name := r.Name + "." + domain.Name
			resources = append(resources, resource{Kind: "DNSRecord", ID: strconv.Itoa(r.ID), Name: name})
		}
	}
	return resources, nil
}

func clusterOf(tags ...string) string {
	for _, tag := range tags {
		if rest, found := strings.CutPrefix(tag, tagPrefix); found {
			cluster, _, _ := strings.Cut(rest, ":")
			return cluster
		}
	}
	return ""
}

func (a account) deleteDroplet(ctx context.Context, name string) error {
	droplets, _, err := a.Droplets.List(ctx, nil)
	if err != nil {
		return err
	}
	for _, d := range droplets {
		if d.Name == name {
			_, err := a.Droplets.Delete(ctx, d.ID)
			return err
		}
	}
	return fmt.Errorf("there is no droplet %q", name)
}

func (a account) deleteLoadBalancer(ctx context.Context, cluster string) error {
	balancers, _, err := a.LoadBalancers.List(ctx, nil)
	if err != nil {
		return err
	}
	for _, b := range balancers {
		if clusterOf(b.Tag) == cluster {
			_, err := a.LoadBalancers.Delete(ctx, b.ID)
			return err
		}
	}
	return fmt.Errorf("the cluster %q has no load balancer", cluster)
}
