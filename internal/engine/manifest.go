package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/template"
)

// DefaultFlavor is the template of a scenario that names none.
const DefaultFlavor = "default"

// OwnedLabel marks the namespaces that Capsize made.
const OwnedLabel = "capsize-e2e.github.io/owned"

// Render returns the objects that make some clusters of one shape. Those that
// they share, such as a ClusterClass, appear once.
func (p *Provider) Render(shape chaos.Shape, namespace string, clusters []string) ([]*unstructured.Unstructured, error) {
	flavor := cmp.Or(shape.Flavor, DefaultFlavor)
	var all []*unstructured.Unstructured
	for _, name := range clusters {
		fixed := map[string]string{
			"CLUSTER_NAME":                name,
			"CAPSIZE_ENDPOINT_POLICY":     cmp.Or(p.Policy.Endpoint, policy.Recover),
			"NAMESPACE":                   namespace,
			"CONTROL_PLANE_MACHINE_COUNT": strconv.Itoa(ptr.Deref(shape.ControlPlaneMachines, 1)),
			"WORKER_MACHINE_COUNT":        strconv.Itoa(ptr.Deref(shape.WorkerMachines, 1)),
		}
		objects, err := template.Render(p.Templates[flavor], func(variable string) (string, bool) {
			if value, ok := fixed[variable]; ok {
				return value, true
			}
			return p.Variables.Lookup(variable)
		})
		if err == nil && !slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == "Cluster" && o.GetName() == name }) {
			err = errors.New("it has no Cluster named ${CLUSTER_NAME}")
		}
		if err != nil {
			return nil, fmt.Errorf("the %s template of %s: %w", flavor, p.Name, err)
		}
		for _, o := range objects {
			if o.GetNamespace() == "" {
				o.SetNamespace(namespace)
			}
			if !slices.ContainsFunc(all, func(earlier *unstructured.Unstructured) bool { return kube.Name(earlier) == kube.Name(o) }) {
				all = append(all, o)
			}
		}
	}
	return all, nil
}

// createNamespace first has the host write down the clusters that it will hold.
func (e *Env) createNamespace(ctx context.Context, name string, clusters ...string) error {
	for _, cluster := range clusters {
		if e.Host == nil {
			break
		}
		if err := e.Host.Announce(ctx, cluster); err != nil {
			return fmt.Errorf("recording the cluster %s: %w", cluster, err)
		}
	}
	if err := e.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{OwnedLabel: "true"}}}); err != nil {
		return fmt.Errorf("creating the namespace %s: %w", name, err)
	}
	return nil
}

func (e *Env) createAll(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, o := range objects {
		// A webhook's Service follows its pod by a moment.
		unreachable := func(err error) bool {
			return ctx.Err() == nil && strings.Contains(err.Error(), "failed calling webhook")
		}
		err := retry.OnError(wait.Backoff{Steps: 30, Duration: time.Second}, unreachable, func() error {
			return e.Client.Create(ctx, o, client.FieldValidation(metav1.FieldValidationStrict))
		})
		if err != nil {
			return fmt.Errorf("creating %s: %w", kube.Name(o), err)
		}
	}
	return nil
}
