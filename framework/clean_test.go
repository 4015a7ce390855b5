package framework_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

func TestCleanForgetsNoClusterInSilence(t *testing.T) {
	ephemeral := journal.ManagementCluster{Ephemeral: true}
	for name, test := range map[string]struct {
		entries       journal.WorkloadEntries
		first, second string
	}{
		"out of reach": {
			entries: journal.WorkloadEntries{Real: true},
			first:   "written down in",
			second:  "written down in",
		},
		"orphaned": {
			entries: journal.WorkloadEntries{Real: true, ManagementCluster: ephemeral},
			first:   "look in your cloud for the machines of c-1",
			second:  "<nil>",
		},
		"simulated": {
			entries: journal.WorkloadEntries{ManagementCluster: ephemeral},
			first:   "<nil>",
			second:  "<nil>",
		},
	} {
		t.Setenv("CAPSIZE_CACHE_DIR", t.TempDir())
		test.entries.Namespace = "ns"
		test.entries.Clusters = []string{"c-1"}
		test.entries.Kubeconfig = filepath.Join(t.TempDir(), "gone")
		workload, err := journal.OpenWorkload(journal.Dir(), test.entries)
		if err != nil {
			t.Fatal(err)
		}
		if err := framework.Clean(t.Context(), framework.Options{}); err != nil {
			t.Errorf("%s: the journal of a run that lives was touched: %v", name, err)
		}
		if err := workload.Close(false); err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{test.first, test.second} {
			if got := fmt.Sprint(framework.Clean(t.Context(), framework.Options{})); !strings.Contains(got, want) {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
}
