package framework_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

func TestCleanForgetsNoClusterInSilence(t *testing.T) {
	for name, test := range map[string]struct {
		holdings      journal.WorkloadEntries
		first, second string
	}{
		"out of reach": {journal.WorkloadEntries{Real: true}, "written down in", "written down in"},
		"stranded":     {journal.WorkloadEntries{Real: true, ManagementCluster: journal.ManagementCluster{Ephemeral: true}}, "look in your cloud for the machines of c-1", "<nil>"},
		"simulated":    {journal.WorkloadEntries{ManagementCluster: journal.ManagementCluster{Ephemeral: true}}, "<nil>", "<nil>"},
	} {
		t.Setenv("CAPSIZE_CACHE_DIR", t.TempDir())
		test.holdings.Namespace, test.holdings.Clusters, test.holdings.Kubeconfig = "ns", []string{"c-1"}, filepath.Join(t.TempDir(), "gone")
		claim, err := journal.OpenWorkload(journal.Dir(), test.holdings)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(framework.Clean(t.Context(), framework.Options{}), claim.Close(false)); err != nil {
			t.Errorf("%s: the claim of a run that lives was touched: %v", name, err)
		}
		for _, want := range []string{test.first, test.second} {
			if got := fmt.Sprint(framework.Clean(t.Context(), framework.Options{})); !strings.Contains(got, want) {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
}
