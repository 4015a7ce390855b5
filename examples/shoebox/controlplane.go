package main

import (
	"context"
	"crypto/sha256"
	"net/netip"

	"example.com/shoebox/cloud"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cluster-api/util/kubeconfig"
	"sigs.k8s.io/cluster-api/util/secret"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// createControlPlane has the cloud run a control plane, which so has no machines.
func (p *provider) createControlPlane(ctx context.Context, o, cluster *unstructured.Unstructured) (bool, error) {
	if !isTrue(cluster, "status", "infrastructureReady") {
		return false, nil
	}
	name := clusterName(o)
	address := addressOf(name)
	balancer := cloud.Resource{Kind: cloud.LoadBalancer, ID: name, Cluster: name, Endpoint: address.String()}
	if err := p.publishSecrets(ctx, o, address); err != nil {
		return false, err
	}
	if isReady(o) {
		return p.cloud.Ensure(ctx, balancer) // One that has been lost is made again.
	}

	server := cloud.Resource{Kind: cloud.ControlPlane, ID: name, Cluster: name, ManagedControlPlane: true}
	serverWorks, err := p.cloud.Ensure(ctx, server)
	if err != nil {
		return false, err
	}
	balancerWorks, err := p.cloud.Ensure(ctx, balancer)
	if err != nil || !serverWorks || !balancerWorks {
		return false, err
	}
	endpoint := map[string]any{"host": address.Addr().String(), "port": int64(address.Port())}
	o.Object["spec"] = map[string]any{"controlPlaneEndpoint": endpoint}
	o.Object["status"] = map[string]any{"initialized": true, "externalManagedControlPlane": true}
	return true, nil
}

func (p *provider) removeControlPlane(ctx context.Context, o *unstructured.Unstructured) (gone bool, err error) {
	if err := p.cloud.Remove(ctx, cloud.LoadBalancer, clusterName(o)); err != nil {
		return false, err
	}
	return true, p.cloud.Remove(ctx, cloud.ControlPlane, clusterName(o))
}

// addressOf derives an address from a cluster's name, so that a lost load balancer gets the same one again.
func addressOf(cluster string) netip.AddrPort {
	hash := sha256.Sum256([]byte(cluster))
	ip := netip.AddrFrom4([4]byte{127, 128 + hash[0]%127, hash[1], hash[2]})
	return netip.AddrPortFrom(ip, 20000+uint16(hash[3]))
}

// publishSecrets creates the cluster's certificate authority, and the kubeconfig with which Cluster API reaches it.
func (p *provider) publishSecrets(ctx context.Context, o *unstructured.Unstructured, address netip.AddrPort) error {
	cluster := client.ObjectKey{Namespace: o.GetNamespace(), Name: clusterName(o)}
	owner := *metav1.NewControllerRef(o, o.GroupVersionKind())
	_, err := secret.GetFromNamespacedName(ctx, p, cluster, secret.Kubeconfig)
	if !apierrors.IsNotFound(err) {
		return err
	}
	// A lost kubeconfig is made again. A lost authority is not, since the running cluster would not trust a new one.
	if !isReady(o) {
		authority := secret.Certificates{{Purpose: secret.ClusterCA}}
		if err := authority.LookupOrGenerate(ctx, p, cluster, owner); err != nil {
			return err
		}
	}
	return kubeconfig.CreateSecretWithOwner(ctx, p, cluster, address.String(), owner)
}
