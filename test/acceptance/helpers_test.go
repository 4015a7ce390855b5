//go:build e2e && linux

package acceptance

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/kube"
)

const patience = 10 * time.Minute

func binary(t *testing.T) string {
	return absolute(t, "../../bin/capsize")
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, limit time.Duration, attempt func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	check(t, kube.Poll(ctx, 50*time.Millisecond, func(context.Context) error { return attempt() }))
}

func absolute(t *testing.T, path string) string {
	path, err := filepath.Abs(path)
	check(t, err)
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

// testdata reads files from the folder testdata, and returns their contents by name.
func testdata(t *testing.T, names ...string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, name := range names {
		files[name] = readFile(t, filepath.Join("testdata", name))
	}
	return files
}

func configMap(name, key string) client.Object {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Data:       map[string]string{key: "x"},
	}
}

// awaitAvailable waits for the Cluster that has the name of its namespace.
func awaitAvailable(t *testing.T, management client.Client, name string) {
	cluster := &unstructured.Unstructured{}
	cluster.SetAPIVersion(kube.CoreGroup + "/v1beta2")
	cluster.SetKind("Cluster")
	eventually(t, patience, func() error {
		err := management.Get(t.Context(), client.ObjectKey{Namespace: name, Name: name}, cluster)
		if err != nil || !meta.IsStatusConditionTrue(kube.Conditions(cluster), "Available") {
			return errors.Join(err, errors.New("the Cluster is not available"))
		}
		return nil
	})
}
