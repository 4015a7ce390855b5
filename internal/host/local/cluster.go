package local

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/capsize-e2e/capsize/internal/host/install"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/host/apiproxy"
	"github.com/capsize-e2e/capsize/internal/host/cloudproxy"
	"github.com/capsize-e2e/capsize/internal/sys/pki"
	"github.com/capsize-e2e/capsize/internal/sys/process"
)

const pollEvery = 100 * time.Millisecond

// The files in the private folder that more than one program uses.
const (
	caDir  = "ca"
	caCert = caDir + "/tls.crt"
	// adminKubeconfig works only inside the namespace.
	adminKubeconfig = "admin.kubeconfig"
	servingDir      = "serving"
	servingCert     = servingDir + "/tls.crt"
	servingKey      = servingDir + "/tls.key"
)

// A cluster is a hostapi.Cluster through its group, and a hostapi.Interceptor through its proxy.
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
	progress   func(string)
	// cloud and machines are nil unless a profile asks for them.
	cloud    *cloudproxy.Proxy
	machines *machines
	// proxyAddress is where the managers reach the API server.
	proxyAddress string
	*ports

	// site is empty for the first management cluster, and install.SecondPrefix for the second. The two share
	// their group, proxy, ports and authority.
	site string
	// second is nil in the second itself.
	second *second

	mu       sync.Mutex
	managers []*manager
}

// ports keeps the programs of both management clusters out of each other's way.
type ports struct {
	// placing is held while managers are added after the start.
	placing sync.Mutex
	// claimed lists the ports on loopback that programs are going to listen on.
	claimed []int
	// networks counts the managers that have one of their own.
	networks int
}

func (c *cluster) listManagers() []*manager {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.managers)
}

// Dial connects to an address inside the cluster's namespace, or to loopback if it has none.
func (c *cluster) Dial(ctx context.Context, address string) (net.Conn, error) {
	if !c.layout.mayDial(address) {
		return nil, fmt.Errorf("%s is not a loopback address, and only --real-cloud allows another", address)
	}
	var dialer net.Dialer
	return dialer.DialContext(ctx, "tcp", address)
}

func (l *Layout) mayDial(address string) bool {
	if l.RealCloud {
		return true
	}
	target, err := netip.ParseAddrPort(address)
	maySimulateIt := l.Contained && len(l.Inventories) > 0
	return err == nil && (target.Addr().IsLoopback() || maySimulateIt)
}

// Announce has nothing to write down, since all that a cluster has here ends with these processes.
func (c *cluster) Announce(name string) error {
	if c.cloud != nil {
		c.cloud.Announce(name)
	}
	return nil
}

// environment returns the variables that every program gets. Where memory is plentiful,
// it trades some for the seventh of the API server's time that goes to collecting garbage.
func (c *cluster) environment() []string {
	const plentyMiB = 12 << 10
	env := []string{"HOME=" + c.layout.Dir, secondVariable + "=" + c.file(secondInnerKubeconfig)}
	if process.AvailableMiB() > plentyMiB {
		env = append(env, "GOGC=400", "GOMEMLIMIT=2GiB")
	}
	return env
}

// file returns a path in the private folder.
func (c *cluster) file(name string) string { return filepath.Join(c.layout.Dir, name) }

// ownFile is file for what the two management clusters cannot share.
func (c *cluster) ownFile(name string) string { return c.file(c.site + name) }

// logPath is where one of the cluster's programs logs.
func (c *cluster) logPath(namespace, name string) string {
	return install.LogPath(c.layout.Artifacts, namespace, c.site+name)
}

func (c *cluster) kubeconfig(address string, user *clientcmdapi.AuthInfo) *clientcmdapi.Config {
	const name = "capsize"
	server := &clientcmdapi.Cluster{Server: "https://" + address, CertificateAuthorityData: c.authority.Cert}
	return &clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: server},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
}
