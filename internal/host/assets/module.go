package assets

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/capsize-e2e/capsize/config"
	"github.com/capsize-e2e/capsize/internal/sys/process"
)

const platform = runtime.GOOS + "-" + runtime.GOARCH

// A pin is the Go module in which a program is built.
type pin struct {
	// name is that of its files in config/pins.
	name string
	// generated is the go.mod of one that has no files there. The go command adds what that requires.
	generated string
}

// file returns the pin's go.mod or go.sum, by its extension.
func (p pin) file(extension string) ([]byte, error) {
	switch {
	case p.generated == "":
		return fs.ReadFile(config.Files(), "pins/"+p.name+extension)
	case extension == ".mod":
		return []byte(p.generated), nil
	default:
		return nil, nil
	}
}

// key names a cache entry after all that decides its content.
func (p pin) key(name, flags string) (string, error) {
	mod, err := p.file(".mod")
	if err != nil {
		return "", fmt.Errorf("reading the pin of %s: %w", name, err)
	}
	return fmt.Sprintf("%s-%s-%.6x", name, platform, sha256.Sum256(append(mod, flags...))), nil
}

// run writes the module in a folder, and runs the go command there.
func (p pin) run(ctx context.Context, dir string, args ...string) ([]byte, error) {
	for _, extension := range []string{".mod", ".sum"} {
		data, err := p.file(extension)
		if err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(dir, "go"+extension), data, 0o644); err != nil {
			return nil, err
		}
	}
	mode := "readonly"
	if p.generated != "" {
		mode = "mod"
	}
	cmd := process.Command(ctx, "go", args...)
	cmd.Dir = dir
	// With GOTMPDIR here, a killed build's files go when the entry is next tried.
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-mod="+mode+" -buildvcs=false",
		"GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH, "GOTMPDIR="+dir)
	return process.Output(cmd)
}

// download returns the folder of a module's source. The module is one that the pin requires, or has @VERSION.
func (p pin) download(ctx context.Context, module, scratch string) (string, error) {
	// With -json, the cause of a failure would not be on standard error.
	if _, err := p.run(ctx, scratch, "mod", "download", module); err != nil {
		return "", fmt.Errorf("the Go module %s cannot be had: %w", module, err)
	}
	out, err := p.run(ctx, scratch, "mod", "download", "-json", module)
	if err != nil {
		return "", err
	}
	var download struct{ Dir string }
	if err := json.Unmarshal(out, &download); err != nil {
		return "", fmt.Errorf("finding the source of %s: %w", module, err)
	}
	return download.Dir, nil
}
