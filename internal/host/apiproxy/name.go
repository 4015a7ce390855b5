package apiproxy

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// maxGenerations is how many objects are asked for a role: one and then its owners.
const maxGenerations = 4

// describe names a write by what it would change in the cached objects of a namespace.
func (c objectCache) describe(r *request, namespace string) timeline.Write {
	write := timeline.Write{Verb: c.verb(r), Kind: r.kind, Role: c.role(r, namespace)}
	if write.Verb == "patch" || write.Verb == "update" {
		d := diff{
			known: cmp.Or(c[r.key()], &unstructured.Unstructured{}),
			sent:  &unstructured.Unstructured{Object: r.body},
		}
		write.Changes = d.changes(namespace, r.namespace != namespace)
	}
	return write
}

func (c objectCache) verb(r *request) string {
	if r.subresource == evictionSubresource {
		return "delete"
	}
	// Cluster API makes most of its objects by applying them.
	appliesObject := strings.Contains(r.contentType, "apply-patch") && r.subresource == ""
	if appliesObject && c[r.key()] == nil {
		return "create"
	}
	return verbs[r.method]
}

func (c objectCache) role(r *request, namespace string) string {
	if r.namespace != namespace {
		return "shared"
	}
	object := cmp.Or(c[r.key()], &unstructured.Unstructured{Object: r.body})
	role := c.inheritedRole(object)
	if role == "" && r.kind == "Secret" {
		// A cluster's Secrets are named for their purpose, as in NAME-kubeconfig.
		role = r.name[strings.LastIndex(r.name, "-")+1:]
	}
	return cmp.Or(role, "cluster")
}

// inheritedRole goes by the labels on an object, or else on its owners.
func (c objectCache) inheritedRole(o *unstructured.Unstructured) string {
	for range maxGenerations {
		if role := labelledRole(o); role != "" {
			return role
		}
		owners := o.GetOwnerReferences()
		if len(owners) == 0 {
			return ""
		}
		o = c[objectKey{kind: owners[0].Kind, name: owners[0].Name}]
		if o == nil {
			return ""
		}
	}
	return ""
}

// labelledRole goes by the contract's labels.
func labelledRole(o *unstructured.Unstructured) string {
	own := labels.Set(o.GetLabels())
	isDeployment := strings.HasSuffix(o.GetKind(), "Deployment")
	inDeployment := own.Has("cluster.x-k8s.io/deployment-name") && !isDeployment
	switch {
	case own.Has(kube.ControlPlaneLabel):
		return "control-plane"
	case inDeployment, own.Has("cluster.x-k8s.io/set-name"), own.Has("cluster.x-k8s.io/pool-name"):
		return "worker"
	default:
		return ""
	}
}
