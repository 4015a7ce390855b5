package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A watch is one informer: a resource, in a namespace or by a selector.
type watch struct {
	resource       schema.GroupVersionResource
	namespace      string
	fields, labels string
	// saw is given the old form, which is nil for a new object and the same for one that went.
	saw func(old, now *unstructured.Unstructured)
}

// watches returns the kinds of Cluster API and its providers, Secrets, and those that the template has or a step counts.
func (r *run) watches(k kube.Kind) bool {
	inManifest := slices.ContainsFunc(r.manifest, func(o *unstructured.Unstructured) bool { return qualifiedKind(o) == k.Qualified() })
	counted := slices.Contains(countedKinds(r.Scenario), k.Name)
	return k.Namespaced && (k.Provided || k.Qualified() == "Secret." || inManifest || counted)
}

func qualifiedKind(o *unstructured.Unstructured) string {
	return o.GetKind() + "." + o.GroupVersionKind().Group
}

func (r *run) isWatched(o *unstructured.Unstructured) bool {
	if o.GetKind() == "Namespace" {
		return o.GetName() == r.Namespace
	}
	return o.GetNamespace() == r.Namespace && r.watched[qualifiedKind(o)] && !leakscan.IsDefaultObject(o)
}

// startWatches returns once they have delivered all that exists. They last as long as observing does.
func (r *run) startWatches(ctx, observing context.Context) error {
	namespaces := corev1.SchemeGroupVersion.WithResource("namespaces")
	all := []watch{{resource: namespaces, fields: "metadata.name=" + r.Namespace, saw: r.informed}}
	if r.Bystander != "" {
		all = append(all, watch{resource: namespaces, labels: kube.OwnedLabel, saw: r.noticeCompany})
	}
	r.watched = map[string]bool{}
	for _, kind := range r.Kinds {
		if r.watches(kind) {
			r.watched[kind.Qualified()] = true
			all = append(all, watch{resource: kind.Resource, namespace: r.Namespace, saw: r.informed})
		}
		if r.Bystander != "" && (kind.Namespaced && kind.Provided || slices.Contains([]string{"Secret.", "ConfigMap."}, kind.Qualified())) {
			all = append(all, watch{resource: kind.Resource, namespace: r.Bystander, saw: r.informed})
		}
	}
	var synced []cache.DoneChecker
	for _, w := range all {
		checker, err := r.startWatch(observing, w)
		if err != nil {
			return fmt.Errorf("watching %s: %w", w.resource.Resource, err)
		}
		synced = append(synced, checker)
	}
	syncing, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	if !cache.WaitFor(syncing, "", synced...) {
		return fmt.Errorf("starting the watches: %w%s", context.Cause(syncing), timeline.Read(r.recorder, whyBlind))
	}
	r.recorder.Record(timeline.Event{Synced: true})
	return nil
}

func whyBlind(s *timeline.State) string {
	var text strings.Builder
	for _, of := range slices.Sorted(maps.Keys(s.Blind)) {
		text.WriteString("; " + of + ": " + s.Blind[of])
	}
	return text.String()
}

func (r *run) startWatch(observing context.Context, w watch) (cache.DoneChecker, error) {
	narrow := func(o *metav1.ListOptions) { o.FieldSelector, o.LabelSelector = w.fields, w.labels }
	informer := dynamicinformer.NewFilteredDynamicInformer(r.Dynamic, w.resource, w.namespace, 0, nil, narrow).Informer()
	if err := informer.SetWatchErrorHandlerWithContext(r.onWatchError(w)); err != nil {
		return nil, err
	}
	registration, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(o any) { w.saw(nil, delivered(o)) },
		UpdateFunc: func(old, now any) { w.saw(delivered(old), delivered(now)) },
		DeleteFunc: func(o any) { w.saw(delivered(o), delivered(o)) },
	})
	if err != nil {
		return nil, err
	}
	r.background.Go(func() { informer.RunWithContext(observing) })
	return registration.HasSyncedChecker(), nil
}

func delivered(item any) *unstructured.Unstructured {
	if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
		item = missed.Obj
	}
	return item.(*unstructured.Unstructured) // A dynamic informer holds nothing else.
}

// onWatchError records that a watch is broken, and then that it works once it has listed again.
func (r *run) onWatchError(w watch) cache.WatchErrorHandlerWithContext {
	of := strings.TrimSpace(w.resource.GroupResource().String() + " " + w.namespace + w.labels)
	var broken sync.Mutex
	return func(ctx context.Context, reflector *cache.Reflector, err error) {
		if ctx.Err() != nil || !broken.TryLock() {
			return
		}
		r.recorder.Record(timeline.Event{Watch: &timeline.Watch{Of: of, Error: err.Error()}})
		lastSeen := reflector.LastSyncResourceVersion()
		r.background.Go(func() {
			// An informer tells of no recovery. Its version moves on with the next listing.
			for reflector.LastSyncResourceVersion() == lastSeen {
				if pause(ctx, time.Second/5) != nil {
					return
				}
			}
			r.recorder.Record(timeline.Event{Watch: &timeline.Watch{Of: of}})
			broken.Unlock()
		})
	}
}

func (r *run) informed(old, now *unstructured.Unstructured) {
	if leakscan.IsDefaultObject(now) {
		return
	}
	gone := old == now
	if gone || old == nil || old.GetResourceVersion() != now.GetResourceVersion() {
		r.noteChange(old, now)
	}
	r.saw(now, gone)
}

func (r *run) saw(o *unstructured.Unstructured, gone bool) {
	r.redactor.Add(redact.SecretData(o)...)
	summary := timeline.Summarize(o)
	if r.isOtherClusters(o) {
		return
	}
	r.objects.Store(string(o.GetUID()), o)
	summary.Gone = gone
	r.recorder.Record(timeline.Event{Object: &summary})
}

// isOtherClusters holds for what shares its namespace with an adopted cluster, and is another's.
func (r *run) isOtherClusters(o *unstructured.Unstructured) bool {
	cluster := o.GetLabels()[kube.ClusterNameLabel]
	if qualifiedKind(o) == "Cluster."+kube.CoreGroup {
		cluster = o.GetName()
	}
	return r.adopted && cluster != "" && cluster != r.ClusterNames[0]
}

// changeSpacing keeps a hot loop from filling the record with changes that are all alike.
const changeSpacing = time.Second / 4

// noteChange records a write to a cluster that is at rest or paused.
func (r *run) noteChange(old, now *unstructured.Unstructured) {
	wanted := timeline.Read(r.recorder, func(s *timeline.State) bool { return s.WantsChanges(now.GetNamespace()) })
	if !wanted || r.isOtherClusters(now) {
		return
	}
	change := timeline.ChangeOf(old, now)
	key := change.UID + strings.Join(change.Fields, " ")
	if last, ok := r.changed.Load(key); ok && time.Since(last.(time.Time)) < changeSpacing {
		return
	}
	r.changed.Store(key, time.Now())
	r.recorder.Record(timeline.Event{Change: &change})
}
