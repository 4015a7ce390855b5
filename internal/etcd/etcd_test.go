package etcd_test

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/capsize-e2e/capsize/internal/etcd"
	"github.com/capsize-e2e/capsize/internal/sys/pki"
)

// membersBehind asks a workload cluster that has one etcd pod, and no Node.
func membersBehind(t *testing.T, annotations map[string]string) error {
	t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   metav1.NamespaceSystem,
			Name:        "etcd-cp-1",
			Labels:      map[string]string{"component": "etcd"},
			Annotations: annotations,
		},
		Spec: corev1.PodSpec{NodeName: "cp-1", Containers: []corev1.Container{{Name: "etcd"}}},
	}
	authority, err := pki.NewAuthority("etcd")
	if err != nil {
		t.Fatal(err)
	}
	_, err = etcd.Members(t.Context(), fake.NewFakeClient(pod), &rest.Config{Host: "127.0.0.1:1"}, authority)
	return err
}

func TestAnotherDistributionsEtcdIsNotAsked(t *testing.T) {
	if err := membersBehind(t, nil); !errors.Is(err, etcd.ErrNotKubeadms) {
		t.Errorf("got %v", err)
	}
}

func TestAPodWhoseNodeHasGoneIsNotAsked(t *testing.T) {
	kubeadms := map[string]string{"kubeadm.kubernetes.io/etcd.advertise-client-urls": "https://10.0.0.1:2379"}
	err := membersBehind(t, kubeadms)
	if err == nil || !strings.Contains(err.Error(), "finding the Node of etcd-cp-1") {
		t.Errorf("got %v", err)
	}
}
