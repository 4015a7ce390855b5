package e2e

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	capi "sigs.k8s.io/cluster-api/test/framework"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
)

func TestVariablesThatTheNamespaceHookWritesReachTheTemplate(t *testing.T) {
	g := NewWithT(t)
	const template = `{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: "${CLUSTER_NAME}"},
  spec: {controlPlaneEndpoint: {host: "${CONTROL_PLANE_ENDPOINT_IP}"}}}`
	path := filepath.Join(t.TempDir(), "clusterctl.yaml")
	in := ChaosSpecInput{ClusterctlConfigPath: path, PostNamespaceCreated: func(capi.ClusterProxy, string) {
		g.Expect(os.WriteFile(path, []byte("CONTROL_PLANE_ENDPOINT_IP: 192.0.2.7\nOLD: same"), 0o600)).To(Succeed())
	}}
	provider := &framework.Provider{Name: "mine", Templates: map[string][]byte{"default": []byte(template)}}
	options := framework.Options{
		Backend:    framework.Existing,
		Kubeconfig: "variables_test.go",
		Providers:  []*framework.Provider{provider},
		Config:     framework.Config{Variables: map[string]string{"OLD": "same"}},
	}
	s := chaos.Scenario{Name: "mine/plain", Steps: []chaos.Step{{Create: chaos.Manifest}}}

	options.NamespaceCreated = func(_ context.Context, namespace string) error {
		in.PostNamespaceCreated(nil, namespace)
		return nil
	}
	in.followHook(&options, s)
	g.Expect(framework.Cases(options, s)).To(HaveLen(1))
	g.Expect(options.NamespaceCreated(t.Context(), "namespace")).To(Succeed())
	g.Expect(provider.Claim.Make(t.Context(), types.NamespacedName{})).To(Equal(map[string]string{
		"CONTROL_PLANE_ENDPOINT_IP": "192.0.2.7",
	}))
	g.Expect(provider.Claim.Make(t.Context(), types.NamespacedName{})).Error().To(HaveOccurred(), "a second cluster")
}
