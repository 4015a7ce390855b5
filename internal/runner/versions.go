package runner

import (
	"context"
	"fmt"
	"maps"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// installedVersions reads what clusterctl and the Cluster API operator say that they have installed.
func (e *Env) installedVersions(ctx context.Context) (map[string]string, error) {
	versions := map[string]string{}
	operated := map[string]string{}
	for _, kind := range e.Kinds {
		byClusterctl := kind.Qualified() == "Provider.clusterctl."+kube.CoreGroup
		byOperator := kind.Resource.Group == "operator."+kube.CoreGroup && strings.HasSuffix(kind.Name, "Provider")
		if !byClusterctl && !byOperator {
			continue
		}
		providers, err := e.Dynamic.Resource(kind.Resource).List(ctx, metav1.ListOptions{})
		if apierrors.IsForbidden(err) {
			continue // A version that is not known excuses nothing.
		}
		if err != nil {
			return nil, fmt.Errorf("listing the installed providers: %w", err)
		}
		for _, p := range providers.Items {
			if byClusterctl {
				versions[p.GetName()] = kube.String(&p, "version")
				continue
			}
			// The operator's kinds are named after clusterctl's types.
			component := clusterctlv1.ManifestLabel(p.GetName(), clusterctlv1.ProviderType(kind.Name))
			if version := kube.String(&p, "status", "installedVersion"); version != "" {
				operated[component] = version
			}
		}
	}
	// An operator that took over from clusterctl may have left its records behind.
	maps.Copy(versions, operated)
	return versions, nil
}
