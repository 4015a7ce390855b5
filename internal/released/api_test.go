package released_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"

	"github.com/capsize-e2e/capsize/internal/released"
)

// A release's API is kept as Go declarations, since compiled export data does not outlast a Go upgrade.
func TestTheGoAPIOnlyGrows(t *testing.T) {
	t.Parallel()
	public := publicPackages(t)
	compiled := importerOf(t, public)
	forEachRelease(t, func(t *testing.T, release string) {
		dir := filepath.Join(release, "api")
		if released.IsBeingPinned(release) {
			writeDeclarations(t, dir, public, compiled)
		}
		for _, file := range glob(t, dir, "*.txt") {
			path := module + "/" + strings.ReplaceAll(strings.TrimSuffix(filepath.Base(file), ".txt"), ".", "/")
			if !slices.Contains(public, path) {
				t.Errorf("the package %s has gone", path)
				continue
			}
			today, err := compiled.Import(path)
			must(t, err)
			then := readDeclarations(t, file, path, compiled)
			for _, change := range apidiff.Changes(then, today).Changes {
				if !change.Compatible {
					t.Errorf("%s: %s", path, change.Message)
				}
			}
		}
	})
}

// publicPackages lists those that another module can import.
func publicPackages(t *testing.T) []string {
	const importable = `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`
	paths := strings.Fields(runGo(t, "list", "-f", importable, "./..."))
	return slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path+"/", "/internal/") })
}

// importerOf reads packages from the build cache, where go test has put them already.
func importerOf(t *testing.T, paths []string) types.Importer {
	args := append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)
	archives := map[string]string{}
	for line := range strings.Lines(runGo(t, args...)) {
		path, archive, _ := strings.Cut(strings.TrimSpace(line), " ")
		archives[path] = archive
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(archives[path])
	})
}

func readDeclarations(t *testing.T, file, path string, imports types.Importer) *types.Package {
	positions := token.NewFileSet()
	syntax, err := parser.ParseFile(positions, file, nil, 0)
	must(t, err)
	// An error here means that the declarations use a name that another package no longer has.
	config := types.Config{Importer: imports, IgnoreFuncBodies: true, Error: func(err error) { t.Error(err) }}
	pkg, _ := config.Check(path, positions, []*ast.File{syntax}, nil)
	return pkg
}
