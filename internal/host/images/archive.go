package images

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const (
	archiveName  = "image.tar"
	pathVariable = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// An image is a name, a config and the tar files of its layers.
type image struct {
	name   string
	config v1.Config
	layers []string
}

// writeArchive writes images in the form that docker load and ctr import take.
func writeArchive(file string, compression int, images ...image) error {
	a := assembler{compression: compression, layers: map[string]v1.Layer{}}
	built := map[name.Reference]v1.Image{}
	for _, i := range images {
		tag, err := name.NewTag(i.name)
		if err != nil {
			return err
		}
		assembled, err := a.assemble(i)
		if err != nil {
			return fmt.Errorf("assembling %s: %w", i.name, err)
		}
		built[tag] = assembled
	}
	return tarball.MultiRefWriteToFile(file, built)
}

// An assembler compresses each layer once, however many images have it.
type assembler struct {
	compression int
	layers      map[string]v1.Layer
}

func (a assembler) assemble(i image) (v1.Image, error) {
	i.config.Env = append(i.config.Env, pathVariable)
	assembled, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: runtime.GOARCH,
		Config:       i.config,
		RootFS:       v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	for _, file := range i.layers {
		layer, err := a.layer(file)
		if err != nil {
			return nil, err
		}
		assembled, err = mutate.AppendLayers(assembled, layer)
		if err != nil {
			return nil, err
		}
	}
	return assembled, nil
}

func (a assembler) layer(file string) (v1.Layer, error) {
	if layer, ok := a.layers[file]; ok {
		return layer, nil
	}
	level := tarball.WithCompressionLevel(a.compression)
	layer, err := tarball.LayerFromFile(file, level, tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	a.layers[file] = layer
	return layer, nil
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
	if err != nil {
		return err
	}
	if err := layer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(layer, in)
	return err
}
