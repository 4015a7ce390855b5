package runner

import (
	"context"
	"fmt"
	"net"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/crashes"
	"github.com/capsize-e2e/capsize/internal/diagnose/collect"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// An Env is a connection to a management cluster.
type Env struct {
	Client client.Client
	collect.Collector
	// Dial connects to an address as the controllers would.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// KubeconfigPath is for the commands of a profile.
	KubeconfigPath string
	// Kubectl starts the commands of a diagnosis.
	Kubectl []string
	// Proxied means that the controllers' writes pass through the host.
	Proxied bool
	// Versions maps the installed components to their versions, where those are known.
	Versions map[string]string

	config   *rest.Config
	scanner  *leakscan.Shared
	baseline baseline
	// credentials are the data of the Secrets in the providers' namespaces.
	credentials []string
	// cores counts the CPUs of this machine if the controllers run on it, and is 0 if they do not.
	cores       int
	inContainer bool
	// bystanderScans holds, for each bystander, the latest scan for what it has outside its namespace.
	bystanderScans syncMap[*timeline.Scan]
	// bystanderTurn lets one scenario at a time look for such a scan, or make the first.
	bystanderTurn *semaphore.Weighted
	// podCrashes is for a cluster with no host.
	podCrashes crashes.Pods
}

// Open connects to the cluster of a kubeconfig's context, or else of its current one.
// It first announces which server that is.
func Open(
	ctx context.Context, path, contextName string, announce func(string),
) (*Env, journal.ManagementCluster, error) {
	var none journal.ManagementCluster
	kubeconfig, err := loadKubeconfig(path, contextName)
	if err != nil {
		return nil, none, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config, err := clientcmd.NewDefaultClientConfig(*kubeconfig, nil).ClientConfig()
	if err != nil {
		return nil, none, fmt.Errorf("reading %s: %w", path, err)
	}
	host, err := hostapi.HostOf(kubeconfig)
	if err != nil {
		return nil, none, err
	}
	announce("using the management cluster at " + config.Host)
	e, err := Connect(ctx, config, host)
	if err != nil {
		return nil, none, err
	}
	var system corev1.Namespace
	if err := e.Client.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return nil, none, fmt.Errorf("identifying %s: %w", config.Host, err)
	}
	if err := e.learnCredentials(ctx, announce); err != nil {
		return nil, none, err
	}
	if err := e.locateControllers(ctx); err != nil {
		return nil, none, err
	}
	e.KubeconfigPath = path
	e.Kubectl = []string{"kubectl", "--context=" + kubeconfig.CurrentContext}
	return e, journal.ManagementCluster{
		Kubeconfig: path,
		Context:    kubeconfig.CurrentContext,
		Server:     config.Host,
		ID:         string(system.UID),
		Ephemeral:  host != nil,
	}, nil
}

func loadKubeconfig(path, contextName string) (*clientcmdapi.Config, error) {
	kubeconfig, err := clientcmd.LoadFromFile(path)
	if err != nil {
		return nil, err
	}
	if contextName != "" {
		kubeconfig.CurrentContext = contextName
	}
	return kubeconfig, clientcmd.ResolveLocalPaths(kubeconfig)
}

// Connect makes the clients and learns the cluster's kinds. host is nil for a cluster that Capsize did not start.
func Connect(ctx context.Context, config *rest.Config, host *hostapi.Host) (*Env, error) {
	collector, err := collect.NewCollector(ctx, config)
	if err != nil {
		return nil, err
	}
	collector.Host = host

	config = rest.CopyConfig(config)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	config.UserAgent = kube.FieldManager
	management, err := client.New(config, client.Options{})
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}

	e := &Env{Client: management, Collector: collector, config: config, bystanderTurn: semaphore.NewWeighted(1)}
	e.scanner = leakscan.Share(e.newScanner(e.Kinds))
	if e.CoreVersion() == "" {
		return nil, fmt.Errorf("%s has no Cluster API installed", config.Host)
	}
	if host != nil {
		e.Dial = host.Dial
		e.Versions = host.Versions
		return e, nil
	}
	e.Dial = (&net.Dialer{}).DialContext
	e.Versions, err = e.installedVersions(ctx)
	if err != nil {
		return nil, err
	}
	return e, nil
}

// learnCredentials reads the Secrets in the providers' namespaces.
func (e *Env) learnCredentials(ctx context.Context, announce func(string)) error {
	var namespaces corev1.NamespaceList
	if err := e.Client.List(ctx, &namespaces, client.HasLabels{kube.ProviderLabel}); err != nil {
		return fmt.Errorf("listing the providers' namespaces: %w", err)
	}
	for _, namespace := range namespaces.Items {
		secrets, err := e.secretsIn(ctx, namespace.Name)
		if apierrors.IsForbidden(err) {
			announce("warning: the Secrets in " + namespace.Name + " may not be read, " +
				"so a manager that quotes one would put it in the artifacts")
			continue
		}
		if err != nil {
			return err
		}
		e.credentials = append(e.credentials, secrets...)
	}
	return nil
}

// secretsIn returns the data of a namespace's Secrets, which must reach no artifact.
func (e *Env) secretsIn(ctx context.Context, namespace string) ([]string, error) {
	resource := corev1.SchemeGroupVersion.WithResource("secrets")
	secrets, err := e.Dynamic.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing the Secrets in %s, to keep them out of the artifacts: %w", namespace, err)
	}
	var values []string
	for _, secret := range secrets.Items {
		values = append(values, redact.SecretData(&secret)...)
	}
	return values, nil
}

// CoreVersion returns the API version that is preferred for a Cluster.
func (e *Env) CoreVersion() string { return e.clusterKind().Resource.Version }

// clusterKind returns a zero kind if Cluster API is not installed.
func (e *Env) clusterKind() kube.Kind {
	for _, kind := range e.Kinds {
		if kind.Qualified() == "Cluster."+kube.CoreGroup {
			return kind
		}
	}
	return kube.Kind{}
}

// ReachesClouds is false for managers that the local backend runs with no route out.
func (e *Env) ReachesClouds() bool { return !e.Proxied || e.Host.RealCloud }

// Exports returns the variables that say where the helpers are, if the management cluster has any.
func (e *Env) Exports() map[string]string {
	if e.Host == nil {
		return nil
	}
	return e.Host.Exports
}
