package hostapi

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"net"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A stubCluster reports each call that it gets, and returns err.
type stubCluster struct {
	Cluster
	calls chan string
	err   error
}

func newStubCluster(err error) stubCluster { return stubCluster{calls: make(chan string, 8), err: err} }

func (c stubCluster) Kill(_ context.Context, controller string) error {
	c.calls <- "kill " + controller
	return c.err
}

func (c stubCluster) Announce(name string) error {
	c.calls <- "announce " + name
	return c.err
}

func (c stubCluster) Intercept(namespace string, rule Rule, inForce bool) error {
	c.calls <- fmt.Sprintf("intercept %s %v %t", namespace, rule, inForce)
	return c.err
}

// Dial returns a connection that echoes.
func (c stubCluster) Dial(_ context.Context, address string) (net.Conn, error) {
	c.calls <- "dial " + address
	if c.err != nil {
		return nil, c.err
	}
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(far, far) }()
	return near, nil
}

func (c stubCluster) Wait(context.Context) error { return c.err }

func (stubCluster) Controllers(_ context.Context, namespace string) []Controller {
	return []Controller{{Controller: timeline.Controller{Name: "capi", Namespace: namespace}}}
}

func (stubCluster) Tallies(namespace string) map[string]Tally {
	return map[string]Tally{"Machine": {Requests: 3, By: namespace}}
}

// Watch yields one write and then stays open, as a real watch does.
func (stubCluster) Watch(ctx context.Context, namespace string) iter.Seq[timeline.Write] {
	return func(yield func(timeline.Write) bool) {
		if yield(timeline.Write{Verb: "create", Kind: "Machine", Role: namespace}) {
			<-ctx.Done()
		}
	}
}

// offer serves a cluster on loopback, and finds its host as a runner does: in the kubeconfig.
func offer(t *testing.T, cluster Cluster, host Host) *Host {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	messages := make(chan Message, 1)
	send := func(message Message) { messages <- message }
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() {
		if err := Offer(t.Context(), listener, cluster, host, clientcmdapi.NewConfig(), path, send); err != nil {
			send(Message{Error: err.Error()})
		}
	})
	if message := <-messages; message.Kubeconfig != path {
		t.Fatalf("got %+v", message)
	}
	config, err := clientcmd.LoadFromFile(path)
	if err != nil {
		t.Fatal(err)
	}
	found, err := HostOf(config)
	if err != nil || found == nil {
		t.Fatalf("got %v, %v", found, err)
	}
	return found
}

func TestTheKubeconfigDescribesTheHost(t *testing.T) {
	want := Host{
		Versions:  map[string]string{"cluster-api": "v1.2.3"},
		Origins:   []Origin{{Component: "cluster-api", Source: FromPins}},
		Variables: map[string]string{"NODE_IMAGE": "node"},
		Engine:    "an engine",
	}
	got := offer(t, newStubCluster(nil), want)
	if got.Token == "" {
		t.Error("it has no token")
	}
	want.Address = got.Address
	want.Token = got.Token
	if !reflect.DeepEqual(*got, want) {
		t.Errorf("got %+v, want %+v", *got, want)
	}
}

func TestAnotherClustersKubeconfigNamesNoHost(t *testing.T) {
	if host, err := HostOf(clientcmdapi.NewConfig()); host != nil || err != nil {
		t.Errorf("got %v, %v", host, err)
	}
}

func TestABrokenExtensionIsAnError(t *testing.T) {
	config, err := clientcmd.Load([]byte("extensions: [{name: capsize, extension: {address: 1}}]"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := HostOf(config); !strings.Contains(fmt.Sprint(err), "the kubeconfig's capsize extension") {
		t.Errorf("got %v", err)
	}
}

// commands maps what a stubCluster reports to the call that should cause it.
func commands(ctx context.Context, host *Host) map[string]func() error {
	rule := Rule{Fault: HoldWrite, Write: "a +b", Injection: 2}
	return map[string]func() error{
		"kill a/b":                               func() error { return host.Kill(ctx, "a/b") },
		"announce one":                           func() error { return host.Announce(ctx, "one") },
		"intercept ns {hold-write a +b 2} true":  func() error { return host.Intercept(ctx, "ns", rule, true) },
		"intercept ns {hold-write a +b 2} false": func() error { return host.Intercept(ctx, "ns", rule, false) },
		"dial 127.0.0.1:6443": func() error {
			conn, err := host.Dial(ctx, "tcp", "127.0.0.1:6443")
			if err != nil {
				return err
			}
			return conn.Close()
		},
	}
}

func TestCommandsAndTheirErrorsCrossTheWire(t *testing.T) {
	for _, wantErr := range []error{nil, errors.New("it cannot be done")} {
		cluster := newStubCluster(wantErr)
		for want, call := range commands(t.Context(), offer(t, cluster, Host{})) {
			if err := call(); fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Fatalf("%s: got %v, want %v", want, err, wantErr)
			}
			if got := <-cluster.calls; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestAWrongTokenIsRefused(t *testing.T) {
	cluster := newStubCluster(nil)
	host := offer(t, cluster, Host{})
	host.Token = "of another run"
	for name, call := range commands(t.Context(), host) {
		if err := call(); fmt.Sprint(err) != "wrong token" {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if len(cluster.calls) > 0 {
		t.Errorf("the cluster got %q", <-cluster.calls)
	}
}

func TestQueriesCrossTheWire(t *testing.T) {
	cluster := newStubCluster(errors.New("etcd died"))
	host := offer(t, cluster, Host{})

	controllers, err := host.Controllers(t.Context(), "ns")
	if err != nil || !reflect.DeepEqual(controllers, cluster.Controllers(t.Context(), "ns")) {
		t.Errorf("got the controllers %+v, %v", controllers, err)
	}
	tallies, err := host.Tallies(t.Context(), "ns")
	if err != nil || !maps.Equal(tallies, cluster.Tallies("ns")) {
		t.Errorf("got the tallies %+v, %v", tallies, err)
	}
	if err := host.Wait(t.Context()); fmt.Sprint(err) != "etcd died" {
		t.Errorf("waiting gave %v", err)
	}
}

func TestAWriteArrivesWhileItsWatchIsOpen(t *testing.T) {
	stream, err := offer(t, newStubCluster(nil), Host{}).Writes(t.Context(), "ns")
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	var write timeline.Write
	if err := json.NewDecoder(stream).Decode(&write); err != nil || write.Name() != "create Machine ns" {
		t.Errorf("got %+v, %v", write, err)
	}
}

func TestATunnelCarriesBothWays(t *testing.T) {
	conn, err := offer(t, newStubCluster(nil), Host{}).Dial(t.Context(), "tcp", "127.0.0.1:6443")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, "hello\n"); err != nil {
		t.Fatal(err)
	}
	if echo, err := bufio.NewReader(conn).ReadString('\n'); err != nil || echo != "hello\n" {
		t.Errorf("got %q, %v", echo, err)
	}
}
