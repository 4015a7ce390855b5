package images

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/capsize-e2e/capsize/internal/host/assets"
)

func TestEachOfTheUsersKubeletsGetsItsOwnNodeImage(t *testing.T) {
	store := &assets.Store{Folder: t.TempDir()}
	if got, err := ownNodeKey(store); got != nodeKey() || err != nil {
		t.Fatalf("with no program of the user's: got %q, %v", got, err)
	}
	seen := map[string]bool{nodeKey(): true}
	for _, content := range []string{"one", "two"} {
		if err := os.WriteFile(filepath.Join(store.Folder, "kubelet"), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
		got, err := ownNodeKey(store)
		if seen[got] || err != nil {
			t.Errorf("%s: got %q, %v", content, got, err)
		}
		seen[got] = true
	}
}
