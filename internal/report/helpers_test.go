package report_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// saved unpacks real runs on vsphere-sim, which testdata keeps as format version 1 was first written.
func saved(t *testing.T, names ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range names {
		source := filepath.Join("testdata", "v1", name)
		folder := filepath.Join(dir, name)
		must(t, os.CopyFS(folder, os.DirFS(source)))
		packed := readFile(t, filepath.Join(source, timeline.File+".gz"))
		reader, err := gzip.NewReader(bytes.NewReader(packed))
		must(t, err)
		record, err := io.ReadAll(reader)
		must(t, err)
		writeFile(t, filepath.Join(folder, timeline.File), record)
	}
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func writeFile(t *testing.T, path string, data []byte) {
	t.Helper()
	must(t, os.WriteFile(path, data, 0o600))
}

// replace changes the first n matches in a file or, if n is negative, all.
func replace(t *testing.T, path, old, with string, n int) {
	t.Helper()
	writeFile(t, path, bytes.Replace(readFile(t, path), []byte(old), []byte(with), n))
}
