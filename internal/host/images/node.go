package images

import (
	"compress/gzip"
	"context"
	_ "embed" // for the node's script
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/sys/process"
)

//go:embed node.sh
var nodeScript string

const (
	nodePackages = "systemd,dbus,containerd,runc,containernetworking-plugins," +
		"conntrack,iptables,nftables,iproute2,ethtool,kmod,jq,procps"
	// The base of the images inside a node has glibc's loader, kube-proxy's iptables and a pause program.
	basePackages = "iptables,catatonit"
	// Extracting runs no package script, so what update-alternatives would do is done here.
	iptablesLinks = `for p in iptables ip6tables; do for s in "" -save -restore; do ` +
		`ln -s xtables-legacy-multi "$1/usr/sbin/$p$s"; done; done`
	pauseImage = "registry.k8s.io/pause:3.10.1"
)

// buildNode gathers in the stage what node.sh needs, and has it turn a Debian root into a kind node.
func buildNode(ctx context.Context, store *assets.Store, name, out, stage string) error {
	if err := stageKindFiles(ctx, store, stage); err != nil {
		return err
	}
	if err := stagePrograms(ctx, store, stage); err != nil {
		return err
	}
	version, err := nodeVersion(ctx, store)
	if err != nil {
		return err
	}
	if err := stageInnerImages(ctx, store, stage, version); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(stage, "node.sh"), []byte(nodeScript), 0o755); err != nil {
		return err
	}
	root := filepath.Join(stage, "root.tar")
	env := []string{"STAGE=" + stage, "KUBERNETES_VERSION=" + version, "PAUSE_IMAGE=" + pauseImage}
	options := []string{"--variant=minbase", "--include=" + nodePackages, `--customize-hook="$STAGE/node.sh" "$1"`}
	if err := debian(ctx, root, env, options...); err != nil {
		return err
	}
	return writeArchive(filepath.Join(out, archiveName), gzip.NoCompression, image{
		name: name,
		config: v1.Config{
			Entrypoint: []string{"/usr/local/bin/entrypoint", "/sbin/init"},
			Env:        []string{"container=docker"},
			StopSignal: "SIGRTMIN+3",
		},
		layers: []string{root},
	})
}

func stageKindFiles(ctx context.Context, store *assets.Store, stage string) error {
	source, err := store.KindSource(ctx, stage)
	if err != nil {
		return err
	}
	files := os.DirFS(filepath.Join(source, "images", "base", "files"))
	return os.CopyFS(filepath.Join(stage, "kind"), files)
}

// stagePrograms links those that run on the node itself.
func stagePrograms(ctx context.Context, store *assets.Store, stage string) error {
	bin := filepath.Join(stage, "bin")
	if err := os.Mkdir(bin, 0o755); err != nil {
		return err
	}
	programs := []assets.Program{
		assets.Kubernetes("kubeadm"),
		assets.Kubernetes("kubelet"),
		assets.Kubernetes("kubectl"),
		assets.Crictl(),
	}
	for _, program := range programs {
		binary, err := store.Path(ctx, program)
		if err != nil {
			return err
		}
		if err := os.Symlink(binary, filepath.Join(bin, program.Name)); err != nil {
			return err
		}
	}
	return nil
}

// nodeVersion is not the pinned one if the user brings the programs.
func nodeVersion(ctx context.Context, store *assets.Store) (string, error) {
	kubeadm := store.Override("kubeadm")
	if kubeadm == "" {
		return assets.KubernetesVersion, nil
	}
	version, err := process.Output(process.Command(ctx, kubeadm, "version", "--output=short"))
	return strings.TrimSpace(string(version)), err
}

// stageInnerImages makes each image that kubeadm names, since its preflight check pulls any that is missing.
func stageInnerImages(ctx context.Context, store *assets.Store, stage, version string) error {
	base := filepath.Join(stage, "base.tar")
	err := debian(ctx, base, nil, "--variant=extract", "--include="+basePackages, "--extract-hook="+iptablesLinks)
	if err != nil {
		return err
	}
	kubeadm := filepath.Join(stage, "bin", "kubeadm")
	list := process.Command(ctx, kubeadm, "config", "images", "list", "--kubernetes-version", version)
	listed, err := process.Output(list)
	if err != nil {
		return err
	}
	names := strings.Fields(string(listed))
	// containerd asks for this one, and another version of kubeadm may name another.
	if !slices.Contains(names, pauseImage) {
		names = append(names, pauseImage)
	}
	var all []image
	for _, name := range names {
		inner, err := innerImage(ctx, store, name, base, stage)
		if err != nil {
			return err
		}
		all = append(all, inner)
	}
	return writeArchive(filepath.Join(stage, "images.tar"), gzip.BestSpeed, all...)
}

// innerImage returns one of kubeadm's images: the base layer, and the program that it is named after.
func innerImage(ctx context.Context, store *assets.Store, name, base, stage string) (image, error) {
	short, _, _ := strings.Cut(path.Base(name), ":")
	// CoreDNS is never started, so its image only has to exist.
	if short == "pause" || short == "coredns" {
		config := v1.Config{Entrypoint: []string{"/usr/bin/catatonit", "-P"}}
		return image{name: name, config: config, layers: []string{base}}, nil
	}
	program := assets.Kubernetes(short)
	if short == "etcd" {
		program = assets.Etcd()
	}
	binary, err := store.Path(ctx, program)
	if err != nil {
		return image{}, err
	}
	layer := filepath.Join(stage, short+".tar")
	if err := writeLayer(layer, map[string]string{"/usr/local/bin/" + short: binary}); err != nil {
		return image{}, err
	}
	return image{name: name, layers: []string{base, layer}}, nil
}
