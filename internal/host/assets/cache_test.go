package assets

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestADamagedEntryIsNamedAndRebuilt(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	program, err := os.ReadFile(self)
	must(t, err)
	contents := map[string][]byte{"program": program, "program.yaml": []byte("kind: Deployment")}
	halve := func(path string) error { return os.Truncate(path, int64(len(contents[filepath.Base(path)])/2)) }
	alter := func(path string) error {
		altered := bytes.Clone(contents[filepath.Base(path)])
		altered[len(altered)/2]++
		return os.WriteFile(path, altered, 0o700)
	}
	disable := func(path string) error { return os.Chmod(path, 0o600) }
	for name, test := range map[string]struct {
		file   string
		damage func(string) error
		// old means that a release which kept no checksums made the entry.
		old bool
	}{
		"whole":                {file: "program"},
		"missing":              {file: "program", damage: os.Remove},
		"cut":                  {file: "program", damage: halve},
		"altered":              {file: "program", damage: alter},
		"not executable":       {file: "program", damage: disable},
		"altered manifests":    {file: "program.yaml", damage: alter},
		"old, whole":           {file: "program", old: true},
		"old, whole manifests": {file: "program.yaml", old: true},
		"old, missing":         {file: "program", damage: os.Remove, old: true},
		"old, cut":             {file: "program", damage: halve, old: true},
		"old, not executable":  {file: "program", damage: disable, old: true},
	} {
		t.Run(name, func(t *testing.T) {
			var said strings.Builder
			store := &Store{Cache: t.TempDir(), Progress: func(text string) { said.WriteString(text) }}
			dir := filepath.Join(store.Cache, "key")
			path := filepath.Join(dir, test.file)
			fills := 0
			fill := func(out, _ string) error {
				fills++
				return os.WriteFile(filepath.Join(out, test.file), contents[test.file], 0o700)
			}
			use := func() {
				_, err := store.Entry(t.Context(), "key", "testing", fill)
				must(t, err)
			}
			if test.old {
				must(t, errors.Join(os.Mkdir(dir, 0o700), fill(dir, "")))
			} else {
				use()
			}
			wantFills := 1
			if test.damage != nil {
				must(t, test.damage(path))
				wantFills++
			}
			use()
			use()
			named := strings.Contains(said.String(), dir+" is damaged")
			if fills != wantFills || named != (test.damage != nil) {
				t.Fatalf("it was filled %d times, and said %q", fills, &said)
			}

			// Whoever made the entry, from its first use on any change shows.
			must(t, alter(path))
			use()
			if got, _ := os.ReadFile(path); !bytes.Equal(got, contents[test.file]) {
				t.Error("a later change was not mended")
			}
		})
	}
}

func TestAnOldEntryThatLostOneOfItsFilesIsRebuilt(t *testing.T) {
	store := &Store{Cache: t.TempDir(), Progress: func(string) {}}
	dir := filepath.Join(store.Cache, "key")
	must(t, errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "other.yaml"), nil, 0o600)))
	path, err := store.file(t.Context(), "key", "lost.yaml", "testing", func(out, _ string) error {
		return os.WriteFile(filepath.Join(out, "lost.yaml"), nil, 0o600)
	})
	must(t, err)
	_, err = os.Stat(path)
	must(t, err)
}
