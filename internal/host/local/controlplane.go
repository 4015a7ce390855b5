package local

import (
	"context"
	"crypto/x509/pkix"
	"errors"
	"fmt"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/pki"
)

func (c *cluster) startControlPlane(ctx context.Context) error {
	if c.admin == nil {
		if err := c.issueCertificates(); err != nil {
			return err
		}
	}
	etcdPort, etcdErr := c.freePort()
	peerPort, peerErr := c.freePort()
	apiPort, apiErr := c.freePort()
	if err := errors.Join(etcdErr, peerErr, apiErr); err != nil {
		return err
	}
	etcdURL := "https://127.0.0.1:" + etcdPort
	c.apiAddress = "127.0.0.1:" + apiPort

	c.startEtcd(etcdURL, "https://127.0.0.1:"+peerPort)
	c.startAPIServer(apiPort, etcdURL)
	if err := c.connect(); err != nil {
		return err
	}
	return kube.Poll(ctx, pollEvery, func(ctx context.Context) error {
		return c.clientset.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

func (c *cluster) issueCertificates() error {
	authority, err := pki.NewAuthority("capsize")
	if err != nil {
		return err
	}
	admin, err := authority.Issue(pkix.Name{CommonName: "capsize", Organization: []string{"system:masters"}})
	if err != nil {
		return err
	}
	serving, err := authority.Issue(pkix.Name{CommonName: "serving"}, "127.0.0.1", "localhost")
	if err != nil {
		return err
	}
	if err := errors.Join(authority.Write(c.file(caDir)), serving.Write(c.file(servingDir))); err != nil {
		return fmt.Errorf("writing certificates: %w", err)
	}
	c.authority = authority
	c.admin = &clientcmdapi.AuthInfo{ClientCertificateData: admin.Cert, ClientKeyData: admin.Key}
	return nil
}

func (c *cluster) startEtcd(clientURL, peerURL string) {
	c.startSystem("etcd", c.layout.Etcd,
		"--data-dir="+c.ownFile("etcd"),
		"--unsafe-no-fsync",
		"--log-level=warn",
		"--listen-client-urls="+clientURL,
		"--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL,
		"--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL,
		"--client-cert-auth",
		"--trusted-ca-file="+c.file(caCert),
		"--cert-file="+c.file(servingCert),
		"--key-file="+c.file(servingKey),
		"--peer-client-cert-auth",
		"--peer-trusted-ca-file="+c.file(caCert),
		"--peer-cert-file="+c.file(servingCert),
		"--peer-key-file="+c.file(servingKey),
	)
}

func (c *cluster) startAPIServer(port, etcdURL string) {
	c.startSystem("kube-apiserver", c.layout.APIServer,
		"--bind-address=127.0.0.1",
		"--secure-port="+port,
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--etcd-servers="+etcdURL,
		"--etcd-cafile="+c.file(caCert),
		"--etcd-certfile="+c.file(servingCert),
		"--etcd-keyfile="+c.file(servingKey),
		"--tls-cert-file="+c.file(servingCert),
		"--tls-private-key-file="+c.file(servingKey),
		"--client-ca-file="+c.file(caCert),
		"--anonymous-auth=false",
		"--authorization-mode=RBAC",
		"--profiling=false",
		"--enable-priority-and-fairness=false",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+c.file(servingKey),
		"--service-account-signing-key-file="+c.file(servingKey),
	)
}

// connect makes the clients with which the host itself reaches the API server.
func (c *cluster) connect() error {
	config, err := clientcmd.NewDefaultClientConfig(*c.kubeconfig(c.apiAddress, c.admin), nil).ClientConfig()
	if err != nil {
		return err
	}
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	c.config = config
	c.clientset, err = kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	c.client, err = client.New(config, client.Options{})
	return err
}

// startControllerManager comes after the CRDs, since its garbage collector looks for new kinds only every 30 s.
func (c *cluster) startControllerManager() error {
	kubeconfig := c.ownFile(adminKubeconfig)
	if err := clientcmd.WriteToFile(*c.kubeconfig(c.apiAddress, c.admin), kubeconfig); err != nil {
		return fmt.Errorf("writing the kubeconfig of kube-controller-manager: %w", err)
	}
	c.startSystem("kube-controller-manager", c.layout.ControllerManager,
		"--kubeconfig="+kubeconfig,
		"--secure-port=0",
		"--leader-elect=false",
		"--controllers=garbagecollector,namespace,clusterrole-aggregation,serviceaccount,serviceaccount-token",
		"--service-account-private-key-file="+c.file(servingKey),
		"--root-ca-file="+c.file(caCert),
		"--kube-api-qps=200",
		"--kube-api-burst=400",
	)
	return nil
}

// startSystem starts a program of the control plane.
func (c *cluster) startSystem(name, path string, args ...string) {
	c.start(program{
		name: name,
		path: path,
		args: args,
		env:  c.environment(),
		site: c.site,
		log:  c.logPath("kube-system", name),
	})
}
