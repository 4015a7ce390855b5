// Package runner runs a scenario against a management cluster and records what happens.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/crashes"
	"github.com/capsize-e2e/capsize/internal/diagnose/collect"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

// An Env is a connection to a management cluster.
type Env struct {
	Client client.Client
	collect.Collector
	// KubeconfigPath is for the commands of a profile.
	KubeconfigPath string
	// credentials are the data of the Secrets in the providers' namespaces.
	credentials []string
	// Baseline is what the management cluster held before any scenario. An address in it marks no cluster.
	Baseline leakscan.Words
	// Proxied means that the controllers' writes pass through the host.
	Proxied bool
	// cores counts the CPUs of this machine if the controllers run on it, and is 0 if they do not.
	cores int
	// holdings maps each bystander to the latest *timeline.Sweep for what it holds outside its namespace.
	holdings sync.Map
	// Kubectl starts the commands of a diagnosis.
	Kubectl []string
	// Versions maps the installed components to their versions, where those are known.
	Versions map[string]string
	// podCrashes is for a cluster with no host.
	podCrashes crashes.Pods
}

// Open connects to the cluster of a kubeconfig's context, or else of its current one, and first says which server that is.
func Open(ctx context.Context, path, contextName string, announce func(string)) (e *Env, site journal.ManagementCluster, err error) {
	kubeconfig, err := clientcmd.LoadFromFile(path)
	if err == nil {
		err = clientcmd.ResolveLocalPaths(kubeconfig)
	}
	if err != nil {
		return nil, site, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	kubeconfig.CurrentContext = cmp.Or(contextName, kubeconfig.CurrentContext)
	config, err := clientcmd.NewDefaultClientConfig(*kubeconfig, nil).ClientConfig()
	if err != nil {
		return nil, site, fmt.Errorf("reading %s: %w", path, err)
	}
	host, err := hostapi.HostOf(kubeconfig)
	if err != nil {
		return nil, site, err
	}
	announce("using the management cluster at " + config.Host)
	if e, err = connect(ctx, config, host); err != nil {
		return nil, site, err
	}
	var system corev1.Namespace
	if err := e.Client.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return nil, site, fmt.Errorf("identifying %s: %w", config.Host, err)
	}
	var provided corev1.NamespaceList
	if err := e.Client.List(ctx, &provided, client.HasLabels{kube.ProviderLabel}); err != nil {
		return nil, site, fmt.Errorf("listing the providers' namespaces: %w", err)
	}
	for _, namespace := range provided.Items {
		secrets, err := e.secretsIn(ctx, namespace.Name)
		if err != nil {
			return nil, site, err
		}
		e.credentials = append(e.credentials, secrets...)
	}
	if err := e.locateControllers(ctx); err != nil {
		return nil, site, err
	}
	e.KubeconfigPath, e.Kubectl = path, []string{"kubectl", "--context=" + kubeconfig.CurrentContext}
	return e, journal.ManagementCluster{Kubeconfig: path, Context: kubeconfig.CurrentContext, Server: config.Host, ID: string(system.UID), Ephemeral: host != nil}, nil
}

// connect makes the clients and learns the cluster's kinds.
func connect(ctx context.Context, config *rest.Config, host *hostapi.Host) (*Env, error) {
	camera, err := collect.NewCollector(ctx, config)
	if err != nil {
		return nil, err
	}
	e := &Env{Collector: camera}
	config.QPS, config.WarningHandler, config.UserAgent, e.Host = -1, rest.NoWarnings{}, "capsize", host
	if e.Client, err = client.New(config, client.Options{}); err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	if e.CoreVersion() == "" {
		return nil, fmt.Errorf("%s has no Cluster API installed", config.Host)
	}
	if host != nil {
		e.Versions = host.Versions
	} else if e.Versions, err = e.clusterctlVersions(ctx); err != nil {
		return nil, err
	}
	return e, nil
}

