package apiproxy

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// writeTimeout is the API server's own limit for a request.
const writeTimeout = time.Minute

// intercept handles a write for a watched namespace, with the fault of the first rule that fits it.
func (p *Proxy) intercept(w http.ResponseWriter, r *http.Request, watch *watch, sent *request, sender Manager) {
	write, matched := p.match(watch, sent, sender)
	switch write.Fault {
	case hostapi.RefuseWrite:
		watch.publish(write)
		fail(w, http.StatusServiceUnavailable, "capsize refused this write")
		return
	case hostapi.KillBeforeWrite:
		p.kill(watch, write, sender)
		fail(w, http.StatusServiceUnavailable, "capsize killed this manager")
		return
	case hostapi.HoldWrite:
		watch.publish(write)
		select {
		case <-matched.lifted:
		case <-r.Context().Done():
			return
		}
		// From here on it is an ordinary write.
		write.Fault = ""
		write.Injection = 0
	}

	if write.Fault == hostapi.StaleAfterWrite {
		p.sendUnseen(w, r, watch, sent, write, matched)
		return
	}

	reply := p.send(r, watch, sent, write)
	if !succeeded(reply) {
		// A write that failed by itself, as in a conflict, was not the one.
		if write.Fault != "" {
			p.rearm(matched)
		}
		copyReply(w, reply)
		return
	}

	switch write.Fault {
	case hostapi.KillAfterWrite:
		p.kill(watch, write, sender)
		fail(w, http.StatusServiceUnavailable, "capsize killed this manager")
	case hostapi.LoseWriteReply:
		watch.publish(write)
		fail(w, http.StatusGatewayTimeout, "capsize lost the reply to this write")
	default:
		if len(write.Changes) > 0 || write.Verb == "create" || write.Verb == "delete" {
			watch.publish(write)
		}
		copyReply(w, reply)
	}
}

// send passes a write on, and remembers what the API server stored.
func (p *Proxy) send(r *http.Request, w *watch, sent *request, write timeline.Write) *httptest.ResponseRecorder {
	if write.Verb == "create" {
		w.creating.RLock()
		defer w.creating.RUnlock()
	}
	// The write may be stored even if its manager is killed meanwhile, so the reply is awaited all the same.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), writeTimeout)
	defer cancel()
	r.Header.Del("Accept-Encoding") // The reply is read here.
	reply := httptest.NewRecorder()
	p.forward.ServeHTTP(reply, r.WithContext(ctx))

	if succeeded(reply) && sent.namespace == w.namespace {
		stored := decode(reply.Body.Bytes(), reply.Header().Get("Content-Type"))
		p.mu.Lock()
		defer p.mu.Unlock()
		w.cache.store(sent, &unstructured.Unstructured{Object: stored})
	}
	return reply
}

func succeeded(reply *httptest.ResponseRecorder) bool { return reply.Code < http.StatusMultipleChoices }

func copyReply(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // A manager that has gone needs no reply.
}

// fail has no Retry-After, so that the controller sees the error and not just its client.
func fail(w http.ResponseWriter, code int32, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(code))
	_ = json.NewEncoder(w).Encode(metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure,
		Code:     code,
		Reason:   reasonFor(code),
		Message:  message,
	})
}

func reasonFor(code int32) metav1.StatusReason {
	if code == http.StatusForbidden {
		return metav1.StatusReasonForbidden
	}
	return metav1.StatusReasonUnknown
}
