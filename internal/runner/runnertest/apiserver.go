package runnertest

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// An apiServer serves a Store to real clients.
type apiServer struct{ store *Store }

// An apiRequest is a request for a kind that is served.
type apiRequest struct {
	*http.Request
	*request.RequestInfo
	kind schema.GroupVersionKind
}

func (s apiServer) ServeHTTP(w http.ResponseWriter, httpRequest *http.Request) {
	parser := request.RequestInfoFactory{
		APIPrefixes:          sets.NewString("api", "apis"),
		GrouplessAPIPrefixes: sets.NewString("api"),
	}
	info, err := parser.NewRequestInfo(httpRequest)
	if err != nil || !info.IsResourceRequest {
		serveDiscovery(w, httpRequest.URL.Path)
		return
	}
	kind, served := kindOf(info.Resource)
	if !served {
		refuse(w, http.StatusNotFound, metav1.StatusReasonNotFound, "there are no "+info.Resource)
		return
	}
	if kind.Kind == "Namespace" {
		info.Namespace = ""
	}
	r := apiRequest{Request: httpRequest, RequestInfo: info, kind: kind}
	if hook := s.store.BeforeRequest; hook != nil && !hook(r.Verb, kind.Kind) {
		<-r.Context().Done()
		return
	}
	if forbids := s.store.Forbids; forbids != nil && forbids(httpRequest, kind.Kind, r.Namespace) {
		refuse(w, http.StatusForbidden, metav1.StatusReasonForbidden, r.Resource+" is forbidden")
		return
	}
	switch r.Verb {
	case "list":
		s.list(w, r)
	case "watch":
		s.watch(w, r)
	case "create":
		s.create(w, r)
	default:
		s.serveObject(w, r)
	}
}

func (r apiRequest) selects(o *unstructured.Unstructured) bool {
	// A client has checked both selectors before it sent them.
	byLabel, _ := labels.Parse(r.URL.Query().Get("labelSelector"))
	byField, _ := fields.ParseSelector(r.URL.Query().Get("fieldSelector"))
	return matches(o, r.kind.Kind, r.Namespace) &&
		byLabel.Matches(labels.Set(o.GetLabels())) &&
		byField.Matches(fields.Set{"metadata.name": o.GetName()})
}

func (s apiServer) list(w http.ResponseWriter, r apiRequest) {
	objects, version := s.store.listAt(r.kind.Kind, r.Namespace)
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(r.kind.GroupVersion().WithKind(r.kind.Kind + "List"))
	list.SetResourceVersion(strconv.Itoa(version))
	for _, o := range objects {
		if r.selects(o) {
			list.Items = append(list.Items, *o)
		}
	}
	// A page starts after a count of objects, which is enough while none comes or goes.
	skipped, _ := strconv.Atoi(r.URL.Query().Get("continue"))
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
	list.Items = list.Items[min(skipped, len(list.Items)):]
	if limit > 0 && len(list.Items) > limit {
		list.Items = list.Items[:limit]
		list.SetContinue(strconv.Itoa(skipped + limit))
	}
	reply(w, http.StatusOK, list)
}

func (s apiServer) watch(w http.ResponseWriter, r apiRequest) {
	version, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	w.Header().Set("Content-Type", "application/json")
	for {
		events, changed := s.store.since(version)
		version += len(events)
		for _, event := range events {
			if r.selects(event.Object.(*unstructured.Unstructured)) {
				sent := metav1.WatchEvent{Type: string(event.Type), Object: runtime.RawExtension{Object: event.Object}}
				_ = json.NewEncoder(w).Encode(sent) // If the client has gone, the context says so.
			}
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}

func (s apiServer) create(w http.ResponseWriter, r apiRequest) {
	o := &unstructured.Unstructured{}
	if err := json.NewDecoder(r.Body).Decode(o); err != nil {
		refuse(w, http.StatusBadRequest, metav1.StatusReasonBadRequest, err.Error())
		return
	}
	if o.GetKind() == "Namespace" {
		o.SetFinalizers([]string{namespaceFinalizer})
	}
	if !s.store.Create(o) {
		refuse(w, http.StatusConflict, metav1.StatusReasonAlreadyExists, o.GetName()+" already exists")
		return
	}
	reply(w, http.StatusCreated, o)
}

func (s apiServer) serveObject(w http.ResponseWriter, r apiRequest) {
	o := s.store.Get(r.kind.Kind, r.Namespace, r.Name)
	switch {
	case o == nil:
		refuse(w, http.StatusNotFound, metav1.StatusReasonNotFound, r.Name+" not found")
	case r.Verb == "get":
		reply(w, http.StatusOK, o)
	case r.Verb == "patch":
		s.patch(w, r, o)
	case r.Verb == "delete":
		s.delete(w, r, o)
	default:
		refuse(w, http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, r.Verb+" is not simulated")
	}
}

// patch takes a merge patch. One that names a resource version applies only to that.
func (s apiServer) patch(w http.ResponseWriter, r apiRequest, o *unstructured.Unstructured) {
	patch, err := io.ReadAll(r.Body)
	if err != nil {
		return // The client has gone.
	}
	s.store.Edit(o, func(current *unstructured.Unstructured) {
		o, err = merge(current, patch)
		if err == nil {
			// A status has a subresource of its own.
			if status, has := current.Object["status"]; has {
				o.Object["status"] = status
			}
			current.Object = o.DeepCopy().Object
		}
	})
	if err != nil {
		refuse(w, http.StatusConflict, metav1.StatusReasonConflict, err.Error())
		return
	}
	reply(w, http.StatusOK, o)
}

func merge(o *unstructured.Unstructured, patch []byte) (*unstructured.Unstructured, error) {
	before, err := o.MarshalJSON()
	if err != nil {
		return nil, err
	}
	after, err := jsonpatch.MergePatch(before, patch)
	if err != nil {
		return nil, err
	}
	merged := &unstructured.Unstructured{}
	if err := merged.UnmarshalJSON(after); err != nil {
		return nil, err
	}
	if merged.GetResourceVersion() != o.GetResourceVersion() {
		return nil, errors.New("the object has been modified")
	}
	if values, found := merged.Object["stringData"]; found {
		merged.Object["data"] = values
		delete(merged.Object, "stringData")
	}
	return merged, nil
}

func (s apiServer) delete(w http.ResponseWriter, r apiRequest, o *unstructured.Unstructured) {
	if message, denied := s.store.denial(o); denied {
		refuse(w, http.StatusForbidden, metav1.StatusReasonForbidden, message)
		return
	}
	var options metav1.DeleteOptions
	_ = json.NewDecoder(r.Body).Decode(&options) // A delete need have no body.
	if len(options.DryRun) == 0 {
		s.store.Delete(o)
	}
	reply(w, http.StatusOK, o)
}

func reply[T any](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // If the client has gone, nobody is left to tell.
}

func refuse(w http.ResponseWriter, code int32, reason metav1.StatusReason, message string) {
	reply(w, int(code), metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure,
		Code:     code,
		Reason:   reason,
		Message:  message,
	})
}
