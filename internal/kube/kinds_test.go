package kube_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/capsize-e2e/capsize/internal/kube"
)

const crdsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

// apiServer serves Secrets, three kinds of example.io, and a group that is down.
func apiServer(t *testing.T, crds string) *rest.Config {
	replies := map[string]string{
		"/api": `{"versions": ["v1"]}`,
		"/api/v1": `{"groupVersion": "v1", "resources": [
			{"name": "secrets", "kind": "Secret", "verbs": ["list", "watch"]},
			{"name": "componentstatuses", "kind": "ComponentStatus", "verbs": ["list"]}]}`,
		"/apis": `{"groups": [
			{"name": "down.io", "versions": [{"groupVersion": "down.io/v1", "version": "v1"}]},
			{"name": "example.io", "versions": [{"groupVersion": "example.io/v1", "version": "v1"}]}]}`,
		"/apis/example.io/v1": `{"groupVersion": "example.io/v1", "resources": [
			{"name": "vms", "kind": "VM", "verbs": ["list", "watch"]},
			{"name": "issuers", "kind": "Issuer", "verbs": ["list", "watch"]},
			{"name": "aggregates", "kind": "Aggregate", "verbs": ["list", "watch"]}]}`,
		crdsPath: crds,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if replies[r.URL.Path] == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, replies[r.URL.Path])
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

func TestDiscoverClassifiesKindsAndNamesAGroupThatDoesNotAnswer(t *testing.T) {
	for name, test := range map[string]struct {
		crds    string
		want    []kube.Kind
		wantErr error
	}{
		"by CRD": {
			crds: `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList", "items": [
				{"metadata": {"name": "issuers.example.io"}},
				{"metadata": {"name": "vms.example.io", "labels": {"cluster.x-k8s.io/provider": "own"}}}]}`,
			want: []kube.Kind{
				{Name: "Aggregate"},
				{Name: "Issuer", Custom: true},
				{Name: "Secret"},
				{Name: "VM", Custom: true, Provided: true, Provider: "own"},
			},
		},
		"by group": {
			want: []kube.Kind{
				{Name: "Aggregate", Custom: true},
				{Name: "Issuer", Custom: true},
				{Name: "Secret"},
				{Name: "VM", Custom: true},
			},
			wantErr: kube.ErrNoCRDs,
		},
	} {
		t.Run(name, func(t *testing.T) {
			kinds, silent, err := kube.Discover(t.Context(), apiServer(t, test.crds))
			if !errors.Is(err, test.wantErr) {
				t.Errorf("got %v, want %v", err, test.wantErr)
			}
			if !slices.Equal(silent, []string{"down.io/v1"}) {
				t.Errorf("got the silent groups %q", silent)
			}
			for i := range kinds {
				kinds[i].Resource = schema.GroupVersionResource{}
			}
			if !slices.Equal(kinds, test.want) {
				t.Errorf("got %+v", kinds)
			}
		})
	}
}
