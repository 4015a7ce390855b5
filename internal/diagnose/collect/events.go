package collect

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// readEvents gives each object the last warning about it.
func (b *builder) readEvents(ctx context.Context) {
	warnings := metav1.ListOptions{FieldSelector: "type=" + corev1.EventTypeWarning}
	events, err := b.Clientset.CoreV1().Events(b.namespace).List(ctx, warnings)
	if err != nil {
		b.noteUnseen("events", brief(err))
		return
	}
	slices.SortStableFunc(events.Items, func(x, y corev1.Event) int { return lastSeen(x).Compare(lastSeen(y)) })
	objects := b.objectsByDescription()
	for _, event := range events.Items {
		about := event.InvolvedObject
		o := objects[kube.Describe(about.Kind, about.Namespace, about.Name)]
		if o != nil && !predates(lastSeen(event), o) {
			o.Event = event.Reason + ": " + event.Message
			o.EventAt = lastSeen(event)
		}
	}
}

func lastSeen(event corev1.Event) time.Time {
	if event.Series != nil {
		return event.Series.LastObservedTime.Time
	}
	times := []time.Time{event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time}
	return slices.MaxFunc(times, time.Time.Compare)
}
