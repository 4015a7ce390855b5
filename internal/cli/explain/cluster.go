package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/diagnose/collect"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

// OfCluster looks at a cluster, and only reads. kubectl starts the commands of the remediation steps.
// It is an error only if the thing asked about could not be looked at.
func (r Request) OfCluster(ctx context.Context, loader clientcmd.ClientConfig, kubectl []string) (Answer, error) {
	config, err := loader.ClientConfig()
	if err != nil {
		return Answer{}, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	r.Namespace, _, err = loader.Namespace()
	if err != nil {
		return Answer{}, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.Timeout = cmp.Or(config.Timeout, time.Minute)

	collector, err := collect.NewCollector(ctx, config)
	crdsUnseen := errors.Is(err, kube.ErrNoCRDs)
	if err != nil && !crdsUnseen {
		return Answer{}, err
	}
	collector.Host = capsizeHost(loader, config.Host)

	kind := "Cluster." + kube.CoreGroup
	if r.Name != "" {
		kind = r.findKind(collector.Kinds)
		if kind == "" {
			return Answer{}, fmt.Errorf("%s has no kind %q", config.Host, r.Kind)
		}
		collector.Subject = collect.Subject{Kind: kind, Name: r.Name}
	}
	where := "on " + config.Host
	switch {
	case kind == "Namespace.":
		r.Namespace = r.Name
	case r.allNamespaces:
		r.Namespace = ""
	default:
		where = "in the namespace " + r.Namespace + " " + where
	}

	snapshot := collector.Collect(ctx, r.Namespace)
	subjects := r.subjects(snapshot)
	if why := snapshot.Unlisted[kind]; why != "" && len(subjects) == 0 {
		return Answer{}, fmt.Errorf("%s cannot be read %s: %s", strings.TrimSuffix(kind, "."), where, why)
	}
	if crdsUnseen {
		snapshot.Unseen = append(snapshot.Unseen, "the CRDs, by which a kind is traced to its controller")
	}
	if r.Workload {
		collector.LookIntoWorkloads(ctx, snapshot, diagnose.Troubled(snapshot, subjects))
	}
	snapshot.Redact(redact.New().Text)
	request := diagnose.Request{Kubectl: kubectl, StuckAfter: r.StuckAfter}
	request.Survey(snapshot, subjects)
	return r.answer(request.Diagnosis(), where), nil
}

// findKind returns the first kind that the request names, as Kind.group. It is empty if there is none.
func (r Request) findKind(kinds []kube.Kind) string {
	for _, kind := range kinds {
		if r.matchesKind(kind.Name, kind.Resource.Resource, kind.Resource.Group) {
			return kind.Qualified()
		}
	}
	return ""
}

// capsizeHost returns nil unless Capsize wrote the kubeconfig, and the server is the one that it names.
func capsizeHost(loader clientcmd.ClientConfig, server string) *hostapi.Host {
	kubeconfig, err := loader.RawConfig()
	if err != nil || len(kubeconfig.Clusters) != 1 {
		return nil
	}
	cluster := kubeconfig.Clusters["capsize"]
	if cluster == nil || cluster.Server != server {
		return nil
	}
	host, _ := hostapi.HostOf(&kubeconfig) // Without it only the controllers go unseen.
	return host
}
