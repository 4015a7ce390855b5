package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

const (
	recordHeader = `{"formatVersion":1,"scenario":"my/test","namespace":"ns","clusters":["prod"]}` + "\n"
	stuckCluster = `{"at":5,"object":{"group":"cluster.x-k8s.io","kind":"Cluster","namespace":"ns","name":"prod",` +
		`"uid":"1","deleting":true,"finalizers":["example.com/hold"]}}` + "\n"
	recordEnd = `{"at":9,"end":true}` + "\n"
)

// explainSaved explains a folder that holds one whole run and some other files. DIR in args stands for it.
func explainSaved(t *testing.T, files map[string]string, args string) (out string, status int) {
	t.Helper()
	tree := fstest.MapFS{"whole/timeline.jsonl": {Data: []byte(recordHeader + recordEnd)}}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return explainTree(t, tree, args)
}

func explainTree(t *testing.T, tree fstest.MapFS, args string) (out string, status int) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "saved")
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	out, err := capsize(t, "", "explain "+strings.ReplaceAll(args, "DIR", dir))
	if exit, ok := errors.AsType[exitError](err); ok {
		return out, exit.status
	}
	if err != nil {
		return err.Error(), 2
	}
	return out, 0
}

func TestExplainSaysThatARecordIsIncomplete(t *testing.T) {
	for damage, record := range map[string]string{
		"empty":             "",
		"cut in the header": recordHeader[:30],
		"only a header":     recordHeader,
		"cut in a line":     recordHeader + stuckCluster[:40],
		"cut in the end":    recordHeader + recordEnd[:12],
		"garbled":           recordHeader + "\x00\x00\n" + recordEnd,
	} {
		for _, args := range []string{"DIR", "DIR/cut", "DIR/cut/timeline.jsonl", "DIR cluster/prod"} {
			out, status := explainSaved(t, map[string]string{"cut/timeline.jsonl": record}, args)
			reassures := strings.Contains(out, "Nothing is stuck") || strings.Contains(out, "has gone")
			warns := strings.Contains(out, "incomplete") && strings.Contains(out, "cut/timeline.jsonl")
			if status != 3 || reassures || !warns {
				t.Errorf("%s, explain %s: exit %d, %q", damage, args, status, out)
			}
		}
	}
}

func TestExplainSaysThatARecordIsMissing(t *testing.T) {
	for name, content := range map[string]string{
		"lost/result.json": `{"formatVersion":1,"result":{"verdict":"fail","folder":"lost"}}`,
		"abc.unfinished":   "",
	} {
		out, status := explainSaved(t, map[string]string{name: content}, "DIR")
		if status != 3 || !strings.Contains(out, "incomplete") || strings.Contains(out, "Nothing is stuck") {
			t.Errorf("%s: exit %d, %q", name, status, out)
		}
	}
}

func TestExplainShowsWhatAnIncompleteRecordHas(t *testing.T) {
	out, status := explainSaved(t, map[string]string{"cut/timeline.jsonl": recordHeader + stuckCluster}, "DIR -o json")
	var answer struct {
		Trees      []struct{ Object string }
		Incomplete []string
	}
	if err := json.Unmarshal([]byte(out), &answer); err != nil {
		t.Fatalf("%v in %s", err, out)
	}
	if status != 3 || len(answer.Trees) != 1 || len(answer.Incomplete) != 1 {
		t.Errorf("exit %d, %s", status, out)
	}
}

func TestExplainTrustsAWholeRecord(t *testing.T) {
	skipped := map[string]string{"skipped/result.json": `{"formatVersion":1,"result":{"verdict":"skipped"}}`}
	if out, status := explainSaved(t, skipped, "DIR"); status != 0 || !strings.HasPrefix(out, "Nothing is stuck") {
		t.Errorf("exit %d, %q", status, out)
	}
	if out, status := explainSaved(t, map[string]string{"notes.txt": "hello"}, "DIR/notes.txt"); status != 2 {
		t.Errorf("a file that is no timeline: exit %d, %q", status, out)
	}
}
