package guest

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/pki"
)

// Management stands in for user data, which comes in too many formats to read and holds keys that no inventory
// should print. Its errors say what a machine is waiting for.
type Management interface {
	Cluster(ctx context.Context, name string) (ClusterConfig, error)
	Machine(cluster, name string) (MachineConfig, error)
}

// A ClusterConfig is what a cluster's first API server is told. It never changes afterwards.
type ClusterConfig struct {
	Authority, EtcdAuthority pki.Pair
	// Endpoint is the Cluster's, as a host and a port. It is empty if the Cluster has none yet.
	Endpoint string
}

// A MachineConfig is what one machine is told.
type MachineConfig struct {
	Version      string
	ControlPlane bool
	// ProviderID is empty until the Machine has one.
	ProviderID string
}

// ManagementClusters reads the management cluster and, once clusters can move, the second one too.
type ManagementClusters struct {
	mu    sync.Mutex
	sites []*management
}

// management reads one management cluster.
type management struct {
	secrets            client.Reader
	clusters, machines cache.Store
}

// WatchManagement follows the Clusters and Machines of a management cluster until ctx ends.
func WatchManagement(ctx context.Context, config *rest.Config) (*ManagementClusters, error) {
	m := &ManagementClusters{}
	return m, m.Watch(ctx, config)
}

// Watch follows one more.
func (m *ManagementClusters) Watch(ctx context.Context, config *rest.Config) error {
	site, err := watchSite(ctx, config)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sites = append(m.sites, site)
	return nil
}

// siteOf returns one that has a Cluster, or else the first.
func (m *ManagementClusters) siteOf(cluster string) *management {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, site := range m.sites {
		if site.findCluster(cluster) != nil {
			return site
		}
	}
	return m.sites[0]
}

// Cluster implements Management.
func (m *ManagementClusters) Cluster(ctx context.Context, name string) (ClusterConfig, error) {
	return m.siteOf(name).cluster(ctx, name)
}

// Machine implements Management.
func (m *ManagementClusters) Machine(cluster, name string) (MachineConfig, error) {
	return m.siteOf(cluster).machine(cluster, name)
}

func watchSite(ctx context.Context, config *rest.Config) (*management, error) {
	reader, err := client.New(config, client.Options{})
	if err != nil {
		return nil, fmt.Errorf("connecting to the management cluster: %w", err)
	}
	watcher, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the management cluster: %w", err)
	}
	mapping, err := reader.RESTMapper().RESTMapping(schema.GroupKind{Group: kube.CoreGroup, Kind: "Cluster"})
	if err != nil {
		return nil, fmt.Errorf("finding the version of Cluster API: %w", err)
	}
	core := mapping.Resource.GroupVersion()
	informers := dynamicinformer.NewDynamicSharedInformerFactory(watcher, 0)
	m := &management{
		secrets:  reader,
		clusters: informers.ForResource(core.WithResource("clusters")).Informer().GetStore(),
		machines: informers.ForResource(core.WithResource("machines")).Informer().GetStore(),
	}
	informers.Start(ctx.Done())
	return m, nil
}

// find goes by name alone, since a cloud knows no namespace.
func find(store cache.Store, name string, fits func(*unstructured.Unstructured) bool) *unstructured.Unstructured {
	for _, item := range store.List() {
		o := item.(*unstructured.Unstructured)
		if o.GetName() == name && fits(o) {
			return o
		}
	}
	return nil
}

func (m *management) machine(cluster, name string) (MachineConfig, error) {
	inCluster := func(o *unstructured.Unstructured) bool { return kube.String(o, "spec", "clusterName") == cluster }
	machine := find(m.machines, name, inCluster)
	if machine == nil {
		return MachineConfig{}, fmt.Errorf("no Cluster named %q has a Machine named %q", cluster, name)
	}
	_, controlPlane := machine.GetLabels()[kube.ControlPlaneLabel]
	return MachineConfig{
		Version:      kube.String(machine, "spec", "version"),
		ControlPlane: controlPlane,
		ProviderID:   kube.String(machine, "spec", "providerID"),
	}, nil
}

func (m *management) findCluster(name string) *unstructured.Unstructured {
	return find(m.clusters, name, func(*unstructured.Unstructured) bool { return true })
}

func (m *management) cluster(ctx context.Context, name string) (ClusterConfig, error) {
	cluster := m.findCluster(name)
	if cluster == nil {
		return ClusterConfig{}, fmt.Errorf("there is no Cluster named %q", name)
	}
	host := kube.String(cluster, "spec", "controlPlaneEndpoint", "host")
	port, _, _ := unstructured.NestedInt64(cluster.Object, "spec", "controlPlaneEndpoint", "port")
	var config ClusterConfig
	if host != "" {
		config.Endpoint = net.JoinHostPort(host, strconv.FormatInt(port, 10))
	}
	var err error
	config.Authority, err = m.authority(ctx, cluster, "ca")
	if err != nil {
		return config, err
	}
	// Only a control plane that manages etcd has an authority for it.
	config.EtcdAuthority, err = m.authority(ctx, cluster, "etcd")
	return config, client.IgnoreNotFound(err)
}

// authority reads one of the Secrets that the contract names after a Cluster.
func (m *management) authority(
	ctx context.Context, cluster *unstructured.Unstructured, purpose string,
) (pki.Pair, error) {
	key := client.ObjectKey{Namespace: cluster.GetNamespace(), Name: cluster.GetName() + "-" + purpose}
	var secret corev1.Secret
	if err := m.secrets.Get(ctx, key, &secret); err != nil {
		return pki.Pair{}, fmt.Errorf("reading the cluster's certificate authority: %w", err)
	}
	return pki.Pair{Cert: secret.Data[corev1.TLSCertKey], Key: secret.Data[corev1.TLSPrivateKeyKey]}, nil
}
