package e2econfig_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
)

func load(t *testing.T, content string) *e2econfig.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "e2e.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := e2econfig.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestAMistakeInTheProvidersShowsOnlyWhenTheyAreAskedFor(t *testing.T) {
	config := load(t, "providers: none")
	if _, err := config.Installation(); err == nil {
		t.Error("providers that are no list were accepted")
	}
}

func TestOnlyTheLatestReleaseNeedsItsFiles(t *testing.T) {
	config := load(t, `
providers:
  - name: mine
    files: [{sourcePath: shared.yaml, targetName: metadata.yaml}, {sourcePath: template.yaml}]
    versions:
      - {name: "{go://example.com/mine@v9}", value: "https://example.com/components.yaml"}
      - {name: v1.10.0, value: "file://new.yaml"}
      - {name: v1.9.0, value: old.yaml, files: [{sourcePath: e2e.yaml}]}
`)
	installation, err := config.Installation()
	if err != nil {
		t.Fatal(err)
	}
	provider := installation.Providers[0]
	latest, err := provider.Latest()
	if err != nil {
		t.Fatal(err)
	}
	if got := installation.AbsentFilesOf(provider, latest); !slices.Equal(got, []string{"new.yaml", "shared.yaml"}) {
		t.Errorf("%s lacks %q", latest.Name, got)
	}
	all := []string{"new.yaml", "old.yaml", "shared.yaml", "template.yaml"}
	if got := installation.AbsentFiles(); !slices.Equal(got, all) {
		t.Errorf("the config lacks %q, want %q", got, all)
	}
}
