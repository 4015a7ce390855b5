package hostapi

import (
	"context"
	"errors"
	"net/http"
	"net/url"
)

// An Inventory is a profile's command, which the host runs for simulated machines to follow.
type Inventory struct {
	Command      []string
	Timeout, Dir string
}

// Machines are the simulated machines of a host.
type Machines interface {
	// HangKubelet adds or takes away one hang. A kubelet works while it has none.
	HangKubelet(cluster, node string, hangs bool)
	// Troubles says what keeps a cluster's machines from booting, or its endpoint from answering.
	Troubles(cluster string) []string
}

// A Simulator is a Cluster that can simulate parts of a cloud. Each method returns nil if no profile asked for that.
type Simulator interface {
	Machines() Machines
	Cloud() CloudInterceptor
}

// HangKubelet is the other side of Machines.HangKubelet.
func (h *Host) HangKubelet(ctx context.Context, cluster, node string, hangs bool) error {
	method := http.MethodDelete
	if hangs {
		method = http.MethodPut
	}
	_, err := h.call(ctx, method, "/machines/"+url.PathEscape(cluster)+"/hangs?node="+url.QueryEscape(node))
	return err
}

// MachineTroubles is the other side of Machines.Troubles.
func (h *Host) MachineTroubles(ctx context.Context, cluster string) ([]string, error) {
	return getJSON[[]string](ctx, h, "/machines/"+url.PathEscape(cluster)+"/troubles")
}

// serveMachines takes nil for a host with no simulated machines.
func serveMachines(mux *http.ServeMux, machines Machines) {
	if machines == nil {
		mux.HandleFunc("/machines/", func(w http.ResponseWriter, _ *http.Request) {
			reply(w, "", errors.New("this management cluster was started with no simulatedMachines"))
		})
		return
	}
	mux.HandleFunc("/machines/{cluster}/hangs", func(_ http.ResponseWriter, r *http.Request) {
		hangs := r.Method == http.MethodPut
		machines.HangKubelet(r.PathValue("cluster"), r.URL.Query().Get("node"), hangs)
	})
	mux.HandleFunc("GET /machines/{cluster}/troubles", func(w http.ResponseWriter, r *http.Request) {
		replyJSON(w, machines.Troubles(r.PathValue("cluster")))
	})
}
