package apiproxy

import (
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

type objectKey struct{ kind, name string }

// An objectCache holds a namespace's objects as the API server last returned them.
// What has gone is kept, for the role of what it owned.
type objectCache map[objectKey]*unstructured.Unstructured

// store takes in the API server's reply to a write.
func (c objectCache) store(sent *request, reply *unstructured.Unstructured) {
	if reply.GetUID() == "" {
		return // A delete or an eviction may answer with a Status.
	}
	key := objectKey{kind: sent.kind, name: reply.GetName()}
	known := c[key]
	if known != nil && known.GetUID() == reply.GetUID() && revision(known) > revision(reply) {
		return // Replies can overtake each other.
	}
	// A Scale has its object's name and UID, but none of the labels and owners that give the role.
	if sent.subresource == scaleSubresource {
		if known != nil {
			_ = unstructured.SetNestedField(known.Object, replicasOf(reply.Object), "spec", "replicas")
		}
		return
	}
	reply.SetManagedFields(nil)
	c[key] = reply
}

func revision(o *unstructured.Unstructured) int64 {
	n, _ := strconv.ParseInt(o.GetResourceVersion(), 10, 64)
	return n
}
