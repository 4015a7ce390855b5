package explain_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/cli/explain"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/timeline/timelinetest"
)

// save writes a timeline into a folder of its own under dir.
func save(t *testing.T, dir, name string, record *timeline.Timeline) {
	t.Helper()
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	must(t, encoder.Encode(record.Header))
	for _, event := range record.Events {
		must(t, encoder.Encode(event))
	}
	must(t, os.Mkdir(filepath.Join(dir, name), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, name, timeline.File), data.Bytes(), 0o600))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hang is a run in which the Machine "worker" never goes.
func hang() *timeline.Timeline {
	run := timelinetest.Ready()
	run.Delete(func() { run.Deleting("worker") })
	return run.End()
}

func explainSaved(t *testing.T, args ...string) explain.Answer {
	t.Helper()
	request, err := explain.Parse(args, false)
	must(t, err)
	answer, err := request.OfSaved()
	must(t, err)
	return answer
}

func TestParse(t *testing.T) {
	for _, args := range [][]string{{"cluster/prod"}, {"cluster", "prod"}} {
		request, err := explain.Parse(args, false)
		if err != nil || request != (explain.Request{Kind: "cluster", Name: "prod"}) {
			t.Errorf("%q: got %+v, %v", args, request, err)
		}
	}
	for _, args := range [][]string{nil, {"cluster"}, {"/prod"}, {"cluster/a/b"}} {
		if _, err := explain.Parse(args, false); err == nil {
			t.Errorf("%q was accepted", args)
		}
	}
	if _, err := explain.Parse(nil, true); err != nil {
		t.Errorf("-A alone: %v", err)
	}
}

func TestAKindIsWrittenAsForKubectl(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "run", hang())
	for _, kind := range []string{"Machine", "machines", "ma", "machine.cluster.x-k8s.io"} {
		answer := explainSaved(t, dir, kind+"/worker")
		if len(answer.Trees) != 1 || answer.Trees[0].Object != "Machine ns/worker" {
			t.Errorf("%s: got\n%s", kind, answer)
		}
	}
	for _, kind := range []string{"cluster", "machine.example.com"} {
		answer := explainSaved(t, dir, kind+"/worker")
		if len(answer.Trees) != 0 || !strings.HasPrefix(answer.Note, "There is no "+kind+"/worker") {
			t.Errorf("%s: got %q and\n%s", kind, answer.Note, answer)
		}
	}
}

func TestTheLastResortsOfAllRunsComeLast(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "first", hang())
	save(t, dir, "second", hang())
	answer := explainSaved(t, dir)
	if len(answer.Trees) != 2 || !slices.ContainsFunc(answer.WayOut, isLastResort) {
		t.Fatalf("got\n%s", answer)
	}
	for _, step := range answer.WayOut[slices.IndexFunc(answer.WayOut, isLastResort):] {
		if !step.LastResort {
			t.Errorf("%q comes after a last resort", step.Action)
		}
	}
}

func isLastResort(step diagnosis.Step) bool { return step.LastResort }

func TestARecordThatIsCutShortIsExplainedAndCalledIncomplete(t *testing.T) {
	run := timelinetest.Ready()
	run.Deleting("c")
	dir := t.TempDir()
	save(t, dir, "run", &run.Timeline)
	answer := explainSaved(t, dir)
	if len(answer.Incomplete) != 1 || !strings.Contains(answer.Incomplete[0], "is cut short") {
		t.Errorf("incomplete: got %q", answer.Incomplete)
	}
	if len(answer.Trees) != 1 || answer.Trees[0].Object != "Cluster ns/c" {
		t.Errorf("got\n%s", answer)
	}
}
