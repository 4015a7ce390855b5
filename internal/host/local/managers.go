package local

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/capsize-e2e/capsize/internal/host/install"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/retry"

	"github.com/capsize-e2e/capsize/internal/kube"
)

const tokenSeconds = 30 * 24 * 60 * 60

// A manager is a Deployment run as a process, under the same service account.
type manager struct {
	program
	provider                                         install.Provider
	component, deployment, namespace, serviceAccount string
	// root is the folder that stands for its pod's root.
	root string
	// healthURL is empty if it has no health check, and webhookAddress if nothing calls its webhooks.
	healthURL, webhookAddress string
	// healthPathGuessed means that its manifests have no probe to take the path from.
	healthPathGuessed bool
	// roots has the authority of its certificate.
	roots *x509.CertPool
	// holdsState marks one whose clusters live in its memory, so that the proxy must not kill it.
	holdsState bool
	// fixedPorts are those that it has claimed and cannot be moved from.
	fixedPorts []int
	// stopped means that a fault keeps it down.
	stopped atomic.Bool
}

func (m *manager) ip() string {
	if m.network != nil {
		return m.network.ip
	}
	return "127.0.0.1"
}

func (m *manager) address(port int) string { return net.JoinHostPort(m.ip(), strconv.Itoa(port)) }

func (c *cluster) startControllers(ctx context.Context) error {
	if err := c.startControllerManager(); err != nil {
		return err
	}
	if err := kube.Poll(ctx, pollEvery, c.rolesAggregated); err != nil {
		return fmt.Errorf("waiting for kube-controller-manager: %w", err)
	}
	if c.Proxy == nil {
		if err := c.startProxy(ctx); err != nil {
			return fmt.Errorf("starting the proxy: %w", err)
		}
	}
	return c.startManagers(ctx, c.listManagers())
}

// startManagers returns once they are ready.
func (c *cluster) startManagers(ctx context.Context, managers []*manager) error {
	for _, m := range managers {
		if err := c.startManager(ctx, m); err != nil {
			return err
		}
	}
	for _, m := range managers {
		if err := c.awaitStart(ctx, m.program, m.ready); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) startManager(ctx context.Context, m *manager) error {
	token, err := c.createToken(ctx, m)
	if err != nil {
		return fmt.Errorf("getting a token for %s: %w", m.name, err)
	}
	c.admit(token, m)
	kubeconfig := c.kubeconfig(c.proxyAddress, &clientcmdapi.AuthInfo{Token: token})
	path := filepath.Join(m.root, "kubeconfig")
	if err := clientcmd.WriteToFile(*kubeconfig, path); err != nil {
		return fmt.Errorf("writing the kubeconfig of %s: %w", m.name, err)
	}
	m.env = append(m.env, "KUBECONFIG="+path)
	c.start(m.program)
	return nil
}

func (c *cluster) createToken(ctx context.Context, m *manager) (string, error) {
	accounts := c.clientset.CoreV1().ServiceAccounts(m.namespace)
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenSeconds))},
	}
	var token string
	// A namespace's default account follows it by a moment.
	err := retry.OnError(wait.Backoff{Steps: 50, Duration: pollEvery}, apierrors.IsNotFound, func() error {
		created, err := accounts.CreateToken(ctx, m.serviceAccount, request, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		token = created.Status.Token
		return nil
	})
	return token, err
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
