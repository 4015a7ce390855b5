package apiproxy

import (
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/kubernetes/scheme"
)

// The subresources whose writes are named. Others store nothing, as token, or are streams, as exec.
const (
	statusSubresource   = "status"
	scaleSubresource    = "scale"
	evictionSubresource = "eviction"
)

var (
	// verbs maps the methods that write to their verbs in a write's name.
	verbs = map[string]string{
		http.MethodPost:   "create",
		http.MethodPatch:  "patch",
		http.MethodPut:    "update",
		http.MethodDelete: "delete",
	}
	pathParser = apirequest.RequestInfoFactory{
		APIPrefixes:          sets.NewString("api", "apis"),
		GrouplessAPIPrefixes: sets.NewString("api"),
	}
)

type fields = map[string]any

// A request is a write as it came.
type request struct {
	method, contentType                string
	namespace, kind, name, subresource string
	resource                           schema.GroupResource
	body                               fields
}

func (r *request) key() objectKey { return objectKey{kind: r.kind, name: r.name} }

// parseWrite reads all but the body of a request. It returns false unless that is a write of the sort that is named.
func (p *Proxy) parseWrite(r *http.Request) (*request, bool) {
	if verbs[r.Method] == "" || r.URL.Query().Has("dryRun") {
		return nil, false
	}
	info, err := pathParser.NewRequestInfo(r)
	if err != nil || !info.IsResourceRequest {
		return nil, false
	}
	switch info.Subresource {
	case "", statusSubresource, scaleSubresource, evictionSubresource:
	default:
		return nil, false
	}
	kind, known := p.kinds[resourceOf(info)]
	if !known {
		return nil, false
	}
	sent := &request{
		method:      r.Method,
		contentType: r.Header.Get("Content-Type"),
		namespace:   info.Namespace,
		kind:        kind,
		resource:    resourceOf(info),
		name:        info.Name,
		subresource: info.Subresource,
	}
	// The parser puts a Namespace inside itself, though it is cluster-scoped.
	if info.Resource == "namespaces" {
		sent.namespace = ""
	}
	return sent, true
}

func resourceOf(info *apirequest.RequestInfo) schema.GroupResource {
	return schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}
}

func (r *request) setBody(data []byte) {
	r.body = decode(data, r.contentType)
	if r.name == "" { // The path of a create has none.
		r.name, _, _ = unstructured.NestedString(r.body, "metadata", "name")
	}
	if r.subresource != scaleSubresource {
		return
	}
	// Of a Scale, only the spec reaches the object.
	spec := r.body["spec"]
	if r.method == http.MethodPut {
		spec = fields{"replicas": replicasOf(r.body)}
	}
	r.body = fields{"spec": spec}
}

// replicasOf reads a whole Scale, which leaves out a count of 0.
func replicasOf(scale fields) int64 {
	replicas, _, _ := unstructured.NestedInt64(scale, "spec", "replicas")
	return replicas
}

// decode reads JSON, or the protobuf in which clients send Kubernetes' own kinds.
// A JSON patch is no object, and gives an empty one.
func decode(data []byte, contentType string) fields {
	if !strings.Contains(contentType, "protobuf") {
		object := fields{}
		_ = utiljson.Unmarshal(data, &object)
		return object
	}
	typed, _, err := scheme.Codecs.UniversalDeserializer().Decode(data, nil, nil)
	if err != nil {
		return fields{}
	}
	object, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return object
}
