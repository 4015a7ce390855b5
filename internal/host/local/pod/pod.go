// Package pod works out what a kubelet would give a Deployment's container: its arguments, variables and
// files. It reads only a provider's own manifests.
package pod

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// A Pod is a Deployment's main container. Sidecars and init containers are left out.
type Pod struct {
	Namespace, Name, ServiceAccount string
	Container                       corev1.Container

	volumes   []corev1.Volume
	manifests []*unstructured.Unstructured
}

// Read returns the pod of a Deployment among some manifests, or nil if it has no container.
func Read(deployment *unstructured.Unstructured, manifests []*unstructured.Unstructured) (*Pod, error) {
	var d appsv1.Deployment
	if err := convert(deployment, &d); err != nil {
		return nil, err
	}
	spec := d.Spec.Template.Spec
	if len(spec.Containers) == 0 {
		return nil, nil
	}
	manager := slices.IndexFunc(spec.Containers, isManager)
	return &Pod{
		Namespace:      d.Namespace,
		Name:           d.Name,
		ServiceAccount: cmp.Or(spec.ServiceAccountName, "default"),
		Container:      spec.Containers[max(manager, 0)],
		volumes:        spec.Volumes,
		manifests:      manifests,
	}, nil
}

// IsManager reports whether the container is a provider's manager.
func (p *Pod) IsManager() bool { return isManager(p.Container) }

func isManager(c corev1.Container) bool { return c.Name == install.ManagerContainer }

// DeclaredArgs returns what follows the program's name, as the manifest has it.
func (p *Pod) DeclaredArgs() []string {
	if len(p.Container.Command) > 1 {
		return slices.Concat(p.Container.Command[1:], p.Container.Args)
	}
	return slices.Clone(p.Container.Args)
}

// find returns the manifest of an object in the pod's namespace, or nil.
func (p *Pod) find(kind, name string) *unstructured.Unstructured {
	for _, o := range p.manifests {
		if o.GetKind() == kind && o.GetNamespace() == p.Namespace && o.GetName() == name {
			return o
		}
	}
	return nil
}

func convert(o *unstructured.Unstructured, into runtime.Object) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, into); err != nil {
		return fmt.Errorf("reading %s: %w", kube.Name(o), err)
	}
	return nil
}
