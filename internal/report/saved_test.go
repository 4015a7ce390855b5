package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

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
		must(t, json.Unmarshal(readFile(t, filepath.Join(dir, name, "result.json")), &original))
		results, err := framework.Rejudge(dir)
		must(t, err)
		results[0].Folder = original.Result.Folder
		results[0].Diagnosis = original.Result.Diagnosis
		if !reflect.DeepEqual(results, []framework.Result{original.Result}) {
			t.Errorf("%s was\n%+v\nand is\n%+v", name, original.Result, results)
		}
	}
}

// damage changes a folder that holds the saved run "pass".
type damage func(t *testing.T, dir string)

func editRecord(old, with string) damage {
	return func(t *testing.T, dir string) { replace(t, filepath.Join(dir, "pass", timeline.File), old, with, 1) }
}

func addFile(name, content string) damage {
	return func(t *testing.T, dir string) { writeFile(t, filepath.Join(dir, name), []byte(content)) }
}

func addReport(fields string) damage {
	return addFile("report.json", `{"schemaVersion": 1, `+fields+`}`)
}

func remove(name string) damage {
	return func(t *testing.T, dir string) { must(t, os.RemoveAll(filepath.Join(dir, name))) }
}

func TestNoDamageToASavedRunPasses(t *testing.T) {
	for name, test := range map[string]struct {
		damage damage
		want   string
	}{
		"none":            {func(*testing.T, string) {}, "exit 0 pass pass"},
		"a tighter bound": {editRecord(`"bound":60000000000`, `"bound":1000000000`), "exit 1 pass fail"},
		"no timeline":     {remove(filepath.Join("pass", timeline.File)), "exit 3 pass inconclusive"},
		"a killed run":    {addFile("abc.unfinished", ""), "exit 3 inconclusive pass pass"},
		"a run's error":   {addReport(`"error": "etcd died"`), "exit 3 pass pass"},
		"a failure with no timeline": {
			addReport(`"results": [{"scenario": "suite/leftovers", "provider": "all", "verdict": "fail"}]`),
			"exit 1 fail pass pass",
		},
		"a result whose record is lost": {
			addReport(`"results": [{"scenario": "a/lost", "provider": "a", "verdict": "fail", "folder": "."}]`),
			"exit 3 inconclusive pass pass",
		},
		"a later format": {editRecord(`"formatVersion":1`, `"formatVersion":2`), "this release reads 1"},
		"no run":         {remove("pass"), "holds no saved run"},
	} {
		shard := saved(t, "pass")
		test.damage(t, shard)
		if got := verdicts(t, saved(t, "outage"), shard, shard); !strings.HasSuffix(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestARecordThatIsCutShortIsInconclusive(t *testing.T) {
	dir := saved(t, "pass")
	record := filepath.Join(dir, "pass", timeline.File)
	whole := readFile(t, record)
	for _, length := range []int{0, 20, bytes.IndexByte(whole, '\n') + 1, len(whole) / 2, len(whole) - 3} {
		writeFile(t, record, whole[:length])
		if got := verdicts(t, dir); got != "exit 3 inconclusive" {
			t.Errorf("cut at %d: got %q", length, got)
		}
	}
}
