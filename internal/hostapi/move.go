package hostapi

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
)

// A Mover is a Cluster that can start a second one beside it, with the same providers.
type Mover interface {
	// Second returns the path of that one's kubeconfig. The first call starts it.
	Second(ctx context.Context) (kubeconfig string, err error)
	// Move has clusterctl move a namespace's clusters to the second management cluster, or back from it.
	Move(ctx context.Context, namespace string, back bool) error
}

// Second is the other side of Mover.Second.
func (h *Host) Second(ctx context.Context) (kubeconfig string, err error) {
	path, err := h.call(ctx, http.MethodPost, "/second")
	return string(path), err
}

// Move is the other side of Mover.Move.
func (h *Host) Move(ctx context.Context, namespace string, back bool) error {
	_, err := h.call(ctx, http.MethodPost, "/move/"+url.PathEscape(namespace)+"?back="+strconv.FormatBool(back))
	return err
}

func serveMoves(mux *http.ServeMux, mover Mover) {
	mux.HandleFunc("POST /second", func(w http.ResponseWriter, r *http.Request) {
		kubeconfig, err := mover.Second(r.Context())
		reply(w, kubeconfig, err)
	})
	mux.HandleFunc("POST /move/{namespace}", func(w http.ResponseWriter, r *http.Request) {
		back := r.URL.Query().Get("back") == "true"
		reply(w, "", mover.Move(r.Context(), r.PathValue("namespace"), back))
	})
}
