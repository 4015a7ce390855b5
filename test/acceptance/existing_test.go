//go:build e2e && linux

package acceptance

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
)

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

	template, err := filepath.Abs("../../fixtures/templates/capd-inmemory.yaml")
	check(t, err)
	run := func(profile string, args ...string) *invocation {
		files := map[string]string{"mine.yaml": fmt.Sprintf("{formatVersion: 1, kind: Profile, name: mine, templates: {default: %q}, %s}", template, profile)}
		return prepare(t, files, append([]string{"run", "--backend=existing", "--kubeconfig=" + filepath.Join(cluster.dir, "out"), "--provider=mine.yaml"}, args...)...).start()
	}
	plain := run("", "teardown/while-provisioning/machine-created", "order/namespace")
	blind := run("inventory: {command: [echo, '[]']}", "teardown/while-provisioning/machine-created")
	interrupted := run("", "teardown/paused")
	interrupted.awaitOutput("deleted Cluster")
	check(t, interrupted.cmd.Process.Signal(os.Interrupt))

	standIn := prepare(t, nil, "run", "--backend=existing", "--kubeconfig="+filepath.Join(cluster.dir, "out"), "--provider=vsphere-sim").start()
	standIn.expectExit(3)
	expectOutput(standIn, "does not run vsphere-sim")
	plain.expectExit(0)
	expectOutput(plain, "using the management cluster at https://127.0.0.1:")
	if result := plain.result("order/namespace"); result.Verdict != framework.Skipped {
		t.Error(report.Details(result))
	}
	blind.expectExit(3)
	expectOutput(blind, "the inventory never listed")
	interrupted.expectExit(3)
	eventually(t, time.Minute, func() error {
		if after := strings.Join(namespaces(), " "); after != before {
			return errors.New("the namespaces are now " + after)
		}
		return nil
	})
}
