package images

import (
	"archive/tar"
	"compress/gzip"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// An image is a name, a config and the tar files of its layers.
type image struct {
	name   string
	config v1.Config
	layers []string
}

// writeArchive writes images in the form that docker load and ctr import take.
func writeArchive(file string, compression int, images ...image) error {
	built, layers := map[name.Reference]v1.Image{}, map[string]v1.Layer{}
	for _, i := range images {
		tag, err := name.NewTag(i.name)
		if err != nil {
			return err
		}
		i.config.Env = append(i.config.Env, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
		assembled, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: i.config, RootFS: v1.RootFS{Type: "layers"}})
		for _, layer := range i.layers {
			if err == nil && layers[layer] == nil {
				layers[layer], err = tarball.LayerFromFile(layer, tarball.WithCompressionLevel(compression), tarball.WithCompressedCaching)
			}
			if err == nil {
				assembled, err = mutate.AppendLayers(assembled, layers[layer])
			}
		}
		if err != nil {
			return fmt.Errorf("assembling %s: %w", i.name, err)
		}
		built[tag] = assembled
	}
	return tarball.MultiRefWriteToFile(file, built)
}

// writeLayer writes a layer with /tmp and some programs, by their paths in it and on this machine.
func writeLayer(file string, programs map[string]string) (err error) {
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	layer := tar.NewWriter(out)
	defer func() { err = errors.Join(err, layer.Close(), out.Close()) }()
	if err := layer.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777}); err != nil {
		return err
	}
	for _, target := range slices.Sorted(maps.Keys(programs)) {
		if err := addProgram(layer, path.Clean(target[1:]), programs[target]); err != nil {
			return err
		}
	}
	return nil
}

func addProgram(layer *tar.Writer, name, source string) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err == nil {
		err = layer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: info.Size()})
	}
	if err == nil {
		_, err = io.Copy(layer, in)
	}
	return err
}

// WriteManager writes, in a folder, an archive of an image that holds one static program, and returns its path.
func WriteManager(dir, imageName, binary string) (string, error) {
	if err := Static(binary); err != nil {
		return "", err
	}
	layer, archive := filepath.Join(dir, "layer.tar"), filepath.Join(dir, archiveName)
	defer os.Remove(layer)
	if err := writeLayer(layer, map[string]string{"/manager": binary}); err != nil {
		return "", err
	}
	return archive, writeArchive(archive, gzip.NoCompression, image{name: imageName, config: v1.Config{Entrypoint: []string{"/manager"}}, layers: []string{layer}})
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
