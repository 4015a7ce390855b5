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
func inventory(context.Context) (resources []chaos.Resource, err error) {
	all, err := shoebox.List()
	for _, r := range all {
		resources = append(resources, chaos.Resource{Kind: r.Kind, ID: r.ID, Cluster: r.Cluster, Machine: r.Machine})
	}
	return resources, err
}

// lostNetwork is a fault of the provider's own.
type lostNetwork struct{}

func (lostNetwork) Inject(_ context.Context, t chaos.Target) error {
	return shoebox.Remove("Network", t.Clusters()[0].Name)
}

func (lostNetwork) Verify(_ context.Context, t chaos.Target) error {
	if shoebox.Works("Network", t.Clusters()[0].Name) {
		return errors.New("the network still works")
	}
	return nil
}

func (lostNetwork) Undo(context.Context, chaos.Target) error { return nil }

var _ = Describe("When the network is lost", func() {
	capsize.ScenarioSpec(ctx, func() capsize.ChaosSpecInput {
		input := capsizeInput()
		input.Faults = []chaos.Definition{{Name: "lose-network", New: func(map[string]string) chaos.Fault { return lostNetwork{} }}}
		input.PostNamespaceCreated = createIdentity
		return input
	}, chaos.Scenario{Name: "shoebox/lost-network", Steps: []chaos.Step{
		{Create: chaos.Manifest},
		{When: chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}, Inject: "lose-network"},
		{Delete: chaos.Cluster},
	}})
})

// createIdentity makes something that rightly outlives a cluster.
func createIdentity(proxy capi.ClusterProxy, namespace string) {
	Expect(proxy.GetClient().Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "identity"}})).To(Succeed())
}

var _ = Describe("When following the quick start", func() {
	It("makes a cluster that goes cleanly", func() {
		// The namespace has the cluster's name, so the identity would look like a leftover were it not the spec's own.
		name := "quick-start-" + strings.ToLower(rand.Text()[:6])
		Expect(bootstrapClusterProxy.GetClient().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})).To(Succeed())
		createIdentity(bootstrapClusterProxy, name)
		template, err := os.ReadFile("../../templates/cluster-template.yaml")
		Expect(err).NotTo(HaveOccurred())
		for _, cluster := range []string{name, "neighbour-" + name[len(name)-6:]} {
			manifest := strings.NewReplacer("${CLUSTER_NAME}", cluster, "${WORKER_MACHINE_COUNT}", "1", "\nmetadata:\n", "\nmetadata:\n  namespace: "+name+"\n").Replace(string(template))
			Expect(bootstrapClusterProxy.CreateOrUpdate(ctx, []byte(manifest))).To(Succeed())
		}
		Eventually(shoebox.List, "2m").Should(ContainElement(SatisfyAll(HaveField("Kind", "VM"), HaveField("Cluster", name))))

		capsize.DeleteClusterAndCheck(ctx, capsizeInput(), types.NamespacedName{Namespace: name, Name: name})

		Expect(shoebox.Works("Network", "neighbour-"+name[len(name)-6:])).To(BeTrue())
	})
})
