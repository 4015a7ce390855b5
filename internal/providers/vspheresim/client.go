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

// Where the cloud publishes how to reach it: a Secret with a token in its data and an address in an annotation.
const (
	Namespace         = "vsphere-sim-system"
	AccessSecret      = "cloud-access"
	TokenKey          = "token"
	AddressAnnotation = "capsize-e2e.github.io/address"
)

// A Client calls the cloud's own API, which no fault stands in front of.
type Client struct {
	Management client.Reader
	Dial       func(ctx context.Context, network, address string) (net.Conn, error)

	// secret caches the access Secret, which never changes.
	secret atomic.Pointer[corev1.Secret]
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
	if cached := c.secret.Load(); cached != nil {
		return cached, nil
	}
	var access corev1.Secret
	if err := c.Management.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: AccessSecret}, &access); err != nil {
		return nil, fmt.Errorf("finding the simulated vSphere: %w", err)
	}
	c.secret.Store(&access)
	return &access, nil
}

// call posts a rule to one of the cloud's operations, and decodes the reply.
func call[T any](ctx context.Context, c *Client, operation string, rule Rule) (result T, err error) {
	access, err := c.access(ctx)
	if err != nil {
		return result, err
	}
	body, err := json.Marshal(rule)
	if err != nil {
		return result, err
	}
	url := "http://" + access.Annotations[AddressAnnotation] + "/" + operation
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	request.Header.Set("Authorization", "Bearer "+string(access.Data[TokenKey]))
	transport := &http.Transport{DialContext: c.Dial, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return result, fmt.Errorf("calling the simulated vSphere: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		cause, _ := io.ReadAll(response.Body)
		return result, fmt.Errorf("the simulated vSphere says: %s", bytes.TrimSpace(cause))
	}
	err = json.NewDecoder(response.Body).Decode(&result)
	return result, err
}
