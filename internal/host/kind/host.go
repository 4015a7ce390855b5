// Package kind runs a management cluster in kind, with the controllers as pods.
package kind

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/kind/pkg/cluster/nodes"

	"github.com/capsize-e2e/capsize/internal/crashes"
	"github.com/capsize-e2e/capsize/internal/host/images"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/sys/docker"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

const (
	startTimeout = 15 * time.Minute
	pollEvery    = 500 * time.Millisecond
)

// A Layout is what a kind cluster is made of.
type Layout struct {
	hostapi.Spec
	Dir     string
	Journal *journal.Management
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
	managers  []manager
	crashes   crashes.Pods
	redactor  *redact.Redactor
	// site is empty for the first management cluster, and install.SecondPrefix for the second.
	site string
	// second is nil in the second itself.
	second *second
}

// Host runs a management cluster until ctx ends. The journal removes it.
func Host(ctx context.Context, layout Layout, send func(hostapi.Message)) error {
	name := docker.ManagementPrefix + layout.RunID
	c := &cluster{Layout: layout, name: name, redactor: redact.New(layout.Credentials...)}
	defer c.saveLogs(context.WithoutCancel(ctx))
	c.second = newSecond(ctx, c)
	defer c.second.close(context.WithoutCancel(ctx))
	if err := c.start(ctx, send); err != nil {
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
	host.Variables = c.Images.Variables()
	host.Engine = string(c.Engine)
	return hostapi.Offer(ctx, listener, c, host, config, c.kubeconfig(), send)
}

func (c *cluster) start(ctx context.Context, send func(hostapi.Message)) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return install.RunSteps(ctx, send,
		install.Step{Doing: "getting the images", Do: c.getImages},
		install.Step{Doing: "creating the kind cluster " + c.name, Do: c.create},
		install.Step{Doing: "loading images into it", Do: c.loadImages},
		install.Step{Doing: "installing the providers with clusterctl", Do: c.install},
		install.Step{Doing: "waiting for the controllers", Do: c.awaitControllers},
	)
}

func (c *cluster) kubeconfig() string { return filepath.Join(c.Dir, c.site+"kubeconfig") }

// onNode runs a program in the kind node.
func (c *cluster) onNode(ctx context.Context, args ...string) (string, error) {
	return c.Engine.Run(ctx, append([]string{"exec", c.node.String()}, args...)...)
}

// Wait implements hostapi.Cluster. Within the node, the kubelet restarts whatever dies.
func (c *cluster) Wait(ctx context.Context) error {
	status, err := c.Engine.Run(ctx, "wait", c.node.String())
	if err != nil {
		return fmt.Errorf("the kind node is lost: %w", err)
	}
	log, _ := c.Engine.Run(ctx, "logs", "--tail", "15", c.node.String())
	return fmt.Errorf("the kind node died (exit status %s); its log ends:\n%s", status, log)
}

// Dial implements hostapi.Cluster. The engine's network is reachable from here.
func (*cluster) Dial(ctx context.Context, address string) (net.Conn, error) {
	var dialer net.Dialer
	return dialer.DialContext(ctx, "tcp", address)
}

// Announce implements hostapi.Cluster.
func (c *cluster) Announce(name string) error {
	return c.Journal.Note(func(e *journal.ManagementEntries) { e.Clusters = append(e.Clusters, name) })
}
