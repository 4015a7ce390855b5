package pod

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A projection puts a Secret's or a ConfigMap's keys in a volume: those in items, or else all.
type projection struct {
	reference
	items []corev1.KeyToPath
}

func (r *resolver) resolveVolumes() error {
	for _, mount := range r.Container.VolumeMounts {
		i := slices.IndexFunc(r.volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })
		if i < 0 {
			r.lacks(reference{}, "the volume "+mount.Name)
			continue
		}
		projections := projectionsOf(r.volumes[i])
		if len(projections) == 0 {
			continue
		}
		files, err := r.project(projections)
		if err != nil {
			return err
		}
		r.mount(mount, files)
	}
	return nil
}

// projectionsOf returns none for the other kinds of volume, which hold nothing from the manifests.
func projectionsOf(volume corev1.Volume) []projection {
	var projections []projection
	if s := volume.Secret; s != nil {
		projections = append(projections, projection{reference{"Secret", s.SecretName, s.Optional}, s.Items})
	}
	if c := volume.ConfigMap; c != nil {
		projections = append(projections, projection{reference{"ConfigMap", c.Name, c.Optional}, c.Items})
	}
	if volume.Projected == nil {
		return projections
	}
	for _, source := range volume.Projected.Sources {
		if s := source.Secret; s != nil {
			projections = append(projections, projection{reference{"Secret", s.Name, s.Optional}, s.Items})
		}
		if c := source.ConfigMap; c != nil {
			projections = append(projections, projection{reference{"ConfigMap", c.Name, c.Optional}, c.Items})
		}
	}
	return projections
}

// project returns a volume's files, by their paths in it.
func (r *resolver) project(projections []projection) (Data, error) {
	files := Data{}
	for _, p := range projections {
		data, err := r.load(p.reference)
		if err != nil {
			return nil, err
		}
		if len(p.items) == 0 {
			maps.Copy(files, data)
		}
		for _, item := range p.items {
			if content, found := r.pick(p.reference, data, item.Key); found {
				files[item.Path] = content
			}
		}
	}
	return files, nil
}

// mount makes each path absolute and clean, so that none can lead out of the folder that it is written in.
func (r *resolver) mount(mount corev1.VolumeMount, files Data) {
	mountPath := path.Join("/", mount.MountPath)
	subPath := path.Join("/", mount.SubPath)
	r.mounts = append(r.mounts, mountPath)
	for name, content := range files {
		inVolume := path.Join("/", name)
		if isWithin(inVolume, subPath) {
			r.Files[path.Join(mountPath, strings.TrimPrefix(inVolume, subPath))] = content
		}
	}
}

func isWithin(file, dir string) bool {
	return file == dir || strings.HasPrefix(file, strings.TrimSuffix(dir, "/")+"/")
}

// WriteFiles writes the files under a folder that stands for the pod's root.
func (c Contents) WriteFiles(root string) error {
	for name, content := range c.Files {
		file := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return fmt.Errorf("writing a volume: %w", err)
		}
		if err := os.WriteFile(file, content, 0o600); err != nil {
			return fmt.Errorf("writing a volume: %w", err)
		}
	}
	return nil
}

// Relocate returns an argument or a variable's value with its path, if that is in a volume, moved under root.
func (c Contents) Relocate(root, text string) string {
	flag := ""
	value := text
	if name, rest, hasValue := strings.Cut(text, "="); hasValue && strings.HasPrefix(text, "-") {
		flag = name + "="
		value = rest
	}
	inVolume := slices.ContainsFunc(c.mounts, func(mount string) bool { return isWithin(value, mount) })
	if !inVolume {
		return text
	}
	return flag + root + value
}
