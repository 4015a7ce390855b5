package main

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

const (
	dumpedAt      = "clusters/bootstrap/resources/ns/"
	dumpedCluster = `apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {namespace: ns, name: c, uid: c, creationTimestamp: "2020-03-01T10:00:00Z"}
status:
  conditions:
    - {type: Ready, status: "True"}
    - {type: ControlPlaneInitialized, status: "True"}
`
	dumpedMachine = `apiVersion: cluster.x-k8s.io/v1beta1
kind: Machine
metadata: {namespace: ns, name: m, uid: m, creationTimestamp: "2020-03-01T10:00:00Z", finalizers: [machine]}
spec: {clusterName: c, providerID: "cloud://m"}
status:
  infrastructureReady: true
  conditions: [{type: NodeHealthy, status: "False", lastTransitionTime: "2020-03-01T10:05:00Z"}]
`
	dumpedNode = "{apiVersion: v1, kind: Node, metadata: {name: node, uid: node}}"
)

func loggedAt(clock, failure string) string {
	return "E0301 " + clock + `.000000 1 c.go:1] "Reconciler error" err="` + failure +
		`" controllerKind="Machine" Machine="ns/m"` + "\n"
}

// explainDump explains some files. DIR in args stands for their folder.
func explainDump(t *testing.T, files map[string]string, args string) (out string, status int) {
	t.Helper()
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return explainTree(t, tree, args)
}

func jobsFiles() map[string]string {
	return map[string]string{
		dumpedAt + "Cluster/c.yaml":         dumpedCluster,
		dumpedAt + "Machine/m.yaml":         dumpedMachine,
		"clusters/c/resources/Node/n.yaml":  dumpedNode,
		"repository/clusterctl-config.yaml": "providers: []",
		"repository/cluster-template.yaml": "{apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, " +
			"metadata: {name: x}}",
		"clusters/bootstrap/logs/manager.log": loggedAt("10:01:00", "over") + loggedAt("11:00:00", "of the teardown"),
	}
}

func TestExplainReadsWhatAFailedJobLeaves(t *testing.T) {
	for _, args := range []string{"DIR", "DIR cluster/c", "DIR -n ns machine/m", "DIR/clusters"} {
		out, status := explainDump(t, jobsFiles(), args)
		for _, want := range []string{"CAUSE Stalled", "for its Node to join", "the Node node has no provider ID"} {
			if status != 0 || !strings.Contains(out, want) {
				t.Errorf("%s: exit %d, want %q in:\n%s", args, status, want, out)
			}
		}
		if strings.Contains(out, "logged:") || strings.Contains(out, "$ ") {
			t.Errorf("%s: want no command, and no error of another time, in:\n%s", args, out)
		}
	}

	files := jobsFiles()
	files["clusters/bootstrap/logs/manager.log"] = loggedAt("10:05:01", "no route")
	out, _ := explainDump(t, files, "DIR")
	if !strings.Contains(out, "ControllerError: its controller fails: no route") {
		t.Errorf("with an error of that time:\n%s", out)
	}
	if out, _ := explainDump(t, files, "DIR -n other"); strings.Contains(out, "CAUSE") {
		t.Errorf("in another namespace:\n%s", out)
	}
}

func TestExplainReadsWhatKubectlPrints(t *testing.T) {
	asJSON := func(text string) string {
		data, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	stream := dumpedCluster + "---\n" + dumpedMachine
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(stream)
	if err != nil {
		t.Fatal(err)
	}
	items := asJSON(dumpedCluster) + "," + asJSON(dumpedMachine)
	for name, content := range map[string]string{
		"stream.yaml":     stream,
		"windows.YML":     strings.ReplaceAll(stream, "\n", "\r\n"),
		"powershell.yaml": utf16,
		"list.json":       `{"apiVersion": "v1", "kind": "List", "items": [` + items + `]}`,
		"out.txt":         stream,
	} {
		out, status := explainDump(t, map[string]string{name: content}, "DIR/"+name)
		if status != 0 || !strings.Contains(out, "CAUSE Stalled") {
			t.Errorf("%s: exit %d:\n%s", name, status, out)
		}
	}
}

func TestExplainDoesNotCallADamagedDumpHealthy(t *testing.T) {
	for _, damaged := range []string{"", dumpedMachine[:60], "\x00\x00"} {
		files := jobsFiles()
		files[dumpedAt+"Machine/m.yaml"] = damaged
		out, status := explainDump(t, files, "DIR")
		if status != 3 || !strings.Contains(out, "Machine/m.yaml cannot be read") || strings.Contains(out, "healthy") {
			t.Errorf("%q: exit %d:\n%s", damaged, status, out)
		}
	}
	out, status := explainDump(t, map[string]string{"notes.yaml": "a: b"}, "DIR")
	if status != 2 || !strings.Contains(out, "none of Cluster API's objects") {
		t.Errorf("with no object: exit %d, %s", status, out)
	}
}

func TestAsAPluginExplainNeedsNoName(t *testing.T) {
	for args, want := range map[string]string{
		"":                   "kubectl capsize explain (KIND/NAME",
		"-n a cluster":       `"cluster" is neither KIND/NAME`,
		"explain -n a thing": `"thing" is neither KIND/NAME`,
		"version":            "capsize",
	} {
		var out strings.Builder
		root := newRoot()
		root.SetOut(&out)
		actAsPlugin(root, append([]string{"/bin/kubectl-capsize"}, strings.Fields(args)...))
		if err := root.ExecuteContext(t.Context()); !strings.Contains(fmt.Sprint(&out, err), want) {
			t.Errorf("%q: got %s, %v", args, &out, err)
		}
	}
}
