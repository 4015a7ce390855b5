package runner

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	kubeconfigs syncMap[kubeconfig]
	// tlsConfigs go by the certificates too, which a new kubeconfig may change.
	tlsConfigs syncMap[*tls.Config]
	// addresses are kept for the moment in a move when the record has no Cluster.
	addresses syncMap[string]
	// probeFast is set once there may be an outage to measure.
	probeFast atomic.Bool
}

// A kubeconfig is one form of a cluster's Secret.
type kubeconfig struct {
	config          *rest.Config
	resourceVersion string
}

// forget is for a cluster whose successor will have other credentials.
func (e *endpoints) forget(cluster string) { e.kubeconfigs.remove(cluster) }

func (r *run) workloadClient(namespace, cluster string) (client.Client, error) {
	config, err := r.workloadConfig(namespace, cluster)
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
func (r *run) workloadConfig(namespace, cluster string) (*rest.Config, error) {
	address, err := r.endpointAddress(namespace, cluster)
	if err != nil {
		return nil, err
	}
	credentials, err := r.workloadKubeconfig(namespace, cluster)
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(credentials)
	config.Host = "https://" + address
	config.Dial = r.Dial
	config.WarningHandler = rest.NoWarnings{}
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	return config, nil
}

func (r *run) endpointAddress(namespace, name string) (address string, err error) {
	err = timeline.Read(r.recorder, func(s *timeline.State) error {
		cluster := s.Resolve(namespace, timeline.Ref{Group: kube.CoreGroup, Kind: "Cluster", Name: name})
		secret := s.Resolve(namespace, kubeconfigOf(name))
		last, known := r.endpoints.addresses.load(name)
		switch {
		case s.Moving && known:
			address = last
			return nil
		case cluster != nil && cluster.Gone:
			return errClusterGone
		case cluster == nil || cluster.Endpoint == "" || secret == nil:
			return errNoEndpoint
		}
		address = cluster.Endpoint
		r.endpoints.addresses.store(name, address)
		return nil
	})
	return address, err
}

func kubeconfigOf(cluster string) timeline.Ref {
	return timeline.Ref{Kind: "Secret", Name: cluster + "-kubeconfig"}
}

// workloadKubeconfig follows the Secret, since a provider may rewrite it before a token in it expires.
// The last usable form serves while there is no other.
func (r *run) workloadKubeconfig(namespace, cluster string) (*rest.Config, error) {
	secret := timeline.Read(r.recorder, func(s *timeline.State) *unstructured.Unstructured {
		tracked := s.Resolve(namespace, kubeconfigOf(cluster))
		if tracked == nil {
			return nil
		}
		latest, _ := r.objects.load(tracked.UID)
		return latest
	})
	last, known := r.endpoints.kubeconfigs.load(cluster)
	if known && (secret == nil || secret.GetResourceVersion() == last.resourceVersion) {
		return last.config, nil
	}
	if secret == nil {
		return nil, errNoEndpoint
	}
	data, _ := base64.StdEncoding.DecodeString(kube.String(secret, "data", "value")) // The API server encoded it.
	config, err := clientcmd.RESTConfigFromKubeConfig(data)
	switch {
	case err != nil && known:
		return last.config, nil
	case err != nil:
		// The cause is left out, since it could quote the Secret.
		return nil, fmt.Errorf("the Secret %s holds no usable kubeconfig", secret.GetName())
	}
	r.endpoints.kubeconfigs.store(cluster, kubeconfig{config: config, resourceVersion: secret.GetResourceVersion()})
	return config, nil
}
