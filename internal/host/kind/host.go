// Package kind runs a management cluster in kind, with the controllers as pods.
package kind

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	kind "sigs.k8s.io/kind/pkg/cluster"
	"sigs.k8s.io/kind/pkg/cluster/nodes"
	"sigs.k8s.io/kind/pkg/cluster/nodeutils"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/capsize-e2e/capsize/internal/host/images"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/sys/docker"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
	"github.com/capsize-e2e/capsize/internal/sys/process"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

const (
	startLimit = 15 * time.Minute
	pollEvery  = 500 * time.Millisecond
	// podNetwork is all the CNI that one node needs, and both kinds of node image have its plugins.
	podNetwork = `{"cniVersion": "0.3.1", "name": "capsize", "plugins": [{"type": "ptp", "ipMasq": true,
  "ipam": {"type": "host-local", "dataDir": "/run/cni-ipam", "ranges": [[{"subnet": "10.244.0.0/24"}]], "routes": [{"dst": "0.0.0.0/0"}]}}]}`
	// Nothing in the cluster looks up a name, and the offline node has no CoreDNS.
	skipDNS = "kind: InitConfiguration\nskipPhases: [preflight, addon/coredns]"
)

// A Layout is what a kind cluster is made of.
type Layout struct {
	hostapi.Spec
	Dir     string
	Ledger  *journal.Management
	Engine  docker.Engine
	Images  images.Set
	Install []install.Provider
	// Pull lists the images that the engine needs, and Load those that go from it into the node.
	Pull []string
	Load []install.Image
}

type cluster struct {
	Layout
	name      string
	node      nodes.Node
	client    client.Client
	clientset *kubernetes.Clientset
	pods      podWatch
	redactor  *redact.Redactor
}

// Host runs a management cluster until ctx ends. The ledger removes it.
func Host(ctx context.Context, layout Layout, send func(hostapi.Message)) error {
	c := &cluster{Layout: layout, name: "capsize-" + layout.RunID, redactor: redact.New(layout.Credentials...)}
	defer c.saveLogs(context.WithoutCancel(ctx))
	starting, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	err := install.RunSteps(starting, send,
		install.Step{Doing: "getting the images", Do: c.getImages},
		install.Step{Doing: "creating the kind cluster " + c.name, Do: c.create},
		install.Step{Doing: "loading images into it", Do: c.loadImages},
		install.Step{Doing: "installing the providers with clusterctl", Do: c.install},
		install.Step{Doing: "waiting for the controllers", Do: c.awaitControllers},
	)
	if err != nil {
		return err
	}
	config, err := clientcmd.LoadFromFile(c.kubeconfig())
	if err != nil {
		return fmt.Errorf("reading kind's kubeconfig: %w", err)
	}
	listener, err := install.ListenOnLoopback()
	if err != nil {
		return err
	}
	host := install.Describe(c.Install)
	host.Variables, host.Engine = c.Images.Variables(), string(c.Engine)
	return hostapi.Offer(ctx, listener, c, host, config, c.kubeconfig(), send)
}

func (c *cluster) kubeconfig() string { return filepath.Join(c.Dir, "kubeconfig") }

// getImages fails at once on an image that is missing, which CAPD would only retry.
func (c *cluster) getImages(ctx context.Context) error {
	for _, image := range c.Pull {
		if _, err := c.Engine.Run(ctx, "image", "inspect", image); err == nil {
			continue
		}
		args := []string{"pull", "--quiet", image}
		if archive, ok := c.Images.Archives[image]; ok {
			args = []string{"load", "--quiet", "--input", archive}
		}
		if _, err := c.Engine.Run(ctx, args...); err != nil {
			return fmt.Errorf("the image %s is missing; with no registry, `make offline-images` builds it: %w", image, err)
		}
	}
	return nil
}

func (c *cluster) create(ctx context.Context) error {
	_, noNetwork := c.Engine.Run(ctx, "network", "inspect", docker.Network)
	cni := filepath.Join(c.Dir, "cni.conflist")
	err := errors.Join(os.WriteFile(cni, []byte(podNetwork), 0o644),
		c.Ledger.Note(func(e *journal.ManagementEntries) {
			e.Engine, e.Clusters, e.Network = c.Engine, []string{c.name}, noNetwork != nil
		}))
	if err != nil {
		return err
	}
	// Cluster API's own helper mounts the default socket, and so would miss a private engine.
	socket, local := c.Engine.Socket()
	if !local {
		return fmt.Errorf("the engine at %s is not on this machine", c.Engine)
	}
	config := &v1alpha4.Cluster{
		Networking:           v1alpha4.Networking{DisableDefaultCNI: true},
		KubeadmConfigPatches: []string{skipDNS},
		Nodes: []v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole, Image: c.Images.Node, ExtraMounts: []v1alpha4.Mount{
			{HostPath: socket, ContainerPath: "/var/run/docker.sock"},
			{HostPath: cni, ContainerPath: "/etc/cni/net.d/10-capsize.conflist", Readonly: true},
		}}},
	}
	provider := kind.NewProvider(kind.ProviderWithDocker())
	if err := c.interruptibly(ctx, func() error {
		return provider.Create(c.name, kind.CreateWithV1Alpha4Config(config), kind.CreateWithKubeconfigPath(c.kubeconfig()))
	}); err != nil {
		if run := kindexec.RunErrorForError(err); run != nil {
			return fmt.Errorf("%w\n%s", err, process.Tail(string(run.Output)))
		}
		return err
	}
	all, err := provider.ListNodes(c.name)
	if err != nil || len(all) != 1 {
		return errors.Join(err, fmt.Errorf("kind made %d nodes", len(all)))
	}
	c.node = all[0]
	return c.connect()
}

// interruptibly ends a call into kind, which takes no context, by removing its node until it gives up.
func (c *cluster) interruptibly(ctx context.Context, call func() error) error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(pollEvery):
			if ctx.Err() != nil {
				_, _ = c.Engine.RemoveClusters(context.WithoutCancel(ctx), c.name)
			}
		}
	}
}

func (c *cluster) connect() error {
	config, err := clientcmd.BuildConfigFromFlags("", c.kubeconfig())
	if err != nil {
		return err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	if c.clientset, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	c.client, err = client.New(config, client.Options{})
	return err
}

func (c *cluster) loadImages(ctx context.Context) error {
	for _, image := range c.Load {
		archive, ok := c.Images.Archives[image.Name]
		if !ok {
			archive = filepath.Join(c.Dir, "saved.tar")
			if _, err := c.Engine.Run(ctx, "save", "--output", archive, image.Name); err != nil {
				if image.LoadBehavior == "tryLoad" {
					continue
				}
				return fmt.Errorf("the image %s is missing: %w", image.Name, err)
			}
		}
		file, err := os.Open(archive)
		if err != nil {
			return err
		}
		if err = errors.Join(c.interruptibly(ctx, func() error { return nodeutils.LoadImageArchive(c.node, file) }), file.Close()); err != nil {
			return fmt.Errorf("loading %s: %w", image.Name, err)
		}
	}
	return nil
}

// onNode runs a program in the kind node.
func (c *cluster) onNode(ctx context.Context, args ...string) (string, error) {
	return c.Engine.Run(ctx, append([]string{"exec", c.node.String()}, args...)...)
}
