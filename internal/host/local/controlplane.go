package local

import (
	"context"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/host/apiproxy"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/pki"
	"github.com/capsize-e2e/capsize/internal/sys/process"
)

const pollEvery = 100 * time.Millisecond

type cluster struct {
	*group
	*apiproxy.Proxy
	config     *rest.Config
	layout     Layout
	authority  pki.Pair
	admin      *clientcmdapi.AuthInfo
	apiAddress string
	client     client.Client
	clientset  *kubernetes.Clientset
	managers   []*manager
	lastPort   int
}

func (c *cluster) startControlPlane(ctx context.Context) (err error) {
	if c.authority, err = pki.NewAuthority("capsize"); err != nil {
		return err
	}
	admin, err := c.authority.Issue(pkix.Name{CommonName: "capsize", Organization: []string{"system:masters"}})
	if err != nil {
		return err
	}
	c.admin = &clientcmdapi.AuthInfo{ClientCertificateData: admin.Cert, ClientKeyData: admin.Key}
	serving, err := c.authority.Issue(pkix.Name{CommonName: "serving"}, "127.0.0.1", "localhost")
	if err != nil {
		return err
	}
	if err := errors.Join(c.authority.Write(c.file("ca")), serving.Write(c.file("serving"))); err != nil {
		return fmt.Errorf("writing certificates: %w", err)
	}
	ca, cert, key := c.file("ca/tls.crt"), c.file("serving/tls.crt"), c.file("serving/tls.key")
	etcdPort, etcdErr := c.freePort()
	peerPort, peerErr := c.freePort()
	apiPort, apiErr := c.freePort()
	if err := errors.Join(etcdErr, peerErr, apiErr); err != nil {
		return err
	}
	etcdURL, peerURL := "https://127.0.0.1:"+etcdPort, "https://127.0.0.1:"+peerPort
	c.apiAddress = "127.0.0.1:" + apiPort

	c.startSystem("etcd", c.layout.Etcd, "--data-dir="+c.file("etcd"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL,
		"--client-cert-auth", "--trusted-ca-file="+ca, "--cert-file="+cert, "--key-file="+key,
		"--peer-client-cert-auth", "--peer-trusted-ca-file="+ca, "--peer-cert-file="+cert, "--peer-key-file="+key)
	c.startSystem("kube-apiserver", c.layout.APIServer, "--bind-address=127.0.0.1", "--secure-port="+apiPort,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--etcd-servers="+etcdURL, "--etcd-cafile="+ca, "--etcd-certfile="+cert, "--etcd-keyfile="+key,
		"--tls-cert-file="+cert, "--tls-private-key-file="+key, "--client-ca-file="+ca,
		"--anonymous-auth=false", "--authorization-mode=RBAC", "--profiling=false", "--enable-priority-and-fairness=false",
		"--service-account-issuer=https://kubernetes.default.svc", "--service-account-key-file="+key, "--service-account-signing-key-file="+key)

	config, err := clientcmd.NewDefaultClientConfig(*c.kubeconfig(c.apiAddress, c.admin), nil).ClientConfig()
	if err != nil {
		return err
	}
	c.config, config.QPS, config.WarningHandler = config, -1, rest.NoWarnings{}
	if c.clientset, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	if c.client, err = client.New(config, client.Options{}); err != nil {
		return err
	}
	return kube.Poll(ctx, pollEvery, func(ctx context.Context) error {
		return c.clientset.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// startControllerManager comes after the CRDs, since its garbage collector looks for new kinds only every 30 s.
func (c *cluster) startControllerManager() error {
	kubeconfig := c.file("controller-manager.kubeconfig")
	if err := clientcmd.WriteToFile(*c.kubeconfig(c.apiAddress, c.admin), kubeconfig); err != nil {
		return fmt.Errorf("writing the kubeconfig of kube-controller-manager: %w", err)
	}
	c.startSystem("kube-controller-manager", c.layout.ControllerManager, "--kubeconfig="+kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--controllers=garbagecollector,namespace,clusterrole-aggregation,serviceaccount,serviceaccount-token",
		"--service-account-private-key-file="+c.file("serving/tls.key"), "--root-ca-file="+c.file("ca/tls.crt"),
		"--kube-api-qps=200", "--kube-api-burst=400")
	return nil
}

func (c *cluster) startSystem(name, path string, args ...string) {
	c.start(program{name: name, path: path, args: args, env: c.environment(), log: install.LogPath(c.layout.Artifacts, "kube-system", name)})
}

// environment trades memory for the seventh of the API server's time that goes to collecting garbage, where there is plenty.
func (c *cluster) environment() []string {
	const plentyMiB = 12 << 10
	env := []string{"HOME=" + c.layout.Dir}
	if process.AvailableMiB() > plentyMiB {
		env = append(env, "GOGC=400", "GOMEMLIMIT=2GiB")
	}
	return env
}

func (c *cluster) file(name string) string { return filepath.Join(c.layout.Dir, name) }

func (c *cluster) kubeconfig(address string, user *clientcmdapi.AuthInfo) *clientcmdapi.Config {
	const name = "capsize"
	return &clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + address, CertificateAuthorityData: c.authority.Cert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
}

// freePort picks below the range of outgoing connections, one of which could otherwise
// take a controller's port while it restarts.
func (c *cluster) freePort() (string, error) {
	const first, last = 18000, 18999
	for c.lastPort = max(c.lastPort+1, first); c.lastPort <= last; c.lastPort++ {
		if listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: c.lastPort}); err == nil {
			return strconv.Itoa(c.lastPort), listener.Close()
		}
	}
	return "", fmt.Errorf("no port from %d to %d is free", first, last)
}
