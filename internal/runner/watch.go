package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A watch is one informer: a resource, in a namespace or by a selector.
type watch struct {
	resource       schema.GroupVersionResource
	namespace      string
	fields, labels string
	// onEvent is given the old form, which is nil for a new object and the same for one that went.
	onEvent func(old, now *unstructured.Unstructured)
}

// startWatches returns once they have delivered all that exists.
func (r *run) startWatches(ctx context.Context) error {
	r.watchedKinds = sets.New(r.trackedKinds()...)
	for _, kind := range r.Kinds {
		if r.watchesInScenario(kind) {
			r.watchedKinds.Insert(kind.Qualified())
		}
	}
	if _, err := r.runWatches(ctx, r.Env, r.planOtherWatches()); err != nil {
		return err
	}
	if err := r.watchScenario(ctx); err != nil {
		return err
	}
	r.recorder.Record(timeline.Event{Synced: true})
	return nil
}

// watchScenario watches the scenario's namespace, in the management cluster that holds its clusters.
func (r *run) watchScenario(ctx context.Context) (err error) {
	site := r.sites.current()
	watches := []watch{{resource: namespaces(), fields: "metadata.name=" + r.Namespace, onEvent: r.recordEvent}}
	for _, kind := range site.Kinds {
		if kind.Namespaced && r.watchedKinds.Has(kind.Qualified()) {
			watches = append(watches, watch{resource: kind.Resource, namespace: r.Namespace, onEvent: r.recordEvent})
		}
	}
	r.sites.watches, err = r.runWatches(ctx, site, watches)
	return err
}

// planOtherWatches returns those on the bystander, and on other scenarios.
func (r *run) planOtherWatches() []watch {
	var watches []watch
	if len(r.Scenario.Steps) > 0 {
		others := watch{resource: namespaces(), labels: kube.OwnedLabel, onEvent: r.noticeOtherScenario}
		watches = append(watches, others)
	}
	for _, kind := range r.Kinds {
		if r.Bystander != "" && watchesInBystander(kind) {
			watches = append(watches, watch{resource: kind.Resource, namespace: r.Bystander, onEvent: r.recordEvent})
		}
	}
	return watches
}

func namespaces() schema.GroupVersionResource {
	return corev1.SchemeGroupVersion.WithResource("namespaces")
}

// runWatches returns once they have delivered all that exists. They last until the task is stopped.
func (r *run) runWatches(ctx context.Context, site *Env, watches []watch) (*task, error) {
	var informers []cache.SharedIndexInformer
	var synced []cache.DoneChecker
	for _, w := range watches {
		informer, checker, err := r.newInformer(site, w)
		if err != nil {
			return nil, fmt.Errorf("watching %s: %w", w.resource.Resource, err)
		}
		informers = append(informers, informer)
		synced = append(synced, checker)
	}
	watching := r.spawn(func(ctx context.Context) {
		var running sync.WaitGroup
		for _, informer := range informers {
			running.Go(func() { informer.RunWithContext(ctx) })
		}
		running.Wait()
	})
	syncing, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	if !cache.WaitFor(syncing, "", synced...) {
		broken := timeline.Read(r.recorder, describeBrokenWatches)
		return watching, fmt.Errorf("starting the watches: %w%s", context.Cause(syncing), broken)
	}
	return watching, nil
}

// watchesInScenario holds for the kinds of Cluster API and its providers, for Secrets,
// and for the kinds that the template has or a step counts.
func (r *run) watchesInScenario(kind kube.Kind) bool {
	if !kind.Namespaced {
		return false
	}
	isOfKind := func(o *unstructured.Unstructured) bool { return qualifiedKind(o) == kind.Qualified() }
	inManifest := slices.ContainsFunc(r.manifest, isOfKind)
	counted := slices.Contains(countedKinds(r.Scenario), kind.Name)
	return kind.Provided || kind.Qualified() == "Secret." || inManifest || counted
}

func watchesInBystander(kind kube.Kind) bool {
	if kind.Qualified() == "Secret." || kind.Qualified() == "ConfigMap." {
		return true
	}
	return kind.Namespaced && kind.Provided
}

func qualifiedKind(o *unstructured.Unstructured) string {
	return o.GetKind() + "." + o.GroupVersionKind().Group
}

func (r *run) isWatched(o *unstructured.Unstructured) bool {
	if o.GetKind() == "Namespace" {
		return o.GetName() == r.Namespace
	}
	return o.GetNamespace() == r.Namespace && r.watchedKinds.Has(qualifiedKind(o)) && !leakscan.IsDefaultObject(o)
}

func describeBrokenWatches(s *timeline.State) string {
	var text strings.Builder
	for _, of := range slices.Sorted(maps.Keys(s.Blind)) {
		text.WriteString("; " + of + ": " + s.Blind[of])
	}
	return text.String()
}

func (r *run) newInformer(site *Env, w watch) (cache.SharedIndexInformer, cache.DoneChecker, error) {
	monitor := &watchMonitor{
		recorder: r.recorder,
		of:       strings.TrimSpace(w.resource.GroupResource().String() + " " + w.namespace + w.labels),
	}
	informer := cache.NewSharedIndexInformer(site.listWatch(w, monitor), &unstructured.Unstructured{}, 0, nil)
	if err := informer.SetWatchErrorHandlerWithContext(monitor.onError); err != nil {
		return nil, nil, err
	}
	registration, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(o any) { w.onEvent(nil, delivered(o)) },
		UpdateFunc: func(old, now any) { w.onEvent(delivered(old), delivered(now)) },
		DeleteFunc: func(o any) { w.onEvent(delivered(o), delivered(o)) },
	})
	if err != nil {
		return nil, nil, err
	}
	return informer, registration.HasSyncedChecker(), nil
}

// listThenWatch keeps an informer from streaming its first listing. An open stream then means that it is up to date.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

func (e *Env) listWatch(w watch, monitor *watchMonitor) listThenWatch {
	resource := e.Dynamic.Resource(w.resource).Namespace(w.namespace)
	narrow := func(options metav1.ListOptions) metav1.ListOptions {
		options.FieldSelector = w.fields
		options.LabelSelector = w.labels
		return options
	}
	return listThenWatch{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.ResourceVersion = "" // An informer would settle for a stale listing.
			return resource.List(ctx, narrow(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			return monitor.open(ctx, func() (apiwatch.Interface, error) { return resource.Watch(ctx, narrow(options)) })
		},
	}}
}

func delivered(item any) *unstructured.Unstructured {
	if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
		item = missed.Obj
	}
	return item.(*unstructured.Unstructured) // A dynamic informer holds nothing else.
}
