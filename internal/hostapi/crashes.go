package hostapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/internal/crashes"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A crashList carries the crashes that could be seen together with why others could not.
type crashList struct {
	Crashes []timeline.Crash
	Error   string `json:",omitempty"`
	// Unseen means that the error is crashes.ErrUnseen.
	Unseen bool `json:",omitempty"`
}

// Crashes lists the managers' crashes since a time, oldest first. With an error, it lists those that could be seen.
func (h *Host) Crashes(ctx context.Context, since time.Time) ([]timeline.Crash, error) {
	query := url.Values{"since": {since.Format(time.RFC3339Nano)}}
	body, err := h.call(ctx, http.MethodGet, "/manager-crashes?"+query.Encode())
	if err != nil {
		return nil, fmt.Errorf("asking the host for crashes: %w", err)
	}
	var list crashList
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, fmt.Errorf("reading the host's list of crashes: %w", err)
	}
	if list.Unseen {
		why := strings.TrimPrefix(list.Error, crashes.ErrUnseen.Error()+": ")
		return list.Crashes, fmt.Errorf("%w: %s", crashes.ErrUnseen, why)
	}
	if list.Error != "" {
		return list.Crashes, errors.New(list.Error)
	}
	return list.Crashes, nil
}

func serveCrashes(mux *http.ServeMux, cluster Cluster) {
	mux.HandleFunc("GET /manager-crashes", func(w http.ResponseWriter, r *http.Request) {
		since, err := time.Parse(time.RFC3339Nano, r.URL.Query().Get("since"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		found, err := cluster.Crashes(r.Context(), since)
		list := crashList{Crashes: found, Unseen: errors.Is(err, crashes.ErrUnseen)}
		if err != nil {
			list.Error = err.Error()
		}
		replyJSON(w, list)
	})
}
