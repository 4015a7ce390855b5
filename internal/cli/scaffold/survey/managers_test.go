package survey

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/capsize-e2e/capsize/internal/cli/scaffold/repotest"
)

type files = repotest.Files

const infrastructure = "infrastructure.cluster.x-k8s.io"

func read(t *testing.T, dir string) (*Provider, error) {
	t.Helper()
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	return Read(t.Context(), root)
}

func mustRead(t *testing.T, dir string) *Provider {
	t.Helper()
	p, err := read(t, dir)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func expectProblem(t *testing.T, p *Provider, want string) {
	t.Helper()
	got := strings.Join(p.Problems, "\n")
	if !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("the problems are %q, want %q", got, want)
	}
}

func release(label, group, kind string) string {
	return repotest.CRDs(group, kind) + repotest.Deployment(label)
}

func TestManagersAreFoundByContent(t *testing.T) {
	const usual = "infrastructure-acme config/default: go build -o bin/manager ."
	acme := repotest.Acme()
	ipamCopy := release("ipam-acme", "ipam.cluster.x-k8s.io", "OtherPool")
	bootstrap := repotest.Manager("a/config", "bootstrap-k9", "bootstrap", "K9Config")
	controlPlane := repotest.Manager("b/config", "control-plane-k9", "controlplane", "K9ControlPlane")
	for name, c := range map[string]struct {
		repo files
		want []string
	}{
		"the usual layout": {acme, []string{usual}},
		"beside copies, stale output and overlays": {acme.With(files{
			"deps/ipam.yaml":                ipamCopy,
			"out/c.yaml":                    release("infrastructure-acme", infrastructure, "AcmeCluster"),
			"config/dev/kustomization.yaml": acme["config/default/kustomization.yaml"],
		}), []string{usual}},
		"a components file, named by the module": {files{
			"go.mod":          "module example.com/cluster-api-provider-big-cloud/v3\n",
			"deploy/all.yml":  release("", infrastructure, "BigCluster"),
			"cmd/a/main.go":   "package main\n\nfunc main() {}\n",
			"cmd/it's/run.go": repotest.Main,
		}, []string{`infrastructure-big-cloud deploy/all.yml: go build -o bin/manager './cmd/it'"'"'s'`}},
		"named by Tilt, with a group of its own and no Go": {files{
			"tilt-provider.json": "[{\n\t\"name\": \"Rusty\"\n}]",
			"all.yaml":           release("", "infrastructure.example.com", "RustyMachineTemplate"),
		}, []string{"infrastructure-rusty all.yaml: "}},
		"a module in a folder": {acme.With(files{
			"main.go":                 "",
			"src/go.mod":              "module acme\n",
			"src/cmd/manager/main.go": repotest.Main,
		}), []string{"infrastructure-acme config/default: go build -C ./src -o ../bin/manager ./cmd/manager"}},
		"two managers": {bootstrap.With(controlPlane).With(files{
			"a/main.go": repotest.Main,
			"b/main.go": repotest.Main,
		}), []string{
			"control-plane-k9 b/config/default: go build -o bin/control-plane-k9 ./b",
			"bootstrap-k9 a/config/default: go build -o bin/bootstrap-k9 ./a",
		}},
		"a label with no type": {
			repotest.Manager("config", "charts", "addons", "Chart"), []string{"addon-charts config/default: "},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, m := range mustRead(t, c.repo.Write(t)).Managers {
				got = append(got, fmt.Sprintf("%s %s: %s", m.Component(), m.Manifests, m.Build))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAFolderThatIsNoProviderIsRefused(t *testing.T) {
	own := release("", infrastructure, "AcmeCluster")
	for name, c := range map[string]struct {
		repo files
		want string
	}{
		"another operator": {files{"all.yaml": release("", "example.com", "Widget")}, "no Cluster API provider"},
		"only in folders that do not count": {files{
			"vendor/a.yaml": own, ".cache/a.yaml": own, "pkg/testdata/a.yaml": own, "test/a.yaml": own,
			"a\nb.yaml": own,
		}, "no Cluster API provider"},
		"a user of a provider": {files{
			"aws/components.yaml":    release("infrastructure-aws", infrastructure, "AWSCluster"),
			"aws/kustomization.yaml": "resources: [components.yaml]\n",
		}, "a copy"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := read(t, c.repo.Write(t)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestKustomizationsWithTrouble(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a remote resource was fetched")
	}))
	defer server.Close()
	for resource, want := range map[string]string{
		server.URL + "/a.yaml": "has a remote resource",
		"generated.yaml":       `needs "generated.yaml"`,
		"../../../above.yaml":  "not in the repository",
		"../../go.mod":         "outside its folder",
		"../default":           "", // A cycle must not hang.
	} {
		repo := repotest.Acme().With(files{
			"config/crd/kustomization.yaml": "resources: [crds.yaml, '" + resource + "']\n",
			"../above.yaml":                 repotest.Deployment(""),
		})
		expectProblem(t, mustRead(t, repo.Write(t)), want)
	}
}

func TestOnlyRegularFilesInsideAreRead(t *testing.T) {
	dir := files{"README": "text", "../outside/all.yaml": release("", infrastructure, "AcmeCluster")}.Write(t)
	for name, target := range map[string]string{"all.yaml": "../outside/all.yaml", "config": "../outside"} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	if err := syscall.Mkfifo(filepath.Join(dir, "pipe.yaml"), 0o600); err != nil {
		t.Fatal(err)
	}
	if p, err := read(t, dir); err == nil {
		t.Errorf("found %s through a link", p.Managers[0].Manifests)
	}
}

func TestCloudURLsComeFromTheManagersSource(t *testing.T) {
	repo := repotest.Acme().With(files{
		"cloud/a.go":      "package a\nconst v = \"ACME_API_URL\"\nvar _ = os.Getenv(\"OTEL_ENDPOINT\")\n",
		"cloud/b.go":      "package a\ntype c struct{ E string `env:\"DNS_ENDPOINT\"` }\n",
		"cloud/a_test.go": "package a\nvar _ = os.Getenv(\"TEST_URL\")\n",
	})
	got := mustRead(t, repo.Write(t)).CloudURLs
	if want := []string{"ACME_API_URL", "DNS_ENDPOINT"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
