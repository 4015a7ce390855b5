package runner

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

var (
	errNoEndpoint  = errors.New("the cluster has no endpoint")
	errClusterGone = errors.New("the cluster is gone")
)

// endpoints holds what it takes to reach the workload clusters, by their names.
type endpoints struct {
	// kubeconfigs are kept because a Secret may go before its cluster does.
	kubeconfigs syncMap[*rest.Config]
	tlsConfigs  syncMap[*tls.Config]
	// addresses are kept for the moment in a move when the record has no Cluster.
	addresses syncMap[string]
	// probeFast is set once there may be an outage to measure.
	probeFast atomic.Bool
}

// forget is for a cluster whose successor will have other credentials.
func (e *endpoints) forget(cluster string) {
	e.kubeconfigs.remove(cluster)
	e.tlsConfigs.remove(cluster)
}

func (r *run) workloadClient(ctx context.Context, cluster string) (client.Client, error) {
	config, err := r.workloadConfig(ctx, r.Namespace, cluster)
	if err != nil {
		return nil, err
	}
	config.ContentType = "application/json" // Simulated clusters speak no protobuf.
	workload, err := client.New(config, client.Options{})
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", cluster, err)
	}
	return workload, nil
}

// workloadConfig joins a cluster's credentials with the address that the Cluster gives now.
func (r *run) workloadConfig(ctx context.Context, namespace, cluster string) (*rest.Config, error) {
	address, err := r.endpointAddress(namespace, cluster)
	if err != nil {
		return nil, err
	}
	kubeconfig, err := r.workloadKubeconfig(ctx, namespace, cluster)
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(kubeconfig)
	config.Host = "https://" + address
	config.Dial = r.Dial
	config.WarningHandler = rest.NoWarnings{}
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	return config, nil
}

func (r *run) endpointAddress(namespace, name string) (address string, err error) {
	err = timeline.Read(r.recorder, func(s *timeline.State) error {
		cluster := s.Resolve(namespace, timeline.Ref{Group: kube.CoreGroup, Kind: "Cluster", Name: name})
		kubeconfig := s.Resolve(namespace, timeline.Ref{Kind: "Secret", Name: name + "-kubeconfig"})
		last, known := r.endpoints.addresses.load(name)
		switch {
		case s.Moving && known:
			address = last
			return nil
		case cluster != nil && cluster.Gone:
			return errClusterGone
		case cluster == nil || cluster.Endpoint == "" || kubeconfig == nil:
			return errNoEndpoint
		}
		address = cluster.Endpoint
		r.endpoints.addresses.store(name, address)
		return nil
	})
	return address, err
}

func (r *run) workloadKubeconfig(ctx context.Context, namespace, cluster string) (*rest.Config, error) {
	if known, ok := r.endpoints.kubeconfigs.load(cluster); ok {
		return known, nil
	}
	var secret corev1.Secret
	key := client.ObjectKey{Namespace: namespace, Name: cluster + "-kubeconfig"}
	management := r.Client
	if namespace == r.Namespace {
		management = r.Management()
	}
	if err := management.Get(ctx, key, &secret); err != nil {
		return nil, fmt.Errorf("reading the kubeconfig of %s: %w", cluster, err)
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(secret.Data["value"])
	if err != nil {
		return nil, fmt.Errorf("the Secret %s holds no usable kubeconfig", secret.Name) // The cause could quote it.
	}
	r.endpoints.kubeconfigs.store(cluster, config)
	return config, nil
}
