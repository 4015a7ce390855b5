package hostapi

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"strconv"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/capsize-e2e/capsize/internal/sys/relay"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Cluster is a running management cluster, as its host offers it.
type Cluster interface {
	Kill(ctx context.Context, controller string) error
	// Crashes lists the managers' crashes since a time, oldest first. With an error, it lists those that it could see.
	Crashes(ctx context.Context, since time.Time) ([]timeline.Crash, error)
	// Controllers returns those that are not pods, with what they logged about a namespace, or else their errors.
	Controllers(ctx context.Context, namespace string) []Controller
	// Wait returns what ended the cluster.
	Wait(ctx context.Context) error
	Dial(ctx context.Context, address string) (net.Conn, error)
	// Announce writes down the name of a workload cluster before it is made.
	Announce(name string) error
}

// An Interceptor is a Cluster whose managers write through a proxy.
type Interceptor interface {
	// Watch returns the writes for a namespace until ctx ends. Its rules end with it.
	Watch(ctx context.Context, namespace string) iter.Seq[timeline.Write]
	Intercept(namespace string, rule Rule, inForce bool) error
	// Tallies counts the writes in a namespace, by kind, since the first call that asked about it.
	Tallies(namespace string) map[string]Tally
}

// Offer serves a ready cluster until ctx ends, even if it dies first: runners still have to learn why.
// It writes the kubeconfig, with the way to the host in it, and sends its path.
func Offer(ctx context.Context, listener net.Listener, cluster Cluster, host Host, config *clientcmdapi.Config, path string, send func(Message)) error {
	host.Address, host.Token = listener.Addr().String(), rand.Text()
	server := &http.Server{Handler: handler(host.Token, cluster), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	if err := errors.Join(host.attachTo(config), clientcmd.WriteToFile(*config, path)); err != nil {
		return fmt.Errorf("writing the kubeconfig: %w", err)
	}
	send(Message{Kubeconfig: path})
	<-ctx.Done()
	return nil
}

func handler(token string, cluster Cluster) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /announce/{name}", func(w http.ResponseWriter, r *http.Request) { reply(w, "", cluster.Announce(r.PathValue("name"))) })
	mux.HandleFunc("POST /kill/{name}", func(w http.ResponseWriter, r *http.Request) {
		reply(w, "", cluster.Kill(r.Context(), r.PathValue("name")))
	})
	serveCrashes(mux, cluster)
	mux.HandleFunc("GET /controllers", func(w http.ResponseWriter, r *http.Request) {
		body, err := json.Marshal(cluster.Controllers(r.Context(), r.URL.Query().Get("namespace")))
		reply(w, string(body), err)
	})
	mux.HandleFunc("GET /wait", func(w http.ResponseWriter, r *http.Request) {
		reply(w, cluster.Wait(r.Context()).Error(), nil)
	})
	if interceptor, ok := cluster.(Interceptor); ok {
		serveWrites(mux, interceptor)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1:
			http.Error(w, "wrong token", http.StatusUnauthorized)
		case r.Method == http.MethodConnect:
			tunnel(w, r, cluster)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

func serveWrites(mux *http.ServeMux, interceptor Interceptor) {
	mux.HandleFunc("GET /writes/{namespace}", func(w http.ResponseWriter, r *http.Request) {
		writes, sender := interceptor.Watch(r.Context(), r.PathValue("namespace")), http.NewResponseController(w)
		_ = sender.Flush() // The reply says that the watch has begun. A caller that has gone ends it.
		for write := range writes {
			if json.NewEncoder(w).Encode(write) != nil || sender.Flush() != nil {
				return
			}
		}
	})
	mux.HandleFunc("/rules/{namespace}", func(w http.ResponseWriter, r *http.Request) {
		injection, err := strconv.Atoi(r.URL.Query().Get("injection"))
		if err == nil {
			rule := Rule{Fault: r.URL.Query().Get("fault"), Write: r.URL.Query().Get("write"), Injection: injection}
			err = interceptor.Intercept(r.PathValue("namespace"), rule, r.Method == http.MethodPut)
		}
		reply(w, "", err)
	})
	mux.HandleFunc("GET /tallies/{namespace}", func(w http.ResponseWriter, r *http.Request) {
		body, err := json.Marshal(interceptor.Tallies(r.PathValue("namespace")))
		reply(w, string(body), err)
	})
}

func reply(w http.ResponseWriter, body string, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, body)
}

func tunnel(w http.ResponseWriter, r *http.Request, cluster Cluster) {
	upstream, err := cluster.Dial(r.Context(), r.Host)
	if err != nil {
		reply(w, "", err)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = upstream.Close()
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
	relay.Join(context.Background(), conn, upstream)
}
