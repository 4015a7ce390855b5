//go:build e2e && linux

package acceptance

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
)

const aloneScenario = `
formatVersion: 1
kind: Scenario
name: test/alone
alone: true
steps:
  - create: Manifest
  - when: Cluster ready
    delete: Cluster
`

// Only the last search of the management cluster that ran the scenario can find this leak.
func TestALeakOnAnExtraClusterFailsTheRun(t *testing.T) {
	files := map[string]string{"alone.yaml": aloneScenario}
	r := prepare(t, files, "run", "--provider=vsphere-sim", "--extra-clusters=1",
		"--defect="+string(vspheresim.AnonymousObjectLeak), "alone.yaml").start()
	r.expectExit(1)
	r.expectOutput("--extra-clusters=1")
	r.expectVerdicts(map[string]string{"test/alone": "pass", "suite/leftovers": "fail no-leak"})
	for folder, want := range map[string]bool{".": false, "extra-1": true} {
		const log = "clusters/bootstrap/logs/capi-system/capi-controller-manager.log"
		text, err := os.ReadFile(filepath.Join(r.dir, "_artifacts", folder, log))
		check(t, err)
		if got := strings.Contains(string(text), "test-alone-"); got != want {
			t.Errorf("the scenario is in the log of %s: %t", folder, got)
		}
	}
}

func TestADeadExtraClusterEndsTheRun(t *testing.T) {
	files := map[string]string{"alone.yaml": aloneScenario}
	r := prepare(t, files, "run", "--extra-clusters=1", "alone.yaml", "teardown/clean/plain").start()
	r.awaitOutput("created Manifest")
	processes := r.descendants()
	check(t, syscall.Kill(byStart(t, processes, "etcd")[1].PID, syscall.SIGKILL))
	r.expectExit(3)
	r.expectGone(processes)
	for _, result := range r.report().Results {
		if result.Verdict != framework.Inconclusive || !strings.Contains(result.Reason, "etcd died") {
			t.Errorf("got %+v", result)
		}
	}
}

func TestAnIdleClustersDeathIsReported(t *testing.T) {
	files := map[string]string{"alone.yaml": aloneScenario}
	r := prepare(t, files, "run", "--extra-clusters=1", "alone.yaml").start()
	r.awaitOutput("created Manifest")
	check(t, syscall.Kill(byStart(t, r.descendants(), "etcd")[0].PID, syscall.SIGKILL))
	r.expectExit(3)
	r.expectVerdicts(map[string]string{"test/alone": "inconclusive", "suite/leftovers": "inconclusive etcd died"})
}

// byStart returns the processes of a program, the oldest first.
func byStart(t *testing.T, processes map[int]string, program string) []procfs.ProcStat {
	var stats []procfs.ProcStat
	for pid, name := range processes {
		if name != program {
			continue
		}
		process, err := procfs.NewProc(pid)
		check(t, err)
		stat, err := process.Stat()
		check(t, err)
		stats = append(stats, stat)
	}
	slices.SortFunc(stats, func(a, b procfs.ProcStat) int { return cmp.Compare(a.Starttime, b.Starttime) })
	return stats
}

func TestStorageVersionsOnlyIsOptIn(t *testing.T) {
	for flag, wantServed := range map[string]bool{"false": true, "true": false} {
		r := prepare(t, nil, "up", "--kubeconfig-out=out", "--storage-versions-only="+flag).start()
		clusters := schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Cluster"}
		if _, err := r.client().RESTMapper().RESTMapping(clusters, "v1beta1"); (err == nil) != wantServed {
			t.Errorf("with the flag %s, asking for v1beta1 gives %v", flag, err)
		}
		r.interrupt()
	}
}
