package hostapi

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Cluster is a running management cluster, as its host offers it.
type Cluster interface {
	// Kill returns once a controller is dead and its successor is at most a moment away.
	Kill(ctx context.Context, controller string) error
	// Crashes lists the managers' crashes since a time, oldest first. With an error, it lists those that it could see.
	Crashes(ctx context.Context, since time.Time) ([]timeline.Crash, error)
	// Controllers returns those that are not pods, with what they logged about a namespace, or else their errors.
	Controllers(ctx context.Context, namespace string) []Controller
	// Wait returns what ended the cluster.
	Wait(ctx context.Context) error
	// Dial connects to an address on the workload clusters' network.
	Dial(ctx context.Context, address string) (net.Conn, error)
	// Announce writes down the name of a workload cluster before it is made.
	Announce(name string) error
}

// Offer serves a ready cluster until ctx ends, even if it dies first: runners still have to learn why.
// It writes the kubeconfig, with the way to the host in it, and sends its path.
func Offer(
	ctx context.Context, listener net.Listener, cluster Cluster,
	host Host, config *clientcmdapi.Config, path string, send func(Message),
) error {
	host.Address = listener.Addr().String()
	host.Token = rand.Text()
	server := &http.Server{Handler: handler(host.Token, cluster), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	if err := host.writeKubeconfig(config, path); err != nil {
		return fmt.Errorf("writing the kubeconfig: %w", err)
	}
	send(Message{Kubeconfig: path})
	<-ctx.Done()
	return nil
}

// handler serves those who have the token.
func handler(token string, cluster Cluster) http.Handler {
	mux := routes(cluster)
	want := []byte(bearer(token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got := []byte(cmp.Or(r.Header.Get("Authorization"), proxyBearer(r)))
		switch {
		case subtle.ConstantTimeCompare(got, want) != 1:
			http.Error(w, "wrong token", http.StatusUnauthorized)
		case r.Method == http.MethodConnect:
			serveTunnel(w, r, cluster)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

func routes(cluster Cluster) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /announce/{name}", func(w http.ResponseWriter, r *http.Request) {
		reply(w, "", cluster.Announce(r.PathValue("name")))
	})
	mux.HandleFunc("POST /kill/{name}", func(w http.ResponseWriter, r *http.Request) {
		reply(w, "", cluster.Kill(r.Context(), r.PathValue("name")))
	})
	mux.HandleFunc("GET /controllers", func(w http.ResponseWriter, r *http.Request) {
		replyJSON(w, cluster.Controllers(r.Context(), r.URL.Query().Get("namespace")))
	})
	mux.HandleFunc("GET /wait", func(w http.ResponseWriter, r *http.Request) {
		cause := cluster.Wait(r.Context())
		reply(w, cause.Error(), nil)
	})
	serveCrashes(mux, cluster)
	if interceptor, ok := cluster.(Interceptor); ok {
		serveWrites(mux, interceptor)
	}
	if disrupter, ok := cluster.(Disrupter); ok {
		serveDisruptions(mux, disrupter)
	}
	if mover, ok := cluster.(Mover); ok {
		serveMoves(mux, mover)
	}
	if simulator, ok := cluster.(Simulator); ok {
		serveMachines(mux, simulator.Machines())
		serveCloud(mux, simulator.Cloud())
	}
	return mux
}

// reply sends the error if there is one, and else the body.
func reply(w http.ResponseWriter, body string, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, body)
}

func replyJSON(w http.ResponseWriter, value any) {
	body, err := json.Marshal(value)
	reply(w, string(body), err)
}
