//go:build e2e && linux

package acceptance

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
)

// lifeDefectRuns are too slow for TestDefects.
var lifeDefectRuns = map[string]defectRun{
	"scale": {
		scenarios: []string{"scale/workers/plain"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.ScaleDownKeepsVM: {breaks: chaos.Recovers, pattern: "still has a resource for Machine"},
		},
	},
	"upgrade": {
		scenarios: []string{"upgrade/clean/plain"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.UpgradeKeepsImage: {breaks: chaos.Recovers, pattern: `runs v1\.34\.3 and asks for v1\.35\.0`},
		},
	},
	"provider": {
		scenarios: []string{"upgrade/provider"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.ReleaseRollsMachines: {breaks: chaos.SameMachines, reason: "MachineRolled", pattern: "-md-"},
		},
	},
	"move": {
		scenarios: []string{"move/clean/plain"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.MoveDestroysVM: {breaks: chaos.Moves, reason: "ResourceDestroyed", pattern: `VM \S+-md-`},
			vspheresim.MoveDropsEndpoint: {
				breaks:  chaos.Moves,
				reason:  "EndpointDropped",
				pattern: "refused|EOF|reset",
			},
		},
	},
	"stale": {
		scenarios: []string{"stale/machines/provider"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.TrustsStaleCache: {
				breaks:  chaos.NoCollateral,
				reason:  "DestroyedMeanwhile",
				pattern: "VSphereMachine",
			},
		},
	},
	"secret": {
		scenarios: []string{"secret/lost-before-teardown"},
		symptoms: map[vspheresim.Defect]symptom{
			vspheresim.DeleteNeedsSecret: {
				breaks:  chaos.Terminates,
				pattern: "reading the credentials",
				root:    rootCause{kind: "VirtualMachine", reason: "SecretMissing", text: "-ca, which it needs"},
			},
		},
	},
}

func TestLifeDefects(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(lifeDefectRuns)) {
		t.Run(name, lifeDefectRuns[name].test)
	}
}

// The examples' README gives these verdicts.
func TestLifeExamples(t *testing.T) {
	files, err := filepath.Glob(absolute(t, "../../examples/scenarios") + "/*.yaml")
	check(t, err)
	want := map[string]string{}
	for _, file := range files {
		want["example/"+strings.TrimSuffix(filepath.Base(file), ".yaml")] = string(framework.Pass)
	}
	want["example/move-fails"] = "fail eventually"
	want["example/machine-pool-deleted"] = "skipped"
	want["example/workload-load-balancer"] = "inconclusive step 3"

	config := map[string]string{"config.yaml": `intervals:
  example/move-fails/wait-clusterctl-move: [90s]
  example/workload-load-balancer/wait-cluster: [3m]`}
	args := append([]string{"run", "--provider=vsphere-sim", "--config=config.yaml"}, files...)
	r := prepare(t, config, args...).start()
	r.expectExit(1)
	r.expectVerdicts(want)
	if got := len(r.report().Results); got != len(want) {
		t.Errorf("got %d results, want %d: the move that failed must leave nothing", got, len(want))
	}
}
