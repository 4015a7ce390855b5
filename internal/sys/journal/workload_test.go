package journal_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func onDisk[T any](t *testing.T, path string) T {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	var entries T
	must(t, json.Unmarshal(data, &entries))
	return entries
}

func openWorkload(t *testing.T, cache, kubeconfig string) *journal.Workload {
	t.Helper()
	w, err := journal.OpenWorkload(cache, journal.WorkloadEntries{
		ManagementCluster: journal.ManagementCluster{Kubeconfig: kubeconfig},
		Namespace:         "ns",
	})
	must(t, err)
	t.Cleanup(func() { _ = w.Close(false) })
	return w
}

func takeOver(t *testing.T, cache string, want int) []*journal.Workload {
	t.Helper()
	workloads, err := journal.AbandonedWorkloads(cache)
	must(t, err)
	if len(workloads) != want {
		t.Fatalf("took over %d journals, want %d", len(workloads), want)
	}
	return workloads
}

func TestWorkloadEntriesAreOnDiskBeforeACallReturns(t *testing.T) {
	w := openWorkload(t, t.TempDir(), "")
	if got := onDisk[journal.WorkloadEntries](t, w.Path()); got.Namespace != "ns" {
		t.Errorf("after opening, the file has %+v", got)
	}
	must(t, w.Note(func(e *journal.WorkloadEntries) { e.Token = "token" }))
	if got := onDisk[journal.WorkloadEntries](t, w.Path()); got.Token != "token" {
		t.Errorf("after a note, the file has %+v", got)
	}
}

func TestANoteThatCannotBeSavedIsAnError(t *testing.T) {
	cache := t.TempDir()
	w := openWorkload(t, cache, "")
	must(t, os.RemoveAll(cache))
	if err := w.Note(func(*journal.WorkloadEntries) {}); err == nil {
		t.Error("got no error")
	}
}

func TestOnlyAnAbandonedWorkloadIsTakenOver(t *testing.T) {
	cache := t.TempDir()
	live := openWorkload(t, cache, "")
	takeOver(t, cache, 0)

	must(t, live.Close(false))
	taken := takeOver(t, cache, 1)[0]
	if got := taken.Entries(); got.Namespace != "ns" {
		t.Errorf("got %+v", got)
	}
	// It is now as safe from a second `capsize clean` as a live one.
	takeOver(t, cache, 0)

	must(t, taken.Close(true))
	files, err := os.ReadDir(filepath.Dir(taken.Path()))
	must(t, err)
	if len(files) > 0 {
		t.Errorf("%v are left", files)
	}
}

func TestAnUnreadableJournalIsReportedAndKept(t *testing.T) {
	for text, want := range map[string]string{
		`{"formatVersion": 1, "names`:         "unexpected end of JSON input",
		`{"formatVersion": 1, "clusters": 7}`: "json: cannot unmarshal",
		`{"formatVersion": 2, "clusters": 7}`: "its formatVersion is 2, and this release reads 1",
	} {
		cache := t.TempDir()
		workload := filepath.Join(cache, "claims", "bad.json")
		management := filepath.Join(cache, "runs", "bad.json")
		writeFile(t, workload, text)
		writeFile(t, management, text)
		must(t, openWorkload(t, cache, "").Close(false))

		readable, workloadErr := journal.AbandonedWorkloads(cache)
		if len(readable) != 1 {
			t.Fatalf("%s: took over %d journals, want the one that can be read", text, len(readable))
		}
		must(t, readable[0].Close(true))
		_, managementErr := journal.Clean(t.Context(), cache)
		for path, err := range map[string]error{workload: workloadErr, management: managementErr} {
			if err == nil || !strings.Contains(err.Error(), path+": "+want) {
				t.Errorf("%s: got %v, want %q", text, err, want)
			}
			if !exists(path) {
				t.Errorf("%s: %s was removed", text, path)
			}
		}
	}
}

func TestAWorkloadOfTheLastReleaseStillOpens(t *testing.T) {
	cache := t.TempDir()
	writeFile(t, filepath.Join(cache, "claims", "ns.json"), `{"formatVersion":1,
		"kubeconfig":"/k","context":"c","server":"s","id":"i","ephemeral":true,
		"profile":"p","namespace":"ns","token":"t","clusters":["c-t"],"real":true,"bound":60000000000,
		"outside":[{"namespace":"other","apiVersion":"v1","kind":"Secret","name":"n"}],
		"faults":[{"name":"hold-finalizer","params":{"target":"Machine"}}]}`)
	want := journal.WorkloadEntries{
		FormatVersion: 1,
		ManagementCluster: journal.ManagementCluster{
			Kubeconfig: "/k",
			Context:    "c",
			Server:     "s",
			ID:         "i",
			Ephemeral:  true,
		},
		Profile:   "p",
		Namespace: "ns",
		Token:     "t",
		Clusters:  []string{"c-t"},
		Real:      true,
		Bound:     time.Minute,
		Outside:   []journal.Object{{Namespace: "other", APIVersion: "v1", Kind: "Secret", Name: "n"}},
		Faults:    []journal.Fault{{Name: "hold-finalizer", Params: map[string]string{"target": "Machine"}}},
	}
	w := takeOver(t, cache, 1)[0]
	if got := w.Entries(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	must(t, w.Close(true))
}
