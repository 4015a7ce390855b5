package runner

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// createNamespace first has the host write down the clusters that it will hold.
func (r *run) createNamespace(ctx context.Context) error {
	for _, cluster := range r.ClusterNames {
		if r.Host == nil {
			break
		}
		if err := r.Host.Announce(ctx, cluster); err != nil {
			return fmt.Errorf("recording the cluster %s: %w", cluster, err)
		}
	}
	if err := r.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.Namespace, Labels: map[string]string{kube.OwnedLabel: "true"}}}); err != nil {
		return fmt.Errorf("creating the namespace %s: %w", r.Namespace, err)
	}
	if r.NamespaceCreated == nil {
		return nil
	}
	if err := guarded(func() error { return r.NamespaceCreated(ctx, r.Namespace) }); err != nil {
		return fmt.Errorf("preparing the namespace %s: %w", r.Namespace, err)
	}
	traces, err := r.traces(ctx)
	r.recorder.Record(timeline.Event{Scan: &timeline.Scan{Leftovers: traces, Prepared: true}})
	return err
}

// CreateManifest implements steps.Runner.
func (r *run) CreateManifest(ctx context.Context) ([]*unstructured.Unstructured, error) {
	if err := r.createManifest(ctx); err != nil {
		return nil, err
	}
	for _, o := range r.manifest {
		// What is not watched is recorded here, so that every later step can see the whole manifest.
		if !r.isWatched(o) {
			r.saw(o, false)
		}
	}
	return r.manifest, nil
}

// createManifest leaves in the manifest only what it made. An object outside the namespace, such as an identity, may be there already.
func (r *run) createManifest(ctx context.Context) error {
	var made []*unstructured.Unstructured
	for _, o := range r.manifest {
		namespaced, err := r.Client.IsObjectNamespaced(o)
		if !namespaced {
			o.SetNamespace("")
		}
		outside := o.GetNamespace() != r.Namespace
		if err == nil && outside {
			err = r.claimOutside(o)
		}
		if err == nil {
			err = pastWebhooks(ctx, func() error { return r.Client.Create(ctx, o, client.FieldValidation(metav1.FieldValidationStrict)) })
		}
		if err == nil {
			made = append(made, o)
		} else if !outside || !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("creating %s: %w", kube.Name(o), err)
		}
	}
	r.manifest = made
	return nil
}

func (r *run) claimOutside(o *unstructured.Unstructured) error {
	o.SetLabels(labels.Merge(o.GetLabels(), labels.Set{kube.OwnedLabel: r.Namespace}))
	r.outside = append(r.outside, journal.Object{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()})
	return r.Journal.Note(func(h *journal.WorkloadEntries) { h.Outside = r.outside })
}

// pastWebhooks repeats a write while a webhook cannot be reached: a Service follows its pod by a
// moment, and a killed manager takes some to come back.
func pastWebhooks(ctx context.Context, write func() error) error {
	return retry.OnError(wait.Backoff{Steps: 30, Duration: time.Second}, func(err error) bool {
		return ctx.Err() == nil && strings.Contains(err.Error(), "failed calling webhook")
	}, write)
}
