package capd_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/capsize-e2e/capsize/internal/providers/capd"
)

func TestAManagementClusterIsNotInTheInventory(t *testing.T) {
	const client = `#!/bin/sh
echo 1a capsize-run-second-control-plane capsize-run-second control-plane
echo 2b c-1-cp c-1 control-plane
`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "docker"), []byte(client), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	resources, err := capd.Containers{}.Inventory(t.Context())
	if err != nil || len(resources) != 1 || resources[0].Machine != "c-1-cp" {
		t.Errorf("got %v, %v", resources, err)
	}
}
