//go:build e2e && linux

package acceptance

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// shoeboxProfile builds the example against this checkout, in a folder of its own.
func shoeboxProfile(t *testing.T) string {
	dir := copyOfShoebox(t)
	source := shell{
		T:   t,
		dir: "../../examples/shoebox",
		env: []string{"GOWORK=" + absolute(t, "../../tools/example.work")},
	}
	source.run("go", "build", "-o", filepath.Join(dir, "bin", "shoebox"), ".")
	return filepath.Join(dir, "capsize.yaml")
}

func TestShapeWithAMachinePoolAndNoMachines(t *testing.T) {
	t.Parallel()
	profile := shoeboxProfile(t)
	example := shell{T: t, dir: filepath.Dir(profile)}
	example.run("cp", "templates/cluster-template-machinepool.yaml", "templates/cluster-template.yaml")
	r := prepare(t, nil, "run", "--provider="+profile, "--allow-stranding",
		"teardown/*", "order/orphaned-machine", "cloud/vm-vanished").start()
	r.expectExit(0)
	r.expectVerdicts(map[string]string{
		"teardown/clean/plain": "pass",
		"teardown/paused":      "pass",
		"teardown/while-provisioning/control-plane-initialized": "pass",

		"teardown/while-provisioning/machine-created": "skipped the clusters of shoebox have no Machines",

		"order/orphaned-machine": "skipped the clusters of shoebox have no",
		"cloud/vm-vanished":      "skipped the clusters of shoebox have no worker Machines",
	})
	// The pool's VM shows that the cluster counted as ready only with it.
	folder := r.result("teardown/clean/plain").Folder
	record, err := os.ReadFile(filepath.Join(r.dir, "_artifacts", folder, timeline.File))
	beforeReady, _, _ := strings.Cut(string(record), `"Cluster ready"`)
	if err != nil || !strings.Contains(beforeReady, `"kind":"VM"`) {
		t.Errorf("the pool had no VM when the cluster was ready: %v", err)
	}
}

// everything maps each object to its content, but for what controllers change by themselves.
func everything(t *testing.T, kubeconfig string) map[string]string {
	env, _, err := runner.Open(t.Context(), kubeconfig, "", func(string) {})
	check(t, err)
	snapshot, _, err := env.Scan(t.Context())
	check(t, err)
	all := map[string]string{}
	for _, o := range snapshot {
		if o.GetKind() != "Lease" {
			delete(o.Object, "status")
			o.SetResourceVersion("")
			o.SetManagedFields(nil)
			all[kube.Name(o)] = fmt.Sprint(o.Object)
		}
	}
	return all
}

const twoIdentities = `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: their-identity}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: our-identity}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: theirs}, data: {overwritten: "yes"}}
`

// The provider is on the v1beta1 contract, and its control plane has no machines.
func TestShapeOnSomeoneElsesCluster(t *testing.T) {
	t.Parallel()
	profile := shoeboxProfile(t)
	cache := "CAPSIZE_CACHE_DIR=" + t.TempDir()
	cluster := prepare(t, nil, "up", "--provider="+profile, "--kubeconfig-out=out").start()
	defer cluster.interrupt()
	management := cluster.client()
	kubeconfig := cluster.kubeconfig()
	theirIdentity := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "their-identity"}}
	check(t, management.Create(t.Context(), theirIdentity))
	check(t, management.Create(t.Context(), configMap("theirs", "key")))
	// The bystander of `up` is the Cluster that is not the runs'. Its owner's mark would say otherwise.
	var owned corev1.NamespaceList
	check(t, management.List(t.Context(), &owned, client.HasLabels{kube.OwnedLabel}))
	theirs := &owned.Items[0]
	delete(theirs.Labels, kube.OwnedLabel)
	check(t, management.Update(t.Context(), theirs))
	defer func() {
		theirs.Labels[kube.OwnedLabel] = "true"
		check(t, management.Update(context.WithoutCancel(t.Context()), theirs))
	}()
	awaitAvailable(t, management, theirs.Name)
	before := everything(t, kubeconfig)
	expectAsBefore := func() {
		t.Helper()
		after := everything(t, kubeconfig)
		for name := range labels.Merge(before, after) {
			if before[name] != after[name] {
				t.Errorf("%s was\n%s\nand is\n%s", name, before[name], after[name])
			}
		}
	}
	template := filepath.Join(filepath.Dir(profile), "templates", "cluster-template.yaml")
	check(t, os.WriteFile(template, []byte(readFile(t, template)+twoIdentities), 0o600))
	run := func(scenarios ...string) *invocation {
		args := []string{
			"run", "--backend=existing", "--kubeconfig=" + kubeconfig, "--provider=" + profile,
			"--allow-shared-faults", "--allow-stranding",
		}
		return prepare(t, nil, append(args, scenarios...)...).start(cache)
	}

	killed := run("infraref/delete-forbidden", "infraref/stuck-finalizer", "teardown/paused")
	for _, scenario := range []string{"delete-forbidden", "stuck-finalizer", "paused"} {
		killed.awaitOutput(scenario + ": deleted Cluster")
	}
	check(t, killed.cmd.Process.Kill())
	killed.expectExit(-1)
	clean := prepare(t, nil, "clean").start(cache)
	clean.expectExit(0)
	for _, fault := range []string{"deny-delete", "hold-finalizer", "pause"} {
		clean.expectOutput("lifted " + fault)
	}
	expectAsBefore()

	// Core's bug strands a Machine, whose finalizer must stay until we ask.
	full := run()
	_ = full.cmd.Wait()
	full.expectVerdicts(map[string]string{
		"teardown/clean/plain":      "pass",
		"endpoint/deleted":          "pass",
		"cloud/vm-vanished":         "pass",
		"order/infra-first":         "pass",
		"secret/kubeconfig-deleted": "pass",
		"order/orphaned-machine":    "known",
		"infraref/unknown-kind":     "skipped Cluster API refuses an unknown kind",
		"controller/restart":        "skipped the clusters of shoebox have no control plane Machines",
	})
	saved := full.report()
	orphaned := report.Details(full.result("order/orphaned-machine"))
	if saved.ExitStatus() != report.ExitPass || !strings.Contains(orphaned, "left in place") {
		t.Error(saved.Summary(report.Style{}))
	}
	forced := prepare(t, nil, "clean", "--force-cleanup").start(cache)
	forced.expectExit(0)
	forced.expectOutput("forced: stripped the finalizers of ")
	expectAsBefore()
}
