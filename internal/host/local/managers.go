package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/retry"

	"github.com/capsize-e2e/capsize/internal/crashes"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/sys/process"
)

const tokenSeconds = 30 * 24 * 60 * 60

// A manager is a Deployment run as a process, under the same service account.
type manager struct {
	program
	component, deployment, namespace, serviceAccount string
	// healthAddress is empty for a manager with no flag to set it.
	healthAddress string
	holdsState    bool
}

func (c *cluster) addManager(ctx context.Context, p install.Provider, o *unstructured.Unstructured, webhookPort string) error {
	var d appsv1.Deployment
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &d); err != nil {
		return fmt.Errorf("reading %s: %w", kube.Name(o), err)
	}
	pod := d.Spec.Template.Spec
	i := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == "manager" })
	if len(pod.Containers) == 0 || i < 0 && p.Own != nil {
		return nil // The user's binary is the manager's, and can stand in for no other container.
	}
	container := pod.Containers[max(0, i)]
	healthPort, err := c.freePort()
	if err != nil {
		return err
	}
	m := &manager{component: p.Component, deployment: d.Name, namespace: d.Namespace, serviceAccount: cmp.Or(pod.ServiceAccountName, "default"),
		program: program{name: d.Name, path: p.Binary, log: install.LogPath(c.layout.Artifacts, d.Namespace, d.Name)}}
	m.watched = &crashes.Manager{Name: d.Name, Component: p.Component}
	// Anything else in a provider's manifests, such as a simulated cloud, holds state and must not die.
	if i >= 0 {
		m.name, m.restart = p.Role, true
	}
	// Here CAPD has only its in-memory machines.
	m.holdsState = p.Component == "infrastructure-docker" || p.Own != nil && p.Own.HoldsState
	flags := dialectOf(ctx, p)
	m.args = flags.adapt(slices.Concat(container.Command[min(1, len(container.Command)):], container.Args))
	if flags.health != "" {
		m.healthAddress = "127.0.0.1:" + healthPort
		m.args = append(m.args, flags.health+"="+m.healthAddress)
	}
	if slices.ContainsFunc(container.Ports, func(p corev1.ContainerPort) bool { return strings.HasPrefix(p.Name, "webhook") }) {
		if flags.webhookPort == "" || flags.webhookCerts == "" {
			return errors.New("the manager serves webhooks, so it needs the flags --webhook-port and --webhook-cert-dir")
		}
		m.args = append(m.args, flags.webhookPort+"="+webhookPort, flags.webhookCerts+"="+c.file("serving"))
	}
	m.env = append(c.environment(), "TMPDIR="+c.layout.Dir, "POD_IP=127.0.0.1", "POD_NAMESPACE="+d.Namespace, "POD_NAME="+d.Name)
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			m.env = append(m.env, variable.Name+"="+variable.Value)
		}
	}
	if p.Own != nil {
		m.dir, m.args = p.Own.Dir, append(m.args, p.Own.Args...)
		for _, name := range p.Own.Env {
			value, _ := template.Variables(c.layout.Variables).Lookup(name)
			m.env = append(m.env, name+"="+value)
		}
	}
	c.managers = append(c.managers, m)
	return nil
}

func (c *cluster) startControllers(ctx context.Context) error {
	if err := c.startControllerManager(); err != nil {
		return err
	}
	if err := kube.Poll(ctx, pollEvery, c.rolesAggregated); err != nil {
		return fmt.Errorf("waiting for kube-controller-manager: %w", err)
	}
	address, err := c.startProxy(ctx)
	if err != nil {
		return fmt.Errorf("starting the proxy: %w", err)
	}
	for _, m := range c.managers {
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenSeconds))}}
		var token *authenticationv1.TokenRequest
		// A namespace's default account follows it by a moment.
		err := retry.OnError(wait.Backoff{Steps: 50, Duration: pollEvery}, apierrors.IsNotFound, func() (err error) {
			token, err = c.clientset.CoreV1().ServiceAccounts(m.namespace).CreateToken(ctx, m.serviceAccount, request, metav1.CreateOptions{})
			return err
		})
		if err != nil {
			return fmt.Errorf("getting a token for %s: %w", m.name, err)
		}
		c.admit(token.Status.Token, m)
		kubeconfig := c.file(m.name + ".kubeconfig")
		if err := clientcmd.WriteToFile(*c.kubeconfig(address, &clientcmdapi.AuthInfo{Token: token.Status.Token}), kubeconfig); err != nil {
			return fmt.Errorf("writing the kubeconfig of %s: %w", m.name, err)
		}
		m.env = append(m.env, "KUBECONFIG="+kubeconfig)
		c.start(m.program)
	}
	for _, m := range c.managers {
		if err := kube.Poll(ctx, pollEvery, m.ready); err != nil {
			return fmt.Errorf("waiting for %s: %w; its log ends:\n%s", m.name, err, process.TailFile(m.log))
		}
	}
	return nil
}

func (c *cluster) rolesAggregated(ctx context.Context) error {
	roles, err := c.clientset.RbacV1().ClusterRoles().List(ctx, metav1.ListOptions{LabelSelector: kube.ProviderLabel})
	if err != nil {
		return err
	}
	for _, role := range roles.Items {
		if role.AggregationRule != nil && len(role.Rules) == 0 {
			return fmt.Errorf("the ClusterRole %s has no rules yet", role.Name)
		}
	}
	return nil
}

func (m *manager) ready(ctx context.Context) error {
	if m.healthAddress == "" {
		return nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.healthAddress+"/readyz", nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New("/readyz gives " + response.Status)
	}
	return nil
}
