package guest

import (
	"context"
	"crypto/x509/pkix"
	"errors"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/sys/pki"
)

const testEndpoint = "127.200.0.9:6443"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func vm(id, machine string) chaos.Resource {
	return chaos.Resource{Kind: "VM", ID: id, Cluster: "c", Machine: machine, ProviderID: "test://" + id}
}

func balancer(id string) chaos.Resource {
	return chaos.Resource{Kind: "LoadBalancer", ID: id, Cluster: "c", Endpoint: testEndpoint}
}

// A fixture is the guests of one cluster, "c", with all that is around them.
type fixture struct {
	*testing.T
	guests    *Guests
	authority pki.Pair
	machines  map[string]MachineConfig
	// hung holds the names of Nodes, and bound where each endpoint really listens.
	hung, bound sync.Map
}

func newFixture(t *testing.T, disks Disks) *fixture {
	f := &fixture{T: t, authority: must(pki.NewAuthority("test"))}
	f.machines = map[string]MachineConfig{
		"cp":     {Version: "v1.34.0", ControlPlane: true},
		"cp-2":   {Version: "v1.35.0", ControlPlane: true},
		"worker": {Version: "v1.33.0", ProviderID: "test://known"},
	}
	f.guests = must(New(t.Context(), Options{
		Management: f,
		Disks:      disks,
		Listen:     f.listen,
		KubeletHangs: func(_, node string) bool {
			_, hangs := f.hung.Load(node)
			return hangs
		},
	}))
	t.Cleanup(func() { f.follow() })
	return f
}

func (f *fixture) Cluster(context.Context, string) (ClusterConfig, error) {
	return ClusterConfig{Authority: f.authority, Endpoint: testEndpoint}, nil
}

func (f *fixture) Machine(_, name string) (MachineConfig, error) {
	config, found := f.machines[name]
	if !found {
		return config, errors.New("there is no such Machine")
	}
	return config, nil
}

// listen takes any free port, so that tests can run side by side.
func (f *fixture) listen(ctx context.Context, endpoint netip.AddrPort) (net.Listener, error) {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0")
	if err == nil {
		f.bound.Store(endpoint.String(), listener.Addr().String())
	}
	return listener, err
}

func (f *fixture) follow(inventory ...chaos.Resource) {
	f.Helper()
	if err := f.guests.Follow(f.Context(), inventory); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) connect(user pki.Pair) *kubernetes.Clientset {
	return kubernetes.NewForConfigOrDie(&rest.Config{
		Host:            "https://" + testEndpoint,
		QPS:             -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: f.authority.Cert, CertData: user.Cert, KeyData: user.Key},
		Dial: func(ctx context.Context, protocol, address string) (net.Conn, error) {
			bound, found := f.bound.Load(address)
			if !found {
				return nil, errors.New("nothing has listened there")
			}
			return (&net.Dialer{}).DialContext(ctx, protocol, bound.(string))
		},
	})
}

func (f *fixture) admin() *kubernetes.Clientset {
	return f.connect(must(f.authority.Issue(pkix.Name{})))
}

func (f *fixture) node(name string) *corev1.Node {
	return must(f.admin().CoreV1().Nodes().Get(f.Context(), name, metav1.GetOptions{}))
}

func (f *fixture) answers() bool {
	return f.admin().RESTClient().Get().AbsPath("/").MaxRetries(0).Do(f.Context()).Error() == nil
}

func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	condition := func(context.Context) (bool, error) { return holds(), nil }
	if err := wait.PollUntilContextTimeout(f.Context(), 50*time.Millisecond, time.Minute, true, condition); err != nil {
		f.Fatal("never saw that " + what)
	}
}
