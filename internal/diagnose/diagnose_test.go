package diagnose_test

import (
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/diagnose"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestAnyOwnershipEndsInACauseWithEachObjectOnce(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		f := newFixture("1", "2")
		for i := range f.Objects {
			owner := f.Objects[random.IntN(len(f.Objects))].Ref
			f.Objects[i].Deleting = true
			f.Objects[i].Owners = []timeline.Ref{owner}
		}
		d := f.diagnose()
		if len(d.Roots()) == 0 || strings.Count(d.String(), ", deleting for") != len(f.Objects) {
			t.Fatalf("seed %d:\n%s", seed, d)
		}
	}
}

func TestNamesStayTextInCommandsAndTrees(t *testing.T) {
	const hostile = "x'; touch pwned; echo '$(id)"
	f := newFixture("")
	vm := f.get("vm")
	vm.Error = "failed\n      $ kubectl delete ns prod"
	vm.Finalizers = []string{"devmachine." + infraGroup, hostile}
	vm.Namespace = hostile
	vm.Name = "--all"
	d := f.diagnose()
	if strings.Contains(d.String(), "\n      $ kubectl delete ns") {
		t.Errorf("an error passes for a command:\n%s", d)
	}

	const echoingKubectl = `kubectl() { printf '%s\n' "$@"; }; `
	last := d.WayOut[len(d.WayOut)-1]
	shell := exec.CommandContext(t.Context(), "sh", "-c", echoingKubectl+last.Command)
	shell.Dir = t.TempDir()
	out, err := shell.Output()
	want := "-n\n" + hostile + "\npatch\ndevmachines." + infraGroup + "/--all\n"
	if err != nil || !strings.HasPrefix(string(out), want) {
		t.Errorf("got %q, %v", out, err)
	}
}

func BenchmarkDiagnose(b *testing.B) {
	for _, clusters := range []int{20, 200} {
		var suffixes []string
		for n := range clusters {
			suffixes = append(suffixes, strconv.Itoa(n))
		}
		f := newFixture(suffixes...)
		b.Run(strconv.Itoa(clusters), func(b *testing.B) {
			for b.Loop() {
				f.diagnose()
			}
		})
	}
}

func TestOnlyADeletionGetsAdviceAboutADeletion(t *testing.T) {
	for _, deleting := range []bool{true, false} {
		f := newFixture("")
		cluster := f.get("c")
		cluster.Paused = true
		cluster.Deleting = deleting
		var request diagnose.Request
		request.Broken(&f.Snapshot, cluster.String(), cluster.Kind, diagnosis.Cause{Reason: "NotRecovered"})
		text := request.Diagnosis().String()
		if !strings.Contains(text, "Unpause Cluster ns/c.") {
			t.Errorf("deleting %t: want a step that unpauses:\n%s", deleting, text)
		}
		for _, phrase := range []string{"Stop once it has gone", "the deletion then goes on"} {
			if got := strings.Contains(text, phrase); got != deleting {
				t.Errorf("deleting %t: saying %q is %t:\n%s", deleting, phrase, got, text)
			}
		}
	}
}
