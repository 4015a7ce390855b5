package etcd_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/etcd"
	"github.com/capsize-e2e/capsize/internal/sys/pki"
)

// membersBehind asks a workload cluster that has one etcd pod, and no Node.
func membersBehind(t *testing.T, annotations map[string]string) error {
	t.Helper()
	pod := corev1.Pod{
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
	workload, config := serveOnly(t, pod)
	_, err = etcd.Members(t.Context(), workload, config, authority)
	return err
}

// serveOnly connects to a server that lists one pod, and has nothing else.
func serveOnly(t *testing.T, pod corev1.Pod) (client.Client, *rest.Config) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /api/v1/namespaces/kube-system/pods", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(corev1.PodList{Items: []corev1.Pod{pod}}); err != nil {
			t.Error(err)
		}
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)

	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Pod"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	config := &rest.Config{Host: server.URL}
	workload, err := client.New(config, client.Options{Mapper: mapper})
	if err != nil {
		t.Fatal(err)
	}
	return workload, config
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
