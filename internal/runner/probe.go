package runner

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	probeEvery     = time.Second
	probeFastEvery = 100 * time.Millisecond
	probeLimit     = 5 * time.Second
)

// keepProbing wakes often even when it probes seldom, so that a new step gets its evidence at once.
func (r *run) keepProbing(ctx context.Context, cluster string) {
	var last time.Time
	isStale := func(s *timeline.State) bool { return !s.Fresh(s.Probes[cluster].Began) }
	every(ctx, probeFastEvery, func() {
		due := r.endpoints.probeFast.Load() || time.Since(last) >= probeEvery
		if due || r.stateIs(isStale) {
			r.probe(ctx, r.Namespace, cluster)
			last = time.Now()
		}
	})
}

// probe makes an authenticated request to the address in a Cluster, and reports whether there was an answer.
func (r *run) probe(ctx context.Context, namespace, cluster string) bool {
	probing, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	result := timeline.Probe{Cluster: cluster, Began: r.recorder.Now()}
	config, err := r.workloadConfig(namespace, cluster)
	attempted := err == nil
	if attempted {
		result.Address = strings.TrimPrefix(config.Host, "https://")
		err = r.request(probing, cluster, config)
	}
	if err != nil {
		result.Error = err.Error()
		result.TimedOut = probing.Err() != nil
	}

	isNews := r.stateIs(func(s *timeline.State) bool {
		last, probed := s.Probes[cluster]
		if !attempted && !probed {
			return cluster == r.Bystander // A cluster that is coming up has no endpoint to fail.
		}
		if err != nil && !errors.Is(err, errClusterGone) {
			return true // Every failure is kept, so that an outage has a length.
		}
		changed := last.Error != result.Error || last.Address != result.Address
		return !probed || changed || !s.Fresh(last.Began)
	})
	if isNews && ctx.Err() == nil {
		r.recorder.Record(timeline.Event{Probe: &result})
	}
	return err == nil
}

// answers reports whether a cluster's endpoint answered its latest probe.
func answers(s *timeline.State, cluster string) bool {
	probe, probed := s.Probes[cluster]
	return probed && probe.Error == ""
}

// request uses a new connection, since an old one can outlive the listener.
func (r *run) request(ctx context.Context, cluster string, config *rest.Config) error {
	tlsConfig, err := r.tlsFor(cluster, config)
	if err != nil {
		return err
	}
	base := &http.Transport{DialContext: config.Dial, TLSClientConfig: tlsConfig, DisableKeepAlives: true}
	transport, err := rest.HTTPWrappersForConfig(config, base)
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

// tlsFor keeps a cluster's parsed keys and its sessions, which would else be most of a probe's cost.
func (r *run) tlsFor(cluster string, config *rest.Config) (*tls.Config, error) {
	key := cluster + string(config.CAData) + string(config.CertData)
	if known, ok := r.endpoints.tlsConfigs.load(key); ok {
		return known, nil
	}
	tlsConfig, err := rest.TLSConfigFor(config)
	if tlsConfig != nil {
		tlsConfig.ClientSessionCache = tls.NewLRUClientSessionCache(1)
		r.endpoints.tlsConfigs.store(key, tlsConfig)
	}
	return tlsConfig, err
}
