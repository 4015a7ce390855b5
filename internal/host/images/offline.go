package images

import (
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	_ "embed" // for the node's script
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/sys/process"
)

//go:embed node.sh
var nodeScript string

const (
	archiveName = "image.tar"
	// recipe is part of every key. Raise it with any change here that the other parts do not show.
	recipe       = "1"
	suite        = "bookworm"
	nodePackages = "systemd,dbus,containerd,runc,containernetworking-plugins,conntrack,iptables,nftables,iproute2,ethtool,kmod,jq,procps"
	// The base of the images inside a node has glibc's loader, kube-proxy's iptables and a pause program.
	basePackages    = "iptables,catatonit"
	haproxyPackages = "haproxy,dash,coreutils"
	pauseImage      = "registry.k8s.io/pause:3.10.1"
	// CAPD's configuration asks for more descriptors than many hosts allow.
	haproxyWrapper = "#!/bin/sh\nexec /usr/sbin/haproxy -n 2000 \"$@\"\n"
	// HAProxy needs something to listen on until CAPD writes the real configuration.
	haproxyConfig = "defaults\n  timeout client 5s\nfrontend idle\n  bind 127.0.0.1:9999\n"
)

func key(name string, parts ...string) string {
	return fmt.Sprintf("image-%s-%.6x", name, sha256.Sum256([]byte(recipe+strings.Join(parts, "\n"))))
}

// nodeKey names the node's image, given the digests of the user's own programs in it.
func nodeKey(own ...string) string {
	parts := []string{suite, nodePackages, basePackages, nodeScript, assets.KubernetesVersion, assets.EtcdVersion, assets.CrictlVersion, assets.KindVersion}
	return key("node", append(parts, own...)...)
}

// ownNodeKey keeps a node with the user's programs apart from the one with the pinned programs.
func ownNodeKey(store *assets.Store) (string, error) {
	var own []string
	for _, program := range assets.NodePrograms() {
		path := store.UsersOwn(program.Name)
		if path == "" {
			continue
		}
		sum, err := digest(path)
		if err != nil {
			return "", err
		}
		own = append(own, program.Name+" "+sum)
	}
	return nodeKey(own...), nil
}

func digest(path string) (string, error) {
	content, err := os.ReadFile(path)
	return fmt.Sprint(sha256.Sum256(content)), err
}

// Built reports whether the offline images are in the cache.
func Built(store *assets.Store) bool {
	own, err := ownNodeKey(store)
	return store.Has(nodeKey()) || err == nil && store.Has(own)
}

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
	dir, err := store.Entry(ctx, key(m.Name, Manager(m), sum), "building the image "+Manager(m), func(out, _ string) error {
		_, err := WriteManager(out, Manager(m), binary)
		return err
	})
	return filepath.Join(dir, archiveName), err
}

// Offline returns images built from Debian's packages and the pinned programs, building those that the cache lacks.
func Offline(ctx context.Context, store *assets.Store) (Set, error) {
	node, err := ownNodeKey(store)
	if err != nil {
		return Set{}, err
	}
	haproxyKey := key("haproxy", suite, haproxyPackages, haproxyWrapper, haproxyConfig)
	tag := func(key string) string { return key[strings.LastIndex(key, "-")+1:] }
	set := Set{Node: "capsize.local/node:" + tag(node), LoadBalancer: "capsize.local/haproxy:" + tag(haproxyKey), Archives: map[string]string{}}
	add := func(name, key string, build func(out, scratch string) error) error {
		dir, err := store.Entry(ctx, key, "building the image "+name, build)
		set.Archives[name] = filepath.Join(dir, archiveName)
		return err
	}
	for _, m := range assets.Managers() {
		if set.Archives[Manager(m)], err = OfManager(ctx, store, m); err != nil {
			return set, err
		}
	}
	if err := add(set.LoadBalancer, haproxyKey, func(out, scratch string) error { return buildLoadBalancer(ctx, set.LoadBalancer, out, scratch) }); err != nil {
		return set, err
	}
	return set, add(set.Node, node, func(out, scratch string) error { return buildNode(ctx, store, set.Node, out, scratch) })
}

// debian makes a root file system as a tar file.
func debian(ctx context.Context, out string, env []string, options ...string) error {
	if _, err := exec.LookPath("mmdebstrap"); err != nil {
		return errors.New("mmdebstrap is missing: apt-get install mmdebstrap")
	}
	args := append(options, "--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-exclude=/usr/share/man/*", "--dpkgopt=path-exclude=/usr/share/locale/*", suite, out)
	cmd := process.Command(ctx, "mmdebstrap", args...)
	// SIGTERM lets it unmount what it has mounted.
	cmd.Cancel, cmd.WaitDelay = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }, time.Minute
	cmd.Env = append(os.Environ(), env...)
	_, err := process.Output(cmd)
	return err
}

