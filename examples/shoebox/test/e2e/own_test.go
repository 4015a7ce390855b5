package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"

	"example.com/shoebox/cloud"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	capi "sigs.k8s.io/cluster-api/test/framework"

	"github.com/capsize-e2e/capsize/chaos"
	capsize "github.com/capsize-e2e/capsize/e2e"
)

const shoebox = cloud.Folder("../../_cloud")

// inventory asks the cloud, never the provider's Kubernetes objects.
func inventory(context.Context) ([]chaos.Resource, error) {
	all, err := shoebox.List()
	if err != nil {
		return nil, err
	}
	var resources []chaos.Resource
	for _, r := range all {
		resources = append(resources, chaos.Resource{Kind: r.Kind, ID: r.ID, Cluster: r.Cluster, Machine: r.Machine})
	}
	return resources, nil
}

// lostNetwork is a fault of the provider's own.
type lostNetwork struct{}

func (lostNetwork) Inject(_ context.Context, t chaos.Target) error {
	return shoebox.Remove(cloud.Network, t.Clusters()[0].Name)
}

// Verify shows that the fault took effect. Without that, a pass would mean nothing.
func (lostNetwork) Verify(_ context.Context, t chaos.Target) error {
	if shoebox.Works(cloud.Network, t.Clusters()[0].Name) {
		return errors.New("the network still works")
	}
	return nil
}

// Undo has nothing to do, since the provider makes a lost network again.
func (lostNetwork) Undo(context.Context, chaos.Target) error { return nil }

// lostNetworkInput adds the fault to the suite's input, under the name by which a scenario injects it.
func lostNetworkInput() capsize.ChaosSpecInput {
	input := capsizeInput()
	input.Faults = []chaos.Definition{{
		Name: "lose-network",
		New:  func(map[string]string) chaos.Fault { return lostNetwork{} },
	}}
	input.PostNamespaceCreated = createIdentity
	return input
}

var _ = Describe("When the network is lost", func() {
	capsize.ScenarioSpec(ctx, lostNetworkInput, chaos.Scenario{
		Name: "shoebox/lost-network",
		Steps: []chaos.Step{
			{Create: chaos.Manifest},
			{When: chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}, Inject: "lose-network"},
			{Delete: chaos.Cluster},
		},
	})
})

// This is a spec such as a provider already has. Only the deletion is Capsize's.
var _ = Describe("When following the quick start", func() {
	It("makes a cluster that goes cleanly", func() {
		suffix := strings.ToLower(rand.Text()[:6])
		cluster := "quick-start-" + suffix
		neighbour := "neighbour-" + suffix
		// The namespace has the cluster's name, so the identity would look like a leftover were it not the spec's own.
		namespace := cluster

		createNamespace(namespace)
		createIdentity(bootstrapClusterProxy, namespace)
		createCluster(namespace, cluster)
		createCluster(namespace, neighbour)
		vmOfCluster := SatisfyAll(HaveField("Kind", cloud.VM), HaveField("Cluster", cluster))
		Eventually(shoebox.List, "2m").Should(ContainElement(vmOfCluster))

		capsize.DeleteClusterAndCheck(ctx, capsizeInput(), types.NamespacedName{Namespace: namespace, Name: cluster})

		Expect(shoebox.Works(cloud.Network, neighbour)).To(BeTrue())
	})
})

func createNamespace(name string) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	Expect(bootstrapClusterProxy.GetClient().Create(ctx, namespace)).To(Succeed())
}

// createIdentity makes something that rightly outlives a cluster.
func createIdentity(proxy capi.ClusterProxy, namespace string) {
	identity := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "identity"}}
	Expect(proxy.GetClient().Create(ctx, identity)).To(Succeed())
}

// createCluster fills in the template and applies it, as most suites have clusterctl do.
func createCluster(namespace, name string) {
	template, err := os.ReadFile(templatePath)
	Expect(err).NotTo(HaveOccurred())
	variables := strings.NewReplacer(
		"${CLUSTER_NAME}", name,
		"${WORKER_MACHINE_COUNT}", "1",
		"\nmetadata:\n", "\nmetadata:\n  namespace: "+namespace+"\n",
	)
	manifest := variables.Replace(string(template))
	Expect(bootstrapClusterProxy.CreateOrUpdate(ctx, []byte(manifest))).To(Succeed())
}
