package scaffold

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/scaffold/repotest"
	"github.com/capsize-e2e/capsize/internal/cli/scaffold/survey"
	"github.com/capsize-e2e/capsize/internal/cli/validate"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
)

type files = repotest.Files

// built are the programs that a user makes before a run.
func built() files { return files{"bin/manager": "program", "bin/fake-cloud": "program"} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// initIn returns the profile's path and text, and the summary.
func initIn(t *testing.T, dir string) (path, text, summary string) {
	t.Helper()
	summary, err := Init(t.Context(), dir)
	must(t, err)
	path = filepath.Join(dir, fileName)
	data, err := os.ReadFile(path)
	must(t, err)
	return path, string(data), summary
}

func forecastIn(t *testing.T, dir string) forecast {
	t.Helper()
	root, err := os.OpenRoot(dir)
	must(t, err)
	defer root.Close()
	p, err := survey.Read(t.Context(), root)
	must(t, err)
	f, err := forecastFor(p)
	must(t, err)
	return f
}

// expectToRun holds a forecast against what capsize run would select.
func expectToRun(t *testing.T, path string, want []string) {
	t.Helper()
	provider, err := framework.LoadProvider(path)
	must(t, err)
	cases, err := framework.Select(framework.Options{Providers: []*framework.Provider{provider}})
	must(t, err)
	var got []string
	for _, c := range cases {
		if c.Skip == "" {
			got = append(got, c.Scenario.Name)
		}
	}
	if len(got) == 0 || len(without(got, want))+len(without(want, got)) > 0 {
		t.Errorf("a run selects %q, and the forecast is %q", got, want)
	}
}

func TestTheProfileValidatesAndRunsWhatItSays(t *testing.T) {
	for name, repo := range map[string]files{
		"infrastructure": repotest.Acme(),
		"IPAM":           repotest.Manager("config", "ipam-pool", "ipam", "Pool"),
		"a class named by a variable": repotest.Acme().With(files{
			"templates/cluster-template.yaml": repotest.Topology("${CLASS}"),
			"class.yaml":                      repotest.Class("${CLASS}"),
		}),
	} {
		t.Run(name, func(t *testing.T) {
			dir := repo.With(built()).Write(t)
			path, _, _ := initIn(t, dir)
			finding, err := validate.Files{}.Check(path)
			if err != nil || len(finding.Warnings) > 0 {
				t.Fatal(err, finding.Warnings)
			}
			expectToRun(t, path, forecastIn(t, dir).now)
		})
	}
}

// This follows the advice in the file, one addition after another.
func TestEachSuggestionValidatesAndUnlocksWhatItSays(t *testing.T) {
	repo := repotest.Acme().With(built()).With(files{"templates/cluster-template.yaml": repotest.Needing("REGION")})
	dir := repo.Write(t)
	must(t, os.Chmod(filepath.Join(dir, "bin/fake-cloud"), 0o700))
	path, text, _ := initIn(t, dir)
	text = strings.Replace(text, "# REGION:", "REGION:", 1)
	stopsAt := regexp.MustCompile(`(?m)^stopsAt: .*$`)

	f := forecastIn(t, dir)
	want := f.now
	for _, g := range f.gains {
		if g.yaml == "" {
			continue
		}
		commented := "# " + strings.ReplaceAll(g.yaml, "\n", "\n# ")
		if !strings.Contains(text, commented) {
			t.Fatalf("the profile does not suggest %s:\n%s", g.name, text)
		}
		text = strings.Replace(text, commented, g.yaml, 1)
		if g.stopsAt == profile.Ready {
			text = stopsAt.ReplaceAllString(text, "")
		} else if g.stopsAt != "" {
			text = stopsAt.ReplaceAllString(text, "stopsAt: "+string(g.stopsAt))
		}
		must(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := validate.Files{}.Check(path)
		must(t, err)

		want = slices.Concat(want, g.scenarios)
		expectToRun(t, path, want)
	}
}

func TestTheForecastFollowsTheTemplate(t *testing.T) {
	noWorkers := strings.ReplaceAll(repotest.Needing("REGION"), "MachineDeployment", "MachinePool")
	for template, want := range map[string]bool{repotest.Template: true, noWorkers: false} {
		f := forecastIn(t, repotest.Acme().With(files{"templates/cluster-template.yaml": template}).Write(t))
		got := !slices.Contains(f.never, "node/hung-kubelet")
		if got != want {
			t.Errorf("unlocking node/hung-kubelet is %t, want %t", got, want)
		}
	}
}

func TestTheForecastKnowsWhatAnOlderAPIVersionRulesOut(t *testing.T) {
	older := strings.ReplaceAll(repotest.Template, "cluster.x-k8s.io/v1beta2", "cluster.x-k8s.io/v1beta1")
	for template, want := range map[string]bool{repotest.Template: true, older: false} {
		f := forecastIn(t, repotest.Acme().With(files{"templates/cluster-template.yaml": template}).Write(t))
		got := !slices.Contains(f.never, "infraref/unknown-kind")
		if got != want {
			t.Errorf("unlocking infraref/unknown-kind is %t, want %t", got, want)
		}
	}
}

func TestScenariosAreNamedAsSelectors(t *testing.T) {
	f := forecast{all: []string{"a/x", "a/y/1", "b/x/1", "b/x/2", "b/y/1", "b/y/2"}}
	if got, want := f.describe(f.all[:5]), "5 (a/*, b/x, b/y/1)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTextFromTheRepositoryIsQuoted(t *testing.T) {
	const templatePath = "it's: #here/[t].yaml"
	for _, value := range []string{"true", "null", "010", `a: "b" # \c`, "*a", "é"} {
		repo := repotest.Acme().With(files{
			"templates/cluster-template.yaml": "",
			templatePath:                      repotest.Needing("REGION"),
			"e2e.yaml":                        "intervals: {}\nvariables: {REGION: " + strconv.Quote(value) + "}\n",
			"config/crd/kustomization.yaml":   `resources: [crds.yaml, "a\nnote: added\u2028note: added\e[2J"]`,
		})
		path, text, summary := initIn(t, repo.Write(t))
		p, err := profile.Load(path)
		must(t, err)
		if p.Variables["REGION"] != value || p.Written.Templates["default"] != templatePath || p.Note != "" {
			t.Errorf("%q did not survive:\n%s", value, text)
		}
		if strings.Contains(text+summary, "\x1b") {
			t.Error("a control code got through")
		}
	}
}

func TestTheSummarySaysWhatToDo(t *testing.T) {
	dir := repotest.Acme().With(files{
		"templates/cluster-template.yaml": repotest.Needing("REGION", "ACME_TOKEN"),
		"cloud.go":                        "package main\nvar _ = os.Getenv(\"ACME_URL\")\n",
	}).Write(t)
	must(t, os.Rename(dir, dir+" $two"))
	_, text, summary := initIn(t, dir+" $two")
	cd := "cd '" + dir + " $two'"
	for _, want := range []string{"REGION", "ACME_TOKEN", cd, "go build -o bin/manager .", "order/*"} {
		if !strings.Contains(summary, want) {
			t.Errorf("the summary lacks %q:\n%s", want, summary)
		}
	}
	if !strings.Contains(text, `exports: {ACME_URL: "http://{address}"}`) {
		t.Errorf("the helper does not export the provider's variable:\n%s", text)
	}
}

func TestAnExistingProfileStays(t *testing.T) {
	dir := repotest.Acme().With(files{fileName: "mine"}).Write(t)
	linked := repotest.Acme().Write(t)
	must(t, os.Symlink("absent.yaml", filepath.Join(linked, fileName)))
	for _, dir := range []string{dir, linked} {
		if _, err := Init(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "already exists") {
			t.Errorf("got %v", err)
		}
	}
	if data, _ := os.ReadFile(filepath.Join(dir, fileName)); string(data) != "mine" {
		t.Errorf("the profile is now %q", data)
	}
}
