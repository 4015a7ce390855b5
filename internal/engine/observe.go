package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/plan"
	"github.com/capsize-e2e/capsize/internal/redact"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const inventoryEvery = 2 * time.Second

func watched(k kube.Kind) bool { return k.Namespaced && (k.Provided || k.Qualified() == "Secret.") }

// observe starts the watches and samplers, which last as long as observing does.
func (r *run) observe(ctx, observing context.Context) error {
	var synced []cache.DoneChecker
	watch := func(resource schema.GroupVersionResource, namespace, fields string) error {
		informer := dynamicinformer.NewFilteredDynamicInformer(r.Dynamic, resource, namespace, 0, nil, func(o *metav1.ListOptions) { o.FieldSelector = fields }).Informer()
		registration, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(o any) { r.informed(o, false) },
			UpdateFunc: func(_, o any) { r.informed(o, false) },
			DeleteFunc: func(o any) { r.informed(o, true) },
		})
		if err != nil {
			return fmt.Errorf("watching %s: %w", resource.Resource, err)
		}
		synced = append(synced, registration.HasSyncedChecker())
		r.background.Go(func() { informer.RunWithContext(observing) })
		return nil
	}
	errs := []error{watch(corev1.SchemeGroupVersion.WithResource("namespaces"), "", "metadata.name="+r.Namespace)}
	for _, kind := range r.Kinds {
		for _, namespace := range []string{r.Namespace, r.Bystander} {
			if watched(kind) && namespace != "" {
				errs = append(errs, watch(kind.Resource, namespace, ""))
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	syncing, cancel := r.within(ctx, plan.WaitFault)
	defer cancel()
	if !cache.WaitFor(syncing, "", synced...) {
		return fmt.Errorf("starting the watches: %w", context.Cause(syncing))
	}

	if faults.UsesWrites(r.Scenario) {
		if err := r.observeWrites(observing); err != nil {
			return err
		}
	}
	r.sampleInventory(ctx)
	r.background.Go(func() {
		every(observing, loadEvery, func() { r.sampleLoad(observing) })
	})
	r.background.Go(func() {
		every(observing, inventoryEvery, func() { r.sampleInventory(observing) })
	})
	for _, name := range r.ClusterNames {
		r.background.Go(func() { r.keepProbing(observing, name) })
	}
	return nil
}

// every calls sample after each pause until ctx ends.
func every(ctx context.Context, pause time.Duration, sample func()) {
	for {
		select {
		case <-time.After(pause):
			sample()
		case <-ctx.Done():
			return
		}
	}
}

func (r *run) informed(item any, gone bool) {
	if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
		item = missed.Obj
	}
	if o, ok := item.(*unstructured.Unstructured); ok {
		r.saw(o, gone)
	}
}

func (r *run) saw(o *unstructured.Unstructured, gone bool) {
	r.redactor.Add(redact.SecretData(o)...)
	summary := timeline.Summarize(o)
	if r.adopted && summary.Cluster != "" && summary.Cluster != r.ClusterNames[0] {
		return
	}
	r.objects.Store(string(o.GetUID()), o)
	summary.Gone = gone
	r.recorder.Record(timeline.Event{Object: &summary})
}

// sampleInventory records the resources of the scenario's clusters and the bystander.
func (r *run) sampleInventory(ctx context.Context) {
	if r.Provider.Inventory != nil {
		_, _ = r.Inventory(ctx) // A failure is in the record.
	}
}

// Inventory implements chaos.Target.
func (r *run) Inventory(ctx context.Context) ([]chaos.Resource, error) {
	if r.Provider.Inventory == nil {
		return nil, errors.New("the profile has no inventory")
	}
	// One at a time, or an older listing could be recorded after a newer one.
	r.sampling.Lock()
	defer r.sampling.Unlock()
	listing, cancel := r.within(ctx, plan.WaitFault)
	defer cancel()
	r.sampleCalls(listing)
	all, err := r.Provider.List(listing)
	if err != nil {
		if ctx.Err() == nil {
			r.recorder.Record(timeline.Event{Inventory: &timeline.Inventory{Error: err.Error()}})
		}
		return nil, fmt.Errorf("the inventory failed: %w", err)
	}
	var recorded, own []chaos.Resource
	for _, resource := range all {
		names := resource.Cluster + " " + resource.Name + " " + resource.ID
		if strings.Contains(names, r.Token) {
			recorded, own = append(recorded, resource), append(own, resource)
		} else if r.Bystander != "" && strings.Contains(names, r.Bystander) {
			resource.Cluster = r.Bystander
			recorded = append(recorded, resource)
		}
	}
	if !timeline.Read(r.recorder, func(s *timeline.State) bool { return slices.Equal(s.Resources, recorded) }) {
		r.recorder.Record(timeline.Event{Inventory: &timeline.Inventory{Resources: recorded}})
	}
	return own, nil
}
