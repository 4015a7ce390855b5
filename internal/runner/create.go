package runner

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// prepare makes the namespace and renders the manifest.
func (r *run) prepare(ctx context.Context) error {
	// A template that cannot be rendered is found out before anything is made or claimed.
	if err := r.renderManifest(); err != nil {
		return err
	}
	if err := r.announceClusters(ctx); err != nil {
		return err
	}
	if err := r.createNamespace(ctx); err != nil {
		return err
	}
	if r.Provider.Claim == nil {
		return nil
	}
	return r.renderManifest()
}

func (r *run) renderManifest() (err error) {
	r.manifest, err = r.Provider.withClaimed(r.claimedValues).Render(r.Scenario.Cluster, r.Namespace, r.ClusterNames)
	r.HideSecrets(r.manifest)
	return err
}

// HideSecrets implements steps.Runner.
func (r *run) HideSecrets(objects []*unstructured.Unstructured) {
	r.redactor.Add(redact.SecretData(objects...)...)
}

// announceClusters has the host write down the clusters that it will hold.
func (r *run) announceClusters(ctx context.Context) error {
	if r.Host == nil {
		return nil
	}
	for _, cluster := range r.ClusterNames {
		if err := r.Host.Announce(ctx, cluster); err != nil {
			return fmt.Errorf("recording the cluster %s: %w", cluster, err)
		}
	}
	return nil
}

func (r *run) newNamespace() *corev1.Namespace {
	return &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{Name: r.Namespace, Labels: map[string]string{kube.OwnedLabel: "true"}},
	}
}

func (r *run) createNamespace(ctx context.Context) error {
	if err := r.Management().Create(ctx, r.newNamespace()); err != nil {
		return fmt.Errorf("creating the namespace %s: %w", r.Namespace, err)
	}
	if r.NamespaceCreated == nil && !r.Provider.HasHooks() {
		return nil
	}
	for _, hook := range []func(context.Context, string) error{r.Provider.PrepareNamespace, r.NamespaceCreated} {
		if hook == nil {
			continue
		}
		if err := catchPanic(func() error { return hook(ctx, r.Namespace) }); err != nil {
			return fmt.Errorf("preparing the namespace %s: %w", r.Namespace, err)
		}
	}
	if err := r.claim(ctx); err != nil {
		return err
	}
	if err := r.fillScenario(); err != nil {
		return err
	}
	// What the user has just set up is not a cluster's to remove.
	snapshot, err := r.snapshot(ctx, r.sites.current())
	if err != nil {
		return err
	}
	prepared := r.leftoversIn(snapshot, r.claimedValues.all()...)
	r.recorder.Record(timeline.Event{Scan: &timeline.Scan{Leftovers: prepared, Prepared: true}})
	return nil
}

// fillScenario puts the values of the first cluster's variables in the steps.
func (r *run) fillScenario() (err error) {
	r.filled, err = r.Provider.withClaimed(r.claimedValues).Fill(r.Scenario, r.Namespace, r.ClusterNames[0])
	return err
}

// CreateManifest implements steps.Runner.
func (r *run) CreateManifest(ctx context.Context) ([]*unstructured.Unstructured, error) {
	if err := r.createObjects(ctx); err != nil {
		return nil, err
	}
	if len(r.manifest) == 0 {
		return nil, errors.New("every object of the template is there already")
	}
	r.created = true
	for _, o := range r.manifest {
		// What is not watched is recorded here, so that every later step can see the whole manifest.
		if !r.isWatched(o) {
			r.recordObject(o, false)
		}
	}
	return r.manifest, nil
}

// Add implements steps.Runner.
func (r *run) Add(ctx context.Context, o *unstructured.Unstructured) error {
	if err := r.createObject(ctx, o); err != nil {
		return err
	}
	if o.GetNamespace() != r.Namespace {
		r.added = append(r.added, addedObject{site: r.sites.current(), object: o})
	}
	uid := string(o.GetUID())
	r.recorder.Record(timeline.Event{Action: &timeline.Action{Verb: timeline.Added, UIDs: []string{uid}}})
	if !r.isWatched(o) {
		return nil
	}
	return r.AwaitState(ctx, func(s *timeline.State) bool { return s.ByUID(uid) != nil })
}

// createObjects leaves in the manifest only what it made.
func (r *run) createObjects(ctx context.Context) error {
	var made []*unstructured.Unstructured
	for _, o := range r.manifest {
		err := r.createObject(ctx, o)
		// An object outside the namespace, such as an identity, may be there already.
		if apierrors.IsAlreadyExists(err) && (o.GetNamespace() != r.Namespace || r.created) {
			continue
		}
		if err != nil {
			return fmt.Errorf("creating %s: %w", kube.Name(o), err)
		}
		made = append(made, o)
	}
	r.manifest = made
	return nil
}

func (r *run) createObject(ctx context.Context, o *unstructured.Unstructured) error {
	namespaced, err := r.Client.IsObjectNamespaced(o)
	if !namespaced {
		o.SetNamespace("")
	}
	if err != nil {
		return err
	}
	if o.GetNamespace() != r.Namespace {
		if err := r.noteOutside(o); err != nil {
			return err
		}
	}
	strict := client.FieldValidation(metav1.FieldValidationStrict)
	return kube.RetryPastWebhooks(ctx, func() error { return r.Management().Create(ctx, o, strict) })
}

// noteOutside labels and writes down an object that will not go with the namespace.
func (r *run) noteOutside(o *unstructured.Unstructured) error {
	o.SetLabels(labels.Merge(o.GetLabels(), labels.Set{kube.OwnedLabel: r.Namespace}))
	r.outside = append(r.outside, journal.Object{
		APIVersion: o.GetAPIVersion(),
		Kind:       o.GetKind(),
		Namespace:  o.GetNamespace(),
		Name:       o.GetName(),
	})
	return r.Journal.Note(func(entries *journal.WorkloadEntries) { entries.Outside = r.outside })
}
