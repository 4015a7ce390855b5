package assets

import (
	"context"
	"os"
	"path/filepath"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Components returns a manager's manifests, rendered from the config/default in its module.
func (s *Store) Components(ctx context.Context, m Manager) ([]byte, error) {
	name := m.ManifestsName()
	if path := s.Override(name); path != "" {
		s.Progress("using " + path)
		return os.ReadFile(path)
	}
	key, err := m.pin.key(m.Name+"-components", "")
	if err != nil {
		return nil, err
	}
	path, err := s.file(ctx, key, name, "rendering the manifests of "+m.Name, func(out, scratch string) error {
		source, err := m.pin.download(ctx, m.module+"@"+m.Release.Version(), scratch)
		if err != nil {
			return err
		}
		rendered, err := Kustomize(filepath.Join(source, m.dir(), "config", "default"))
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(out, name), rendered, 0o644)
	})
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// KindSource returns the folder of kind's module, which has the files of a node image.
func (s *Store) KindSource(ctx context.Context, scratch string) (string, error) {
	return pin{name: "cluster-api"}.download(ctx, "sigs.k8s.io/kind", scratch)
}

// Kustomize renders a kustomization.
func Kustomize(dir string) ([]byte, error) {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}