// clusterctlVersions reads the list that clusterctl keeps of what it installed.
func (e *Env) clusterctlVersions(ctx context.Context) (map[string]string, error) {
	versions := map[string]string{}
	for _, kind := range e.Kinds {
		if kind.Qualified() != "Provider.clusterctl."+kube.CoreGroup {
			continue
		}
		providers, err := e.Dynamic.Resource(kind.Resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, fmt.Errorf("listing the installed providers: %w", err)
		}
		for _, p := range providers.Items {
			versions[p.GetName()] = kube.String(&p, "version")
		}
	}
	return versions, nil
}

// secretsIn returns the data of a namespace's Secrets, which must reach no artifact.
func (e *Env) secretsIn(ctx context.Context, namespace string) (values []string, err error) {
	secrets, err := e.Dynamic.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing the Secrets in %s, to keep them out of the artifacts: %w", namespace, err)
	}
	for _, secret := range secrets.Items {
		values = append(values, redact.SecretData(&secret)...)
	}
	return values, nil
}

// CoreVersion returns the API version that is preferred for a Cluster.
func (e *Env) CoreVersion() string {
	if i := slices.IndexFunc(e.Kinds, func(k kube.Kind) bool { return k.Qualified() == "Cluster."+kube.CoreGroup }); i >= 0 {
		return e.Kinds[i].Resource.Version
	}
	return ""
}

// Scan lists every object.
func (e *Env) Scan(ctx context.Context) (leakscan.Snapshot, error) {
	return leakscan.Scanner{Dynamic: e.Dynamic, Metadata: e.Metadata, Kinds: e.Kinds}.Scan(ctx)
}

// Dial connects to an address as the controllers would.
func (e *Env) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if e.Host != nil {
		return e.Host.Dial(ctx, network, address)
	}
	return (&net.Dialer{}).DialContext(ctx, network, address)
}

// A Provider is a profile, made ready to run.
type Provider struct {
	Name string
	Note string
	// Component is clusterctl's name for it, if that is known.
	Component string
	// Builtin means that no controller reads Clusters as v1beta1, which an unknown kind would make impossible for all.
	Builtin bool
	// Templates maps flavors to templates.
	Templates map[string][]byte
	// Absent maps flavors to the files that should have held them.
	Absent    map[string]string
	Variables template.Variables
	Intervals e2econfig.Intervals
	Catalog   faults.Catalog
	Policy    policy.Policy
	// Inventory is nil if the profile has none.
	Inventory func(context.Context) ([]chaos.Resource, error)
	// Calls, if set, returns the methods of the calls by which a cluster has changed the cloud, in order.
	Calls func(ctx context.Context, cluster string) ([]string, error)
	// Purge, if set, removes the resources that a forced clean-up strands, and returns their names.
	Purge         func(ctx context.Context, clusters ...string) ([]string, error)
	SetupFailures []SetupFailure
	// CoreVersion is the version in which the management cluster prefers a Cluster, once that is known.
	CoreVersion string
}

// A SetupFailure is a condition that a cluster never recovers from, so that waiting is pointless.
type SetupFailure struct {
	Type   string `yaml:"type"`
	Reason string `yaml:"reason"`
}

// Uses holds for every component but another infrastructure provider, which may be installed beside this one.
func (p *Provider) Uses(component string) bool {
	return p.Component == "" || p.Component == component || !strings.HasPrefix(component, "infrastructure-")
}

// Credentials returns the values that must reach no artifact.
func (p *Provider) Credentials() []string {
	values := redact.Credentials(p.Variables)
	for flavor := range p.Templates {
		objects, _ := p.Render(chaos.Shape{Flavor: flavor}, "namespace", []string{"cluster"}) // What cannot be rendered is never applied.
		values = append(values, redact.SecretData(objects...)...)
	}
	return values
}

// List calls the inventory, if there is one.
func (p *Provider) List(ctx context.Context) (resources []chaos.Resource, err error) {
	if p.Inventory != nil {
		err = guarded(func() (err error) { resources, err = p.Inventory(ctx); return err })
	}
	return resources, err
}

// Serial reports whether a scenario has a fault that disturbs other clusters.
func (p *Provider) Serial(s chaos.Scenario) bool {
	traits := steps.Summary(p.Catalog, s)
	return traits.RunsAlone || traits.BreaksConversion && !p.Builtin
}
