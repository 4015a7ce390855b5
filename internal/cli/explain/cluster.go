package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/diagnose/collect"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

// OfCluster looks at a cluster, and only reads. kubectl starts the commands of the way out.
// It is an error only if the thing asked about could not be looked at.
func (q Request) OfCluster(ctx context.Context, loader clientcmd.ClientConfig, kubectl []string) (Answer, error) {
	config, err := loader.ClientConfig()
	if err == nil {
		q.Namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return Answer{}, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.Timeout = cmp.Or(config.Timeout, time.Minute)
	camera, err := collect.NewCollector(ctx, config)
	if err != nil && !errors.Is(err, kube.ErrNoCRDs) {
		return Answer{}, err
	}
	var unseen []string
	if err != nil {
		unseen = []string{"the CRDs, by which a kind is traced to its controller"}
	}
	if raw, err := loader.RawConfig(); err == nil && len(raw.Clusters) == 1 && raw.Clusters["capsize"] != nil && raw.Clusters["capsize"].Server == config.Host {
		camera.Host, _ = hostapi.HostOf(&raw) // Without it only the controllers go unseen.
	}
	kind, where := "Cluster."+kube.CoreGroup, "on "+config.Host
	if q.Name != "" {
		i := slices.IndexFunc(camera.Kinds, func(k kube.Kind) bool { return q.names(k.Name, k.Resource.Resource, k.Resource.Group) })
		if i < 0 {
			return Answer{}, fmt.Errorf("%s has no kind %q", config.Host, q.Kind)
		}
		kind, camera.Subject = camera.Kinds[i].Qualified(), collect.Subject{Kind: camera.Kinds[i].Qualified(), Name: q.Name}
	}
	switch {
	case kind == "Namespace.":
		q.Namespace = q.Name
	case q.all:
		q.Namespace = ""
	default:
		where = "in the namespace " + q.Namespace + " " + where
	}
	taken := camera.Collect(ctx, q.Namespace)
	taken.Redact(redact.New().Text)
	subjects := q.subjects(taken)
	if why := taken.Unlisted[kind]; why != "" && len(subjects) == 0 {
		return Answer{}, fmt.Errorf("%s cannot be read %s: %s", strings.TrimSuffix(kind, "."), where, why)
	}
	taken.Unseen = append(taken.Unseen, unseen...)
	inquiry := diagnose.Request{Kubectl: kubectl}
	inquiry.Stuck(taken, subjects)
	return q.answer(inquiry.Diagnosis(), where), nil
}
