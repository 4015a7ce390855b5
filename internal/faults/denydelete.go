package faults

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/capsize-e2e/capsize/internal/timeline"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

const denial = "capsize denies this delete"

// denyDelete refuses deletes with an admission policy. Taking rights away instead
// would reach every cluster, and denying reads does nothing to a cached client.
func denyDelete() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:   "deny-delete",
			Params: targets(chaos.InfraCluster, chaos.InfraMachine, chaos.ControlPlane),
			New:    func(params map[string]string) chaos.Fault { return deniedDelete{role: targetRole(params)} },
		},
		OtherValues: anyTarget(),
		Traits:      Traits{ClusterScoped: true},
	}
}

type deniedDelete struct{ role chaos.Role }

// meta names the policy and its binding.
func (f deniedDelete) meta(t chaos.Target) metav1.ObjectMeta {
	target := strings.ToLower(strings.NewReplacer("/", "-", ".", "-", ":", "-").Replace(string(f.role)))
	return metav1.ObjectMeta{Name: t.Clusters()[0].Namespace + "-deny-" + strings.TrimSuffix(target, "-")}
}

func (f deniedDelete) Inject(ctx context.Context, t chaos.Target) error {
	objects, err := present(t, f.role)
	if err != nil {
		return err
	}
	kind := objects[0].GroupVersionKind().GroupKind()
	mapping, err := t.Management().RESTMapper().RESTMapping(kind)
	if err != nil {
		return fmt.Errorf("finding the resource of %s: %w", kind.Kind, err)
	}
	meta := f.meta(t)
	match := matchDeletes(objects[0].GetNamespace(), mapping.Resource)
	// These targets are only some of the objects of their kind.
	if target := timeline.ParseTarget(f.role); target.Name != "" {
		match.ResourceRules[0].ResourceNames = []string{target.Name}
	} else if target.Role == chaos.ControlPlaneMachine || target.Role == chaos.WorkerMachine {
		match.ObjectSelector = timeline.MachineSelector(target.Role)
	}
	policy := &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: meta,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: match,
			Validations:      []admissionv1.Validation{{Expression: "false", Message: denial}},
		},
	}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: meta,
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName:        meta.Name,
			ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	}
	for _, o := range []client.Object{policy, binding} {
		if err := t.Management().Create(ctx, o); err != nil {
			return fmt.Errorf("creating the admission policy: %w", err)
		}
	}
	return nil
}

func matchDeletes(namespace string, resource schema.GroupVersionResource) *admissionv1.MatchResources {
	rule := admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Delete},
		Rule: admissionv1.Rule{
			APIGroups:   []string{resource.Group},
			APIVersions: []string{"*"},
			Resources:   []string{resource.Resource},
		},
	}
	return &admissionv1.MatchResources{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
		ResourceRules:     []admissionv1.NamedRuleWithOperations{{RuleWithOperations: rule}},
	}
}

func (f deniedDelete) Verify(ctx context.Context, t chaos.Target) error {
	return kube.Poll(ctx, pollEvery, func(ctx context.Context) error {
		if !f.denied(ctx, t) {
			return errors.New("a trial delete is still allowed")
		}
		return nil
	})
}

func (f deniedDelete) Undo(ctx context.Context, t chaos.Target) error {
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: f.meta(t)}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: f.meta(t)}
	for _, o := range []client.Object{binding, policy} {
		if err := t.Management().Delete(ctx, o); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the admission policy: %w", err)
		}
	}
	return kube.Poll(ctx, pollEvery, func(ctx context.Context) error {
		if f.denied(ctx, t) {
			return errors.New("a trial delete is still denied")
		}
		return nil
	})
}

func (f deniedDelete) denied(ctx context.Context, t chaos.Target) bool {
	objects := t.Objects(f.role)
	if len(objects) == 0 {
		return false
	}
	err := t.Management().Delete(ctx, objects[0], client.DryRunAll)
	return err != nil && strings.Contains(err.Error(), denial)
}
