package kube_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/capsize-e2e/capsize/internal/kube"
)

func TestAGroupThatDoesNotAnswerIsNamed(t *testing.T) {
	replies := map[string]string{
		"/api":    `{"versions": ["v1"]}`,
		"/api/v1": `{"groupVersion": "v1", "resources": [{"name": "secrets", "kind": "Secret", "verbs": ["list", "watch"]}]}`,
		"/apis":   `{"groups": [{"name": "down.io", "versions": [{"groupVersion": "down.io/v1", "version": "v1"}]}]}`,

		"/apis/apiextensions.k8s.io/v1/customresourcedefinitions": `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList"}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if replies[r.URL.Path] == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, replies[r.URL.Path])
	}))
	defer server.Close()
	kinds, silent, err := kube.Discover(t.Context(), &rest.Config{Host: server.URL})
	if err != nil || len(kinds) != 1 || !slices.Equal(silent, []string{"down.io/v1"}) {
		t.Errorf("got %v, %q and %v", kinds, silent, err)
	}
}
