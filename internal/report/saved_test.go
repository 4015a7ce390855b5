package report_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// saved unpacks real runs on vsphere-sim, which testdata keeps as format version 1 was first written.
func saved(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		folder := filepath.Join(dir, name)
		packed, err := os.ReadFile(filepath.Join("testdata", "v1", name, timeline.File+".gz"))
		must(t, err)
		reader, err := gzip.NewReader(bytes.NewReader(packed))
		must(t, err)
		record, err := io.ReadAll(reader)
		must(t, errors.Join(err, os.CopyFS(folder, os.DirFS(filepath.Join("testdata", "v1", name))), os.WriteFile(filepath.Join(folder, timeline.File), record, 0o600)))
	}
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func edit(t *testing.T, path string, change func([]byte) []byte) {
	data, err := os.ReadFile(path)
	must(t, errors.Join(err, os.WriteFile(path, change(data), 0o600)))
}

func verdicts(t *testing.T, dirs ...string) string {
	merged, err := report.Merge(t.TempDir(), dirs...)
	if err != nil {
		return err.Error()
	}
	got := fmt.Sprint("exit ", merged.ExitStatus())
	for _, result := range merged.Results {
		got += " " + string(result.Verdict)
	}
	return got
}

func TestSavedRunsAreJudgedAsTheyWere(t *testing.T) {
	for _, name := range []string{"pass", "outage", "hang-without-scene"} {
		dir := saved(t, name)
		var original struct{ Result framework.Result }
		data, err := os.ReadFile(filepath.Join(dir, name, "result.json"))
		must(t, errors.Join(err, json.Unmarshal(data, &original)))
		results, err := framework.Rejudge(dir)
		must(t, err)
		results[0].Folder, results[0].Diagnosis = original.Result.Folder, original.Result.Diagnosis
		if !reflect.DeepEqual(results, []framework.Result{original.Result}) {
			t.Errorf("%s was\n%+v\nand is\n%+v", name, original.Result, results)
		}
	}
}

func TestNoDamageToASavedRunPasses(t *testing.T) {
	record := filepath.Join("pass", timeline.File)
	replace := func(old, with string) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			edit(t, filepath.Join(dir, record), func(data []byte) []byte { return bytes.Replace(data, []byte(old), []byte(with), 1) })
		}
	}
	write := func(name, content string) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
	}
	for want, damage := range map[string]func(*testing.T, string){
		"exit 0 pass pass":               func(*testing.T, string) {},
		"exit 1 pass fail":               replace(`"bound":60000000000`, `"bound":1000000000`),
		"exit 3 pass inconclusive":       func(t *testing.T, dir string) { must(t, os.Remove(filepath.Join(dir, record))) },
		"exit 3 inconclusive pass pass":  write("abc.unfinished", ""),
		"exit 3 pass pass":               write("report.json", `{"schemaVersion": 1, "error": "etcd died"}`),
		"exit 1 fail pass pass":          write("report.json", `{"schemaVersion": 1, "results": [{"scenario": "suite/leftovers", "provider": "all", "verdict": "fail"}]}`),
		"exit 3 inconclusive pass pass ": write("report.json", `{"schemaVersion": 1, "results": [{"scenario": "a/lost", "provider": "a", "verdict": "fail", "folder": "."}]}`),
		"this release reads 1":           replace(`"formatVersion":1`, `"formatVersion":2`),
		"holds no saved run":             func(t *testing.T, dir string) { must(t, os.RemoveAll(filepath.Join(dir, "pass"))) },
	} {
		shard := saved(t, "pass")
		damage(t, shard)
		if got := verdicts(t, saved(t, "outage"), shard, shard); !strings.HasSuffix(got, strings.TrimSpace(want)) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	dir := saved(t, "pass")
	whole, err := os.ReadFile(filepath.Join(dir, record))
	must(t, err)
	for _, length := range []int{0, 20, bytes.IndexByte(whole, '\n') + 1, len(whole) / 2, len(whole) - 3} {
		write(record, string(whole[:length]))(t, dir)
		if got := verdicts(t, dir); got != "exit 3 inconclusive" {
			t.Errorf("cut at %d: got %q", length, got)
		}
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	const hostile = "a|b\n\n</pre><img src=x> [link](http://example.com) `x`"
	dir := t.TempDir()
	must(t, report.Report{Results: []framework.Result{{Scenario: hostile, Verdict: framework.Fail, Reason: hostile}}}.Write(dir))
	summary, err := os.ReadFile(filepath.Join(dir, "summary.md"))
	table, details, _ := strings.Cut(string(summary), "<details>")
	if err != nil || !strings.Contains(table, `a\|b \<\/pre\>\<img src\=x\> \[link\]`) || strings.Contains(details, "<img") || strings.Count(details, "</pre>") != 1 {
		t.Errorf("got %v:\n%s", err, summary)
	}
}
