package assets

import (
	"context"
	"encoding/json"
	"fmt"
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
	key, err := pinKey(m.Name+"-components", m.pin, "")
	if err != nil {
		return nil, err
	}
	path, err := s.file(ctx, key, name, "rendering the manifests of "+m.Name, func(out, scratch string) error {
		source, err := moduleDir(ctx, m.pin, m.module, scratch)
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
	return moduleDir(ctx, "cluster-api", "sigs.k8s.io/kind", scratch)
}

func moduleDir(ctx context.Context, pin, module, scratch string) (string, error) {
	out, err := goInPin(ctx, pin, scratch, "mod", "download", "-json", module)
	if err != nil {
		return "", err
	}
	var download struct{ Dir string }
	if err := json.Unmarshal(out, &download); err != nil {
		return "", fmt.Errorf("finding the source of %s: %w", module, err)
	}
	return download.Dir, nil
}

// Kustomize renders a kustomization.
func Kustomize(dir string) ([]byte, error) {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}
