package assets

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/config"
)

func TestVersionsMatchThePins(t *testing.T) {
	for file, lines := range map[string][]string{
		"pins/cluster-api.mod": {
			"sigs.k8s.io/cluster-api " + ClusterAPIVersion,
			"sigs.k8s.io/cluster-api/test " + ClusterAPIVersion,
			"sigs.k8s.io/kind " + KindVersion,
		},
		"pins/cri-tools.mod":  {"sigs.k8s.io/cri-tools " + CrictlVersion},
		"pins/kubernetes.mod": {"k8s.io/kubernetes " + KubernetesVersion},
		"pins/etcd.mod":       {"go.etcd.io/etcd/server/v3 " + EtcdVersion},
		"e2e.yaml":            {"name: " + ClusterAPIVersion, "KUBERNETES_VERSION: " + KubernetesVersion},
	} {
		data, err := fs.ReadFile(config.Files(), file)
		if err != nil {
			t.Fatal(err)
		}
		for _, line := range lines {
			if !strings.Contains(string(data), line) {
				t.Errorf("%s lacks %q", file, line)
			}
		}
	}
}

func TestAnInterruptedFillLeavesNoEntry(t *testing.T) {
	store := &Store{Cache: t.TempDir(), Progress: func(string) {}}
	write := func(dir, name string) error { return os.WriteFile(filepath.Join(dir, name), nil, 0o600) }
	interrupted := errors.New("interrupted")
	_, err := store.Entry(t.Context(), "key", "testing", func(out, _ string) error {
		return errors.Join(write(out, "half"), interrupted)
	})
	if !errors.Is(err, interrupted) || store.Has("key") {
		t.Fatalf("got %v, with an entry: %t", err, store.Has("key"))
	}

	// What kill -9 leaves.
	partial := filepath.Join(store.Cache, "key.partial", "out")
	if err := errors.Join(os.MkdirAll(partial, 0o700), write(partial, "half")); err != nil {
		t.Fatal(err)
	}
	fills := 0
	for range 2 {
		dir, err := store.Entry(t.Context(), "key", "testing", func(out, _ string) error {
			fills++
			return write(out, "whole")
		})
		if files, _ := os.ReadDir(dir); err != nil || len(files) != 1 || files[0].Name() != "whole" {
			t.Fatalf("got %v, %v", files, err)
		}
	}
	if fills != 1 {
		t.Errorf("filled %d times", fills)
	}
}

func TestTheUsersFolderComesFirst(t *testing.T) {
	store := &Store{Folder: t.TempDir(), Cache: t.TempDir(), Progress: func(string) {}}
	want := filepath.Join(store.Folder, "etcd")
	if err := os.WriteFile(want, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := store.Path(t.Context(), Etcd()); got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
