package runner

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/capsize-e2e/capsize/internal/kube"
)

func TestTheOperatorsVersionsWinOverClusterctls(t *testing.T) {
	const operated = `{"metadata": {"name": "%s"}, "spec": {"version": "v9.0.0"}, "status": {"installedVersion": "%s"}}`
	items := map[string]string{
		"providers":               `{"metadata": {"name": "cluster-api"}, "version": "v1.9.0"}`,
		"coreproviders":           fmt.Sprintf(operated, "cluster-api", "v1.11.5"),
		"infrastructureproviders": fmt.Sprintf(operated, "docker", "v1.11.4"),
		"bootstrapproviders":      fmt.Sprintf(operated, "kubeadm", ""),
	}
	r, _ := runAgainst(t, func(w http.ResponseWriter, request *http.Request) {
		item, allowed := items[path.Base(request.URL.Path)]
		if !allowed {
			forbid(w, request)
			return
		}
		reply(w, "SomeList", item)
	})
	for _, name := range []string{
		"Provider", "CoreProvider", "InfrastructureProvider", "BootstrapProvider", "IPAMProvider",
	} {
		resource := schema.GroupVersionResource{Version: "v1", Resource: strings.ToLower(name) + "s"}
		resource.Group = "operator.cluster.x-k8s.io"
		if name == "Provider" {
			resource.Group = "clusterctl.cluster.x-k8s.io"
		}
		r.Kinds = append(r.Kinds, kube.Kind{Name: name, Resource: resource})
	}
	got, err := r.installedVersions(t.Context())
	want := map[string]string{"cluster-api": "v1.11.5", "infrastructure-docker": "v1.11.4"}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}
