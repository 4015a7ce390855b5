package guest

import (
	"crypto/x509/pkix"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/capsize-e2e/capsize/internal/sys/pki"
)

func TestClientCertificatesAreChecked(t *testing.T) {
	f := newFixture(t, nil)
	f.follow(balancer("lb"), vm("1", "cp"), vm("2", "worker"))
	listNodes := func(user pki.Pair) (*corev1.NodeList, error) {
		return f.connect(user).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	}

	otherAuthority := must(pki.NewAuthority("other"))
	stranger := must(otherAuthority.Issue(pkix.Name{}))
	for _, user := range []pki.Pair{{}, stranger} {
		if _, err := listNodes(user); !apierrors.IsUnauthorized(err) {
			t.Errorf("got %v, want Unauthorized", err)
		}
	}

	admin := must(f.authority.Issue(pkix.Name{}))
	if nodes := must(listNodes(admin)); len(nodes.Items) != 2 {
		t.Errorf("got %d Nodes, want 2", len(nodes.Items))
	}
}

func TestEvictionNeedsTheBudgetAndTheKubelet(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	f := newFixture(t, nil)
	f.follow(balancer("lb"), vm("1", "cp"), vm("2", "worker"))
	api := f.admin()
	pods := api.CoreV1().Pods("default")
	budgets := api.PolicyV1().PodDisruptionBudgets("default")
	getPod := func() (*corev1.Pod, error) { return pods.Get(ctx, "app", metav1.GetOptions{}) }

	meta := metav1.ObjectMeta{Namespace: "default", Name: "app", Labels: map[string]string{"app": "app"}}
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: meta,
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt(1)),
			Selector:     &metav1.LabelSelector{MatchLabels: meta.Labels},
		},
	}
	must(pods.Create(ctx, &corev1.Pod{ObjectMeta: meta}, metav1.CreateOptions{}))
	must(budgets.Create(ctx, budget, metav1.CreateOptions{}))
	f.eventually("the pod runs", func() bool { return podReady(must(getPod())) })
	if err := pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: meta}); !apierrors.IsTooManyRequests(err) {
		t.Fatalf("with a budget: %v", err)
	}

	f.hung.Store("worker", true)
	if err := budgets.Delete(ctx, "app", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	if err := pods.EvictV1(ctx, &policyv1.Eviction{ObjectMeta: meta}); err != nil {
		t.Fatalf("with no budget: %v", err)
	}
	f.eventually("the Node is lost", func() bool {
		return !nodeReady(must(api.CoreV1().Nodes().Get(ctx, "worker", metav1.GetOptions{})))
	})
	if must(getPod()).DeletionTimestamp == nil {
		t.Error("the pod is not terminating")
	}

	f.hung.Clear()
	f.eventually("the pod is gone", func() bool {
		_, err := getPod()
		return apierrors.IsNotFound(err)
	})
}
