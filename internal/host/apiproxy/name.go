package apiproxy

import (
	"cmp"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

type fields = map[string]any

// A request is a write as it came.
type request struct {
	method, contentType             string
	namespace, kind, name, endpoint string
	body                            fields
}

// A memory holds a namespace's objects, by kind and name, as the API server last returned them.
type memory map[[2]string]*unstructured.Unstructured

// describe names a write by what it would change in what is remembered.
func (m memory) describe(r request, namespace string) timeline.Write {
	sent := &unstructured.Unstructured{Object: r.body}
	known := m[[2]string{r.kind, r.name}]
	w := timeline.Write{Kind: r.kind, Role: m.role(cmp.Or(known, sent))}
	switch {
	case r.namespace != namespace:
		w.Role = "shared"
	case w.Role == "" && r.kind == "Secret":
		w.Role = r.name[strings.LastIndex(r.name, "-")+1:]
	}
	w.Role = cmp.Or(w.Role, "cluster")
	// Cluster API makes most of its objects by applying them.
	if w.Verb = verbs[r.method]; known == nil && strings.Contains(r.contentType, "apply-patch") && r.endpoint == "" {
		w.Verb = "create"
	}
	if w.Verb == "patch" || w.Verb == "update" {
		w.Changes = changes(cmp.Or(known, &unstructured.Unstructured{}), sent, namespace, r.namespace != namespace)
	}
	return w
}

var verbs = map[string]string{http.MethodPost: "create", http.MethodPatch: "patch", http.MethodPut: "update", http.MethodDelete: "delete"}

// role goes by the contract's labels, on an object or on its owners.
func (m memory) role(o *unstructured.Unstructured) string {
	for range 4 {
		own := labels.Set(o.GetLabels())
		switch {
		case own.Has(kube.ControlPlaneLabel):
			return "control-plane"
		case own.Has("cluster.x-k8s.io/deployment-name") && !strings.HasSuffix(o.GetKind(), "Deployment"), own.Has("cluster.x-k8s.io/set-name"), own.Has("cluster.x-k8s.io/pool-name"):
			return "worker"
		}
		owners := o.GetOwnerReferences()
		if len(owners) == 0 {
			break
		}
		if o = m[[2]string{owners[0].Kind, owners[0].Name}]; o == nil {
			break
		}
	}
	return ""
}

// reporting holds the fields of a status that only tell of progress. Writes to them are all alike.
var reporting = regexp.MustCompile(`^(conditions|observedGeneration|deprecated|v1beta2|phase|lastUpdated|selector|versions?|controlPlane|workers|deletion|\w*[rR]eplicas)$`)

// changes lists what a write would alter, with what matters most first.
func changes(known, sent *unstructured.Unstructured, namespace string, shared bool) (all []string) {
	differs := func(path ...string) bool {
		value, set, _ := unstructured.NestedFieldNoCopy(sent.Object, path...)
		old, _, _ := unstructured.NestedFieldNoCopy(known.Object, path...)
		return set && !within(value, old)
	}
	if _, set, _ := unstructured.NestedFieldNoCopy(sent.Object, "metadata", "finalizers"); set {
		// With no finalizer remembered, a write that leaves none must be taking one away.
		if before, after := len(known.GetFinalizers()), len(sent.GetFinalizers()); after > before {
			all = append(all, "+finalizer")
		} else if after < before || after == 0 {
			all = append(all, "-finalizer")
		}
	}
	data, _ := sent.Object["data"].(fields)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if shared && strings.Contains(key, namespace) {
			all = append(all, map[bool]string{true: "-entry", false: "+entry"}[data[key] == nil])
		}
	}
	if !shared && differs("data") {
		all = append(all, "data")
	}
	var minor []string
	for _, part := range []string{"spec", "status"} {
		inner, _ := sent.Object[part].(fields)
		for _, key := range slices.Sorted(maps.Keys(inner)) {
			switch {
			case !differs(part, key):
			case part == "status" && reporting.MatchString(key):
				minor = []string{"progress"}
			default:
				all = append(all, part+"."+key)
			}
		}
	}
	for _, field := range [][2]string{{"ownerReferences", "owner"}, {"annotations", "annotations"}, {"labels", "labels"}} {
		if differs("metadata", field[0]) {
			all = append(all, field[1])
		}
	}
	return slices.Compact(append(all, minor...))
}

// within holds if setting a value would leave an old one as it is.
func within(value, old any) bool {
	inner, isMap := value.(fields)
	if !isMap {
		return reflect.DeepEqual(value, old)
	}
	had, _ := old.(fields)
	for key, field := range inner {
		if !within(field, had[key]) {
			return false
		}
	}
	return true
}

// decode reads JSON, or the protobuf in which clients send Kubernetes' own kinds. A JSON patch is no object, and gives an empty one.
func decode(data []byte, contentType string) fields {
	object := fields{}
	if !strings.Contains(contentType, "protobuf") {
		_ = utiljson.Unmarshal(data, &object)
	} else if typed, _, err := scheme.Codecs.UniversalDeserializer().Decode(data, nil, nil); err == nil {
		object, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	}
	return object
}