func buildLoadBalancer(ctx context.Context, name, out, scratch string) error {
	root, extra := filepath.Join(scratch, "root.tar"), filepath.Join(scratch, "extra.tar")
	wrapper, config := filepath.Join(scratch, "wrapper"), filepath.Join(scratch, "config")
	if err := errors.Join(os.WriteFile(wrapper, []byte(haproxyWrapper), 0o644), os.WriteFile(config, []byte(haproxyConfig), 0o644)); err != nil {
		return err
	}
	if err := errors.Join(debian(ctx, root, nil, "--variant=extract", "--include="+haproxyPackages),
		writeLayer(extra, map[string]string{"/usr/local/sbin/haproxy": wrapper, "/usr/local/etc/haproxy/haproxy.cfg": config})); err != nil {
		return err
	}
	return writeArchive(filepath.Join(out, archiveName), gzip.BestSpeed, image{name: name, config: v1.Config{StopSignal: "SIGUSR1"}, layers: []string{root, extra}})
}

func buildNode(ctx context.Context, store *assets.Store, name, out, stage string) error {
	kind, err := store.KindSource(ctx, stage)
	if err != nil {
		return err
	}
	script, root := filepath.Join(stage, "node.sh"), filepath.Join(stage, "root.tar")
	err = errors.Join(os.WriteFile(script, []byte(nodeScript), 0o755), os.Mkdir(filepath.Join(stage, "bin"), 0o755),
		os.CopyFS(filepath.Join(stage, "kind"), os.DirFS(filepath.Join(kind, "images", "base", "files"))))
	if err != nil {
		return err
	}
	for _, program := range []assets.Program{assets.Kubernetes("kubeadm"), assets.Kubernetes("kubelet"), assets.Kubernetes("kubectl"), assets.Crictl()} {
		binary, err := store.Path(ctx, program)
		if err == nil {
			err = os.Symlink(binary, filepath.Join(stage, "bin", program.Name))
		}
		if err != nil {
			return err
		}
	}
	if err := buildInnerImages(ctx, store, stage); err != nil {
		return err
	}
	env := []string{"STAGE=" + stage, "KUBERNETES_VERSION=" + assets.KubernetesVersion, "PAUSE_IMAGE=" + pauseImage}
	if err := debian(ctx, root, env, "--variant=minbase", "--include="+nodePackages, `--customize-hook="$STAGE/node.sh" "$1"`); err != nil {
		return err
	}
	return writeArchive(filepath.Join(out, archiveName), gzip.NoCompression, image{name: name, layers: []string{root},
		config: v1.Config{Entrypoint: []string{"/usr/local/bin/entrypoint", "/sbin/init"}, Env: []string{"container=docker"}, StopSignal: "SIGRTMIN+3"}})
}

// buildInnerImages makes each image that kubeadm names, since its preflight check pulls any that is missing.
func buildInnerImages(ctx context.Context, store *assets.Store, stage string) error {
	base := filepath.Join(stage, "base.tar")
	// Extracting runs no package script, so what update-alternatives would do is done here.
	links := `--extract-hook=for p in iptables ip6tables; do for s in "" -save -restore; do ln -s xtables-legacy-multi "$1/usr/sbin/$p$s"; done; done`
	if err := debian(ctx, base, nil, "--variant=extract", "--include="+basePackages, links); err != nil {
		return err
	}
	listed, err := process.Output(process.Command(ctx, filepath.Join(stage, "bin", "kubeadm"), "config", "images", "list", "--kubernetes-version", assets.KubernetesVersion))
	if err != nil {
		return err
	}
	var inner []image
	for name := range strings.FieldsSeq(string(listed)) {
		i := image{name: name, layers: []string{base}, config: v1.Config{Entrypoint: []string{"/usr/bin/catatonit", "-P"}}}
		short, _, _ := strings.Cut(path.Base(name), ":")
		program := assets.Kubernetes(short)
		if short == "etcd" {
			program = assets.Etcd()
		}
		// CoreDNS is never started, so its image only has to exist.
		if short != "pause" && short != "coredns" {
			binary, err := store.Path(ctx, program)
			layer := filepath.Join(stage, short+".tar")
			if err = cmp.Or(err, writeLayer(layer, map[string]string{"/usr/local/bin/" + short: binary})); err != nil {
				return err
			}
			i.layers, i.config = append(i.layers, layer), v1.Config{}
		}
		inner = append(inner, i)
	}
	return writeArchive(filepath.Join(stage, "images.tar"), gzip.BestSpeed, inner...)
}
