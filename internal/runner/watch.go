package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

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

// startWatches returns once they have delivered all that exists. They last as long as observing does.
func (r *run) startWatches(ctx, observing context.Context) error {
	var synced []cache.DoneChecker
	for _, w := range r.planWatches() {
		checker, err := r.startWatch(observing, w)
		if err != nil {
			return fmt.Errorf("watching %s: %w", w.resource.Resource, err)
		}
		synced = append(synced, checker)
	}
	syncing, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	if !cache.WaitFor(syncing, "", synced...) {
		broken := timeline.Read(r.recorder, describeBrokenWatches)
		return fmt.Errorf("starting the watches: %w%s", context.Cause(syncing), broken)
	}
	r.recorder.Record(timeline.Event{Synced: true})
	return nil
}

func (r *run) planWatches() []watch {
	namespaces := corev1.SchemeGroupVersion.WithResource("namespaces")
	watches := []watch{{resource: namespaces, fields: "metadata.name=" + r.Namespace, onEvent: r.recordEvent}}
	if len(r.Scenario.Steps) > 0 {
		watches = append(watches, watch{resource: namespaces, labels: kube.OwnedLabel, onEvent: r.noticeOtherScenario})
	}
	r.watchedKinds = sets.New[string]()
	for _, kind := range r.Kinds {
		if r.watchesInScenario(kind) {
			r.watchedKinds.Insert(kind.Qualified())
			watches = append(watches, watch{resource: kind.Resource, namespace: r.Namespace, onEvent: r.recordEvent})
		}
		if r.Bystander != "" && watchesInBystander(kind) {
			watches = append(watches, watch{resource: kind.Resource, namespace: r.Bystander, onEvent: r.recordEvent})
		}
	}
	return watches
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

func (r *run) startWatch(observing context.Context, w watch) (cache.DoneChecker, error) {
	monitor := &watchMonitor{
		recorder: r.recorder,
		of:       strings.TrimSpace(w.resource.GroupResource().String() + " " + w.namespace + w.labels),
	}
	informer := cache.NewSharedIndexInformer(r.listWatch(w, monitor), &unstructured.Unstructured{}, 0, nil)
	if err := informer.SetWatchErrorHandlerWithContext(monitor.onError); err != nil {
		return nil, err
	}
	registration, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(o any) { w.onEvent(nil, delivered(o)) },
		UpdateFunc: func(old, now any) { w.onEvent(delivered(old), delivered(now)) },
		DeleteFunc: func(o any) { w.onEvent(delivered(o), delivered(o)) },
	})
	if err != nil {
		return nil, err
	}
	r.observers.Go(func() { informer.RunWithContext(observing) })
	return registration.HasSyncedChecker(), nil
}

// listThenWatch keeps an informer from streaming its first listing. An open stream then means that it is up to date.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

func (r *run) listWatch(w watch, monitor *watchMonitor) listThenWatch {
	resource := r.Dynamic.Resource(w.resource).Namespace(w.namespace)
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
