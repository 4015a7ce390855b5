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
	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/capsize-e2e/capsize/internal/host/images"
	"github.com/capsize-e2e/capsize/internal/sys/docker"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
	"github.com/capsize-e2e/capsize/internal/sys/process"
)

const (
	// podNetwork is all the CNI that one node needs, and both kinds of node image have its plugins.
	podNetwork = `{"cniVersion": "0.3.1", "name": "capsize", "plugins": [{"type": "ptp", "ipMasq": true,
  "ipam": {"type": "host-local", "dataDir": "/run/cni-ipam", "ranges": [[{"subnet": "10.244.0.0/24"}]],
    "routes": [{"dst": "0.0.0.0/0"}]}}]}`
	// The offline node has no CoreDNS, and no cloud whose name a manager could look up.
	skipDNS = "kind: InitConfiguration\nskipPhases: [preflight, addon/coredns]"
)

func (c *cluster) create(ctx context.Context) error {
	if err := c.recordInJournal(ctx); err != nil {
		return err
	}
	cniFile := filepath.Join(c.Dir, "cni.conflist")
	if err := os.WriteFile(cniFile, []byte(podNetwork), 0o644); err != nil {
		return err
	}
	// Cluster API's own helper mounts the default socket, and so would miss a private engine.
	socket, isLocal := c.Engine.Socket()
	if !isLocal {
		return fmt.Errorf("the engine at %s is not on this machine", c.Engine)
	}

	provider := kindcluster.NewProvider(kindcluster.ProviderWithDocker())
	err := c.interruptibly(ctx, func() error {
		return provider.Create(c.name,
			kindcluster.CreateWithV1Alpha4Config(clusterConfig(c.Images, socket, cniFile)),
			kindcluster.CreateWithKubeconfigPath(c.kubeconfig()),
		)
	})
	if err != nil {
		return withOutput(err)
	}
	made, err := provider.ListNodes(c.name)
	if err != nil || len(made) != 1 {
		return errors.Join(err, fmt.Errorf("kind made %d nodes", len(made)))
	}
	c.node = made[0]
	return c.connect()
}

// recordInJournal writes down what kind is about to make, which includes the network if that is not there yet.
func (c *cluster) recordInJournal(ctx context.Context) error {
	_, inspectErr := c.Engine.Run(ctx, "network", "inspect", docker.Network)
	return c.Journal.Note(func(entries *journal.ManagementEntries) {
		entries.Engine = c.Engine
		entries.Clusters = append(entries.Clusters, c.name)
		entries.Network = entries.Network || inspectErr != nil
	})
}

func clusterConfig(set images.Set, socket, cniFile string) *v1alpha4.Cluster {
	var patches []string
	if set.Offline {
		patches = []string{skipDNS}
	}
	return &v1alpha4.Cluster{
		Networking:           v1alpha4.Networking{DisableDefaultCNI: true},
		KubeadmConfigPatches: patches,
		Nodes: []v1alpha4.Node{{
			Role:  v1alpha4.ControlPlaneRole,
			Image: set.Node,
			ExtraMounts: []v1alpha4.Mount{
				{HostPath: socket, ContainerPath: "/var/run/docker.sock"},
				{HostPath: cniFile, ContainerPath: "/etc/cni/net.d/10-capsize.conflist", Readonly: true},
			},
		}},
	}
}

// withOutput adds to one of kind's errors what its failed command printed.
func withOutput(err error) error {
	run := kindexec.RunErrorForError(err)
	if run == nil {
		return err
	}
	return fmt.Errorf("%w\n%s", err, process.Tail(string(run.Output)))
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
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	c.clientset, err = kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	c.client, err = client.New(config, client.Options{})
	return err
}
