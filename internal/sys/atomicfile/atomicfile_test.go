package atomicfile_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/capsize-e2e/capsize/internal/sys/atomicfile"
)

func TestAReaderSeesTheOldFileOrTheNewOneWhole(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	if err := atomicfile.Write(path, []byte("the old text"), 0o644); err != nil {
		t.Fatal(err)
	}
	reader, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	if err := atomicfile.Write(path, []byte("new"), 0o600); err != nil {
		t.Fatal(err)
	}

	if got, err := io.ReadAll(reader); string(got) != "the old text" {
		t.Errorf("an earlier reader got %q and %v", got, err)
	}
	if got, err := os.ReadFile(path); string(got) != "new" {
		t.Errorf("a later reader got %q and %v", got, err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("got %v and %v, want the new mode", info, err)
	}
	if files, err := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("the folder has %v: %v", files, err)
	}
}

func TestAFailedWriteLeavesTheFileAsItWas(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := atomicfile.Write(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	// Unlike a lack of permission, a folder in the way stops root too.
	if err := os.Mkdir(path+".partial", 0o700); err != nil {
		t.Fatal(err)
	}
	if err := atomicfile.Write(path, []byte("new"), 0o600); err == nil {
		t.Error("got no error")
	}
	if got, err := os.ReadFile(path); string(got) != "old" {
		t.Errorf("got %q and %v", got, err)
	}
}
