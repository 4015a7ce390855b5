package hostapi

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// An Interceptor is a Cluster whose managers write through a proxy.
type Interceptor interface {
	// Watch returns the writes for a namespace until ctx ends. Its rules end with it.
	Watch(ctx context.Context, namespace string) iter.Seq[timeline.Write]
	// Intercept puts a rule in force for a namespace that is being watched, or lifts it.
	Intercept(namespace string, rule Rule, inForce bool) error
	// Tallies counts the writes in a namespace, by kind, since the first call that asked about it.
	Tallies(namespace string) map[string]Tally
}

// A Tally counts the managers' writes to one kind, whether or not they changed anything.
type Tally struct {
	Requests int
	// By is the manager that sent the latest.
	By string
}

// Writes returns a stream of JSON, a timeline.Write for each that the controllers make for a namespace from now on.
func (h *Host) Writes(ctx context.Context, namespace string) (io.ReadCloser, error) {
	return h.open(ctx, http.MethodGet, "/writes/"+url.PathEscape(namespace))
}

// Intercept puts a rule in force for a namespace whose writes are being watched, or lifts it.
func (h *Host) Intercept(ctx context.Context, namespace string, rule Rule, inForce bool) error {
	method := http.MethodDelete
	if inForce {
		method = http.MethodPut
	}
	query := url.Values{
		"fault":     {rule.Fault},
		"write":     {rule.Write},
		"injection": {strconv.Itoa(rule.Injection)},
	}
	_, err := h.call(ctx, method, "/rules/"+url.PathEscape(namespace)+"?"+query.Encode())
	return err
}

// Tallies counts the writes in a namespace, by kind, since the first call that asked about it.
func (h *Host) Tallies(ctx context.Context, namespace string) (map[string]Tally, error) {
	return getJSON[map[string]Tally](ctx, h, "/tallies/"+url.PathEscape(namespace))
}

func serveWrites(mux *http.ServeMux, interceptor Interceptor) {
	mux.HandleFunc("GET /writes/{namespace}", func(w http.ResponseWriter, r *http.Request) {
		streamWrites(w, interceptor.Watch(r.Context(), r.PathValue("namespace")))
	})
	mux.HandleFunc("/rules/{namespace}", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		injection, err := strconv.Atoi(query.Get("injection"))
		if err != nil {
			reply(w, "", err)
			return
		}
		rule := Rule{Fault: query.Get("fault"), Write: query.Get("write"), Injection: injection}
		inForce := r.Method == http.MethodPut
		reply(w, "", interceptor.Intercept(r.PathValue("namespace"), rule, inForce))
	})
	mux.HandleFunc("GET /tallies/{namespace}", func(w http.ResponseWriter, r *http.Request) {
		replyJSON(w, interceptor.Tallies(r.PathValue("namespace")))
	})
}

func streamWrites(w http.ResponseWriter, writes iter.Seq[timeline.Write]) {
	response := http.NewResponseController(w)
	_ = response.Flush() // The reply says that the watch has begun. A caller that has gone ends it.
	for write := range writes {
		if err := json.NewEncoder(w).Encode(write); err != nil {
			return
		}
		if err := response.Flush(); err != nil {
			return
		}
	}
}
