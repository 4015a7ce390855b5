package profile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/runner"
)

// loadWith writes a profile with some files beside it, and loads it.
func loadWith(t *testing.T, text string, files map[string]string) (*Profile, error) {
	dir := t.TempDir()
	for name, content := range Merge(files, map[string]string{"capsize.yaml": header + text}) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(dir, "capsize.yaml"))
}

func prepareWith(t *testing.T, text string, files map[string]string, o Overrides, env *runner.Env) *runner.Provider {
	p, err := loadWith(t, text, files)
	if err != nil {
		t.Fatal(err)
	}
	prepared, err := p.Prepare(o, env)
	if err != nil {
		t.Fatal(err)
	}
	return prepared
}

const clusterWithData = `{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: "${CLUSTER_NAME}"}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cni}
data: ${CNI_RESOURCES}
`

func TestAResourceFileBecomesAConfigMapsDataUnchanged(t *testing.T) {
	const cni = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {run: 'echo ${HOME} \"<b>\" # \\n'}\n---\n"
	files := map[string]string{"cluster.yaml": clusterWithData, "cni.yaml": cni}
	const text = "templates: {default: cluster.yaml}\nresourceFiles: {CNI_RESOURCES: cni.yaml}"
	objects, err := prepareWith(t, text, files, Overrides{}, nil).Render(chaos.Shape{}, "ns", []string{"c"})
	if err != nil {
		t.Fatal(err)
	}
	if got := kube.String(objects[1], "data", "resources"); got != cni {
		t.Errorf("got %q", got)
	}
}

func TestARunNamesAnAddOnThatIsAbsent(t *testing.T) {
	const text = "base: capd-inmemory\nresourceFiles: {CNI_RESOURCES: cni.yaml}\nworkloadManifests: [ccm.yaml]"
	_, err := prepareWith(t, text, nil, Overrides{}, nil).Render(chaos.Shape{}, "ns", []string{"c"})
	if got := fmt.Sprint(err); !strings.Contains(got, "cni.yaml") || !strings.Contains(got, "ccm.yaml") {
		t.Errorf("got %v", err)
	}
}

func TestMistakesInHooksAndAddOnsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"hooks: {claim: {variables: [IP]}}":                     "command is required",
		"hooks: {namespace: {command: [a, '{cluster}']}}":       `placeholder "cluster"`,
		"hooks: {namespace: {command: [a], undo: [b]}}":         "only claim has an undo",
		"workloadManifests: [empty.yaml]":                       "empty.yaml holds no object",
		"base: vsphere-sim\nv1beta1Templates: {defalt: a.yaml}": `"default"`,
	} {
		_, err := loadWith(t, text, map[string]string{"empty.yaml": "# nothing\n"})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestAClaimCommandGivesVariables(t *testing.T) {
	const text = `hooks: {claim: {command: [sh, claim, "{cluster}", "{kubeconfig}"], variables: [IP]}}`
	for script, want := range map[string]string{
		`echo "{\"IP\": \"$1 $2\"}"`: "map[IP:c file] <nil>",
		`echo IP=192.0.2.1`:          "must print one JSON object",
		`exit 3`:                     "exit status 3",
	} {
		env := &runner.Env{KubeconfigPath: "file"}
		claim := prepareWith(t, text, map[string]string{"claim": script}, Overrides{}, env).Claim
		got := fmt.Sprint(claim.Make(t.Context(), types.NamespacedName{Namespace: "ns", Name: "c"}))
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s", script, got)
		}
	}
}

func TestOnlyACloudThatMayBeRealGetsLongBounds(t *testing.T) {
	local := func(realCloud bool) *runner.Env {
		env := &runner.Env{Proxied: true}
		env.Host = &hostapi.Host{RealCloud: realCloud}
		return env
	}
	for name, test := range map[string]struct {
		text string
		env  *runner.Env
		want string
	}{
		"an existing cluster":   {"", &runner.Env{}, "5m0s"},
		"local, with a way out": {"", local(true), "5m0s"},
		"local":                 {"", local(false), "20s"},
		"a built-in provider":   {"base: capd-inmemory", &runner.Env{}, "20s"},
		"CAPD":                  {"component: infrastructure-docker", &runner.Env{}, "20s"},
		"a simulator":           {"simulatedCloud: true", &runner.Env{}, "20s"},
		"the profile's own":     {`intervals: {default/wait-no-leak: ["7s"]}`, &runner.Env{}, "7s"},
	} {
		got, err := prepareWith(t, test.text, nil, Overrides{}, test.env).Intervals.Bound("a/b", "wait-no-leak")
		if got.String() != test.want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestAV1Beta1TemplateStandsInOnlyForItsOwn(t *testing.T) {
	old := Overrides{CoreVersion: kube.OldCoreVersion}
	files := map[string]string{"cluster.yaml": clusterWithData}
	for text, want := range map[string]string{
		"base: capd-inmemory": "",
		"base: vsphere-sim":   "needs Cluster API v1.11",
		"base: capd-inmemory\ntemplates: {default: cluster.yaml}": "needs Cluster API v1.11",
	} {
		for _, flavor := range []string{"default", "upgrades", "topology"} {
			s := chaos.Scenario{Cluster: chaos.Shape{Flavor: flavor}}
			got := prepareWith(t, text, files, old, nil).SkipReason(s)
			if !strings.Contains(got, want) || (got == "") != (want == "") {
				t.Errorf("%s, %s: got %q", text, flavor, got)
			}
		}
	}
}
