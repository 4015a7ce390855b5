package assets

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/capsize-e2e/capsize/internal/sys/process"
)

// Path returns the path of a program.
func (s *Store) Path(ctx context.Context, p Program) (string, error) {
	if path := s.Override(p.Name); path != "" {
		s.Progress("using " + path)
		return path, nil
	}
	key, err := p.pin.key(p.Name, p.ldflags)
	if err != nil {
		return "", err
	}
	if s.prefersConda(p, key) {
		doing := "fetching " + p.conda + " from conda-forge"
		path, err := s.file(ctx, condaKey(p), p.Name, doing, func(out, scratch string) error {
			return fetchConda(ctx, p.conda, out, scratch)
		})
		if err == nil || ctx.Err() != nil {
			return path, err
		}
		s.Progress(fmt.Sprintf("%v\nbuilding from Go modules instead", err))
	}
	return s.file(ctx, key, p.Name, "building "+p.Name+" from Go modules", func(out, scratch string) error {
		binary := filepath.Join(out, p.Name)
		_, err := p.pin.run(ctx, scratch, "build", "-ldflags=-s -w "+p.ldflags, "-o", binary, p.pkg)
		return err
	})
}

// prefersConda holds if conda-forge's build of a program is in the cache, or can be fetched to spare a build.
func (s *Store) prefersConda(p Program, builtKey string) bool {
	if p.conda == "" {
		return false
	}
	if s.Has(condaKey(p)) {
		return true
	}
	_, err := exec.LookPath("micromamba")
	return err == nil && !s.Has(builtKey)
}

// Version reads a manager's version from its binary, which may be the user's own.
// It returns "" if the binary does not say.
func (m Manager) Version(binary string) string {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return ""
	}
	for _, module := range append(info.Deps, &info.Main) {
		if module.Path == m.module && module.Replace == nil && strings.HasPrefix(module.Version, "v") {
			return module.Version
		}
	}
	return ""
}

func condaKey(p Program) string { return strings.ReplaceAll(p.conda, "-server=", "-") + "-" + platform }

func fetchConda(ctx context.Context, spec, out, scratch string) error {
	prefix := filepath.Join(scratch, "env")
	clientSpec := strings.Replace(spec, "-server", "-client", 1)
	cmd := process.Command(ctx, "micromamba", "create", "--yes", "--quiet", "--always-copy", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", spec, clientSpec)
	if _, err := process.Output(cmd); err != nil {
		return err
	}
	programs, err := filepath.Glob(filepath.Join(prefix, "bin", "kube*"))
	if err != nil || len(programs) == 0 {
		return errors.Join(errors.New("the package holds no Kubernetes program"), err)
	}
	for _, path := range programs {
		if err := os.Rename(path, filepath.Join(out, filepath.Base(path))); err != nil {
			return err
		}
	}
	return nil
}
