package hostapi

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
)

// A Tally counts the managers' writes to one kind, whether or not they changed anything.
type Tally struct {
	Requests int
	// By is the manager that sent the latest.
	By string
}

// Tallies counts the writes in a namespace, by kind, since the first call that asked about it.
func (h *Host) Tallies(ctx context.Context, namespace string) (tallies map[string]Tally, err error) {
	body, err := h.call(ctx, http.MethodGet, "/tallies/"+url.PathEscape(namespace))
	if err == nil {
		err = json.Unmarshal([]byte(body), &tallies)
	}
	return tallies, err
}
