package runner

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	probeEvery = time.Second
	probeLimit = 5 * time.Second
)

var (
	errNoEndpoint  = errors.New("the cluster has no endpoint")
	errClusterGone = errors.New("the cluster is gone")
)

// keepProbing wakes often even when it probes seldom, so that a new step gets its evidence at once.
func (r *run) keepProbing(ctx context.Context, name string) {
	var last time.Time
	every(ctx, 100*time.Millisecond, func() {
		asked := timeline.Read(r.recorder, func(s *timeline.State) bool { return !s.Fresh(s.Probes[name].Began) })
		if asked || r.attentive.Load() || time.Since(last) >= probeEvery {
			r.probe(ctx, r.Namespace, name)
			last = time.Now()
		}
	})
}

// probe makes an authenticated request to the address in a Cluster, on a new connection,
// since an old one can outlive the listener. It reports whether there was an answer.
func (r *run) probe(ctx context.Context, namespace, name string) bool {
	probing, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	result := timeline.Probe{Cluster: name, Began: r.recorder.Now()}
	config, setupErr := r.workloadConfig(probing, namespace, name)
	err := setupErr
	if err == nil {
		result.Address = strings.TrimPrefix(config.Host, "https://")
		err = r.request(probing, name, config)
	}
	if err != nil {
		result.Error, result.TimedOut = err.Error(), probing.Err() != nil
	}
	news := timeline.Read(r.recorder, func(s *timeline.State) bool {
		last, probed := s.Probes[name]
		switch {
		case setupErr != nil && !probed:
			return name == r.Bystander // A cluster that is coming up has no endpoint to fail.
		case err != nil && !errors.Is(err, errClusterGone):
			return true // Every failure is kept, so that an outage has a length.
		}
		return !probed || last.Error != result.Error || last.Address != result.Address || !s.Fresh(last.Began)
	})
	if news && ctx.Err() == nil {
		r.recorder.Record(timeline.Event{Probe: &result})
	}
	return err == nil
}

// tlsFor keeps a cluster's parsed keys and its sessions, which would else be most of a probe's cost.
func (r *run) tlsFor(name string, config *rest.Config) (*tls.Config, error) {
	if known, ok := r.handshakes.Load(name); ok {
		return known.(*tls.Config), nil
	}
	tlsConfig, err := rest.TLSConfigFor(config)
	if tlsConfig != nil {
		tlsConfig.ClientSessionCache = tls.NewLRUClientSessionCache(1)
		r.handshakes.Store(name, tlsConfig)
	}
	return tlsConfig, err
}

func (r *run) request(ctx context.Context, name string, config *rest.Config) error {
	tlsConfig, err := r.tlsFor(name, config)
	if err != nil {
		return err
	}
	transport, err := rest.HTTPWrappersForConfig(config, &http.Transport{DialContext: config.Dial, TLSClientConfig: tlsConfig, DisableKeepAlives: true})
	if err != nil {
		return err
	}
	get, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+"/api/v1/namespaces/kube-system", nil)
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(get)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

// workloadConfig joins a cluster's credentials with the address that the Cluster gives now.
func (r *run) workloadConfig(ctx context.Context, namespace, name string) (*rest.Config, error) {
	var address string
	err := timeline.Read(r.recorder, func(s *timeline.State) error {
		cluster := s.Resolve(namespace, timeline.Ref{Group: kube.CoreGroup, Kind: "Cluster", Name: name})
		kubeconfig := s.Resolve(namespace, timeline.Ref{Kind: "Secret", Name: name + "-kubeconfig"})
		switch {
		case cluster != nil && cluster.Gone:
			return errClusterGone
		case cluster == nil || cluster.Endpoint == "" || kubeconfig == nil:
			return errNoEndpoint
		}
		address = cluster.Endpoint
		return nil
	})
	if err != nil {
		return nil, err
	}
	known, ok := r.workloads.Load(name)
	if !ok {
		var secret corev1.Secret
		if err := r.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name + "-kubeconfig"}, &secret); err != nil {
			return nil, fmt.Errorf("reading the kubeconfig of %s: %w", name, err)
		}
		config, err := clientcmd.RESTConfigFromKubeConfig(secret.Data["value"])
		if err != nil {
			return nil, fmt.Errorf("the Secret %s holds no usable kubeconfig", secret.Name) // The cause could quote it.
		}
		known, _ = r.workloads.LoadOrStore(name, config)
	}
	config := rest.CopyConfig(known.(*rest.Config))
	config.Host, config.Dial, config.WarningHandler = "https://"+address, r.Dial, rest.NoWarnings{}
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	return config, nil
}
