package images

import (
	"compress/gzip"
	"context"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/capsize-e2e/capsize/internal/host/assets"
)

// OfManager returns the archive of an image that is made from a manager's binary.
func OfManager(ctx context.Context, store *assets.Store, m assets.Manager) (string, error) {
	binary, err := store.Path(ctx, m.Program)
	if err != nil {
		return "", err
	}
	sum, err := digest(binary)
	if err != nil {
		return "", err
	}
	name := Manager(m)
	return cachedArchive(ctx, store, cacheKey(m.Name, name, sum), name, func(out, _ string) error {
		_, err := WriteManager(out, name, binary)
		return err
	})
}

// WriteManager writes, in a folder, an archive of an image that holds one static program, and returns its path.
func WriteManager(dir, imageName, binary string) (string, error) {
	if err := Static(binary); err != nil {
		return "", err
	}
	layer := filepath.Join(dir, "layer.tar")
	defer os.Remove(layer)
	if err := writeLayer(layer, map[string]string{"/manager": binary}); err != nil {
		return "", err
	}
	archive := filepath.Join(dir, archiveName)
	err := writeArchive(archive, gzip.NoCompression, image{
		name:   imageName,
		config: v1.Config{Entrypoint: []string{"/manager"}},
		layers: []string{layer},
	})
	return archive, err
}

// Static says why a program cannot run alone in an image, if it cannot.
func Static(binary string) error {
	program, err := elf.Open(binary)
	if err != nil {
		return fmt.Errorf("%s cannot go in an image, since it is not a Linux program: %w", binary, err)
	}
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return fmt.Errorf("%s cannot go in an image, since it needs a C library: build it with CGO_ENABLED=0", binary)
	}
	return nil
}
