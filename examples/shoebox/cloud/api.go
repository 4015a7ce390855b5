package cloud

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// Handler serves a folder as an HTTP API.
func (f Folder) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{kind}", func(w http.ResponseWriter, request *http.Request) {
		var r Resource
		if err := json.NewDecoder(request.Body).Decode(&r); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		reply(w, f.Create(r))
	})
	mux.HandleFunc("GET /{kind}/{id}", func(w http.ResponseWriter, request *http.Request) {
		kind, id := request.PathValue("kind"), request.PathValue("id")
		switch {
		case !f.Exists(kind, id):
			w.WriteHeader(http.StatusNotFound)
		case !f.Works(kind, id):
			w.WriteHeader(http.StatusAccepted)
		}
	})
	mux.HandleFunc("DELETE /{kind}/{id}", func(w http.ResponseWriter, request *http.Request) {
		reply(w, f.Remove(request.PathValue("kind"), request.PathValue("id")))
	})
	return mux
}

func reply(w http.ResponseWriter, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// A Client is the base URL of that API.
type Client string

// Ensure makes a resource unless it exists, and reports whether it works yet.
func (c Client) Ensure(ctx context.Context, r Resource) (works bool, err error) {
	status, err := c.call(ctx, http.MethodGet, r.Kind+"/"+r.ID, nil)
	if status != http.StatusNotFound {
		return status == http.StatusOK, err
	}
	body, err := json.Marshal(r)
	if err != nil {
		return false, err
	}
	_, err = c.call(ctx, http.MethodPost, r.Kind, body)
	return false, err
}

// Remove removes a resource, if it exists.
func (c Client) Remove(ctx context.Context, kind, id string) error {
	_, err := c.call(ctx, http.MethodDelete, kind+"/"+id, nil)
	return err
}

func (c Client) call(ctx context.Context, method, path string, body []byte) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, method, string(c)+"/"+path, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return response.StatusCode, fmt.Errorf("%s /%s: %s", method, path, response.Status)
	}
	return response.StatusCode, nil
}
