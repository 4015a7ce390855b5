package vspheresim

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
)

// Where the cloud publishes how to reach it: a Secret with the key "token".
const (
	Namespace         = "vsphere-sim-system"
	AccessSecret      = "cloud-access"
	AddressAnnotation = "capsize-e2e.github.io/address"
)

// A Rule is a fault in the cloud. Each touches only one cluster, so that others can run beside it.
type Rule struct {
	// ID tells apart the rules of stacked faults, which can be the same in all else.
	ID      string `json:",omitempty"`
	Action  Action
	Cluster string
	// Machine is for HangKubelet and DestroyVM.
	Machine string `json:",omitempty"`
	// Method limits a rule in front of vCenter to one method, and Nth to one of the matching calls, from 1.
	Method string `json:",omitempty"`
	Nth    int    `json:",omitempty"`
}

// An Action is what a rule does.
type Action string

// The actions. The first five happen in front of vCenter.
const (
	FailCall       Action = "fail"
	DropConnection Action = "drop"
	LoseReply      Action = "lose-reply"
	HoldCall       Action = "hold"
	ExpireSessions Action = "expire-sessions"
	HangKubelet    Action = "hang-kubelet"
	BreakCSI       Action = "break-csi"
	DestroyVM      Action = "destroy-vm"
	// DeleteDisks clears a cluster's user data away, once it has been judged.
	DeleteDisks Action = "delete-disks"
)

// A Client calls the cloud's own API, which no fault stands in front of.
type Client struct {
	Management client.Reader
	Dial       func(ctx context.Context, network, address string) (net.Conn, error)

	// known is the Secret, which never changes.
	known atomic.Pointer[corev1.Secret]
}

// Inventory lists the VMs, disks and load balancers.
func (c *Client) Inventory(ctx context.Context) ([]chaos.Resource, error) {
	return call[[]chaos.Resource](ctx, c, "inventory", Rule{})
}

// Calls returns the methods of the tasks that a cluster has started in vCenter, in order.
func (c *Client) Calls(ctx context.Context, cluster string) ([]string, error) {
	return call[[]string](ctx, c, "calls", Rule{Cluster: cluster})
}

// Apply puts a rule in force.
func (c *Client) Apply(ctx context.Context, rule Rule) error {
	_, err := call[int](ctx, c, "apply", rule)
	return err
}

// Hits returns how often a rule has had an effect.
func (c *Client) Hits(ctx context.Context, rule Rule) (int, error) {
	return call[int](ctx, c, "hits", rule)
}

// Lift ends a rule, and returns once the calls that it held have been carried out.
// Given no ID, it ends the oldest rule that is the same in all else.
func (c *Client) Lift(ctx context.Context, rule Rule) error {
	_, err := call[int](ctx, c, "lift", rule)
	return err
}

func (c *Client) access(ctx context.Context) (*corev1.Secret, error) {
	if known := c.known.Load(); known != nil {
		return known, nil
	}
	var access corev1.Secret
	if err := c.Management.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: AccessSecret}, &access); err != nil {
		return nil, fmt.Errorf("finding the simulated vSphere: %w", err)
	}
	c.known.Store(&access)
	return &access, nil
}

func call[T any](ctx context.Context, c *Client, verb string, rule Rule) (result T, err error) {
	access, err := c.access(ctx)
	if err != nil {
		return result, err
	}
	body, err := json.Marshal(rule)
	if err != nil {
		return result, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+access.Annotations[AddressAnnotation]+"/"+verb, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	request.Header.Set("Authorization", "Bearer "+string(access.Data["token"]))
	response, err := (&http.Transport{DialContext: c.Dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return result, fmt.Errorf("calling the simulated vSphere: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		cause, _ := io.ReadAll(response.Body)
		return result, fmt.Errorf("the simulated vSphere says: %s", bytes.TrimSpace(cause))
	}
	return result, json.NewDecoder(response.Body).Decode(&result)
}
