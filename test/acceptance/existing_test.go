//go:build e2e && linux

package acceptance

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
)

// inMemoryProfile returns a profile of CAPD's in-memory template that has no base.
func inMemoryProfile(t *testing.T) string {
	return fmt.Sprintf(`
formatVersion: 1
kind: Profile
name: mine
templates: {default: %q}
`, absolute(t, "../../fixtures/templates/capd-inmemory.yaml"))
}

// The profile has no base, so it is treated as anyone's provider would be.
func TestAProfileOnAnExistingCluster(t *testing.T) {
	cluster := prepare(t, nil, "up", "--kubeconfig-out=out").start()
	defer cluster.interrupt()
	management := cluster.client()
	namespaces := func() (names []string) {
		var list corev1.NamespaceList
		check(t, management.List(t.Context(), &list))
		for _, namespace := range list.Items {
			names = append(names, namespace.Name)
		}
		return names
	}
	before := strings.Join(namespaces(), " ")

	kubeconfig := "--kubeconfig=" + cluster.kubeconfig()
	run := func(moreOfProfile string, scenarios ...string) *invocation {
		files := map[string]string{"mine.yaml": inMemoryProfile(t) + moreOfProfile}
		args := []string{"run", "--backend=existing", kubeconfig, "--provider=mine.yaml"}
		return prepare(t, files, append(args, scenarios...)...).start()
	}
	plain := run("", "teardown/while-provisioning/machine-created", "order/namespace")
	blind := run("inventory: {command: [echo, '[]']}", "teardown/while-provisioning/machine-created")
	interrupted := run("", "teardown/paused")
	interrupted.awaitOutput("deleted Cluster")
	check(t, interrupted.cmd.Process.Signal(os.Interrupt))

	simulated := prepare(t, nil, "run", "--backend=existing", kubeconfig, "--provider=vsphere-sim").start()
	simulated.expectExit(3)
	simulated.expectOutput("does not run vsphere-sim")
	plain.expectExit(0)
	plain.expectOutput("using the management cluster at https://127.0.0.1:")
	if result := plain.result("order/namespace"); result.Verdict != framework.Skipped {
		t.Error(report.Details(result))
	}
	blind.expectExit(3)
	blind.expectOutput("the inventory never listed")
	interrupted.expectExit(3)
	eventually(t, time.Minute, func() error {
		if after := strings.Join(namespaces(), " "); after != before {
			return errors.New("the namespaces are now " + after)
		}
		return nil
	})
}
