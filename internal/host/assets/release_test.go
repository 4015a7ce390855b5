package assets

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEachReleaseHasCacheEntriesOfItsOwn(t *testing.T) {
	keys := map[string]Release{}
	for _, release := range []Release{"", ClusterAPIVersion, "v1.14.1", "v1.10.10"} {
		key, err := release.CAPD().pin.key("capd", "")
		if err != nil {
			t.Fatal(err)
		}
		keys[key] = release
	}
	if len(keys) != 3 {
		t.Errorf("got %v", keys)
	}
}

func TestAReleaseThatTheProxyLacksIsNamed(t *testing.T) {
	t.Setenv("GOPROXY", "file://"+t.TempDir())
	store := &Store{Cache: t.TempDir(), Progress: func(string) {}}
	_, err := store.Components(t.Context(), Release("v1.11.999").CAPD())
	const want = "the Go module sigs.k8s.io/cluster-api/test@v1.11.999 cannot be had"
	if !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v", err)
	}
}

// CI installs exactly the Go of go.mod, and the go command does not switch toolchains for a -modfile.
func TestNoToolAsksForANewerGoThanTheModule(t *testing.T) {
	goLine := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(regexp.MustCompile(`(?m)^go .*`).Find(data))
	}
	tools, _ := filepath.Glob("../../../tools/*.mod")
	if len(tools) == 0 {
		t.Fatal("no tool was found")
	}
	for _, path := range tools {
		if got, want := goLine(path), goLine("../../../go.mod"); got != want {
			t.Errorf("%s has %q, and go.mod %q", path, got, want)
		}
	}
}
