package images

import (
	"compress/gzip"
	"context"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	haproxyPackages = "haproxy,dash,coreutils"
	// CAPD's configuration asks for more descriptors than many hosts allow.
	haproxyWrapper = "#!/bin/sh\nexec /usr/sbin/haproxy -n 2000 \"$@\"\n"
	// HAProxy needs something to listen on until CAPD writes the real configuration.
	haproxyConfig = "defaults\n  timeout client 5s\nfrontend idle\n  bind 127.0.0.1:9999\n"
)

func buildLoadBalancer(ctx context.Context, name, out, scratch string) error {
	wrapper := filepath.Join(scratch, "wrapper")
	if err := os.WriteFile(wrapper, []byte(haproxyWrapper), 0o644); err != nil {
		return err
	}
	config := filepath.Join(scratch, "config")
	if err := os.WriteFile(config, []byte(haproxyConfig), 0o644); err != nil {
		return err
	}
	root := filepath.Join(scratch, "root.tar")
	if err := debian(ctx, root, nil, "--variant=extract", "--include="+haproxyPackages); err != nil {
		return err
	}
	extra := filepath.Join(scratch, "extra.tar")
	files := map[string]string{
		"/usr/local/sbin/haproxy":            wrapper,
		"/usr/local/etc/haproxy/haproxy.cfg": config,
	}
	if err := writeLayer(extra, files); err != nil {
		return err
	}
	return writeArchive(filepath.Join(out, archiveName), gzip.BestSpeed, image{
		name:   name,
		config: v1.Config{StopSignal: "SIGUSR1"},
		layers: []string{root, extra},
	})
}
