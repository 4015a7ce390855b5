package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/host/assets"
)

// useProxy makes a module proxy that has some versions of example.com/ipam, and nothing else.
func useProxy(t *testing.T, versions ...string) {
	root := t.TempDir()
	files := map[string]string{"list": strings.Join(versions, "\n")}
	for _, version := range versions {
		files[version+".info"] = `{"Version": "` + version + `"}`
		files[version+".mod"] = "module example.com/ipam\n"
	}
	dir := filepath.Join(root, "example.com", "ipam", "@v")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("GOPROXY", "file://"+root)
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOMODCACHE", t.TempDir())
}

func TestAProviderWithOnlyMarkersGetsItsHighestLine(t *testing.T) {
	useProxy(t, "v1.0.3", "v1.0.10", "v1.1.0", "v1.2.0-rc.0")
	for markers, want := range map[string]string{
		"example.com/ipam@v0.9 example.com/ipam@v1.0":                "v1.0.10",
		"example.com/ipam@latest":                                    "v1.2.0-rc.0",
		"example.com/ipam@latest-v1.2":                               "v1.2.0-rc.0",
		"sigs.k8s.io/cluster-api@v1.14 sigs.k8s.io/cluster-api@v1.9": assets.ClusterAPIVersion,
	} {
		var provider e2econfig.Provider
		for marker := range strings.FieldsSeq(markers) {
			name := "{go://" + marker + "}"
			release := e2econfig.Release{Name: name, Value: name + "/components.yaml"}
			provider.Versions = append(provider.Versions, release)
		}
		latest, err := provider.Latest()
		if err != nil {
			t.Fatal(err)
		}
		got, err := ResolveMarker(t.Context(), latest)
		if err != nil || got.Name != want || got.Value != want+"/components.yaml" {
			t.Errorf("%s: got %+v, %v", markers, got, err)
		}
	}
}
