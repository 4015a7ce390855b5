package collect

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/logs"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	podLogLines = 10000
	keptLines   = 60
)

// readControllers finds the providers' controllers, and what they last logged about each object.
func (s *shot) readControllers(ctx context.Context) {
	var all []hostapi.Controller
	if s.Host != nil {
		var err error
		all, err = s.Host.Controllers(ctx, s.namespace)
		s.missed("the controllers' processes", err)
	}
	s.LogsSeen = true
	if len(all) == 0 {
		all = s.deployments(ctx)
	}
	var lines []logs.Line
	for _, c := range all {
		s.Controllers = append(s.Controllers, c.Controller)
		for _, line := range c.Log {
			lines = append(lines, logs.Line{At: line.At, Text: c.Name + ": " + line.Text})
		}
	}
	s.LogsSeen = s.LogsSeen && len(all) > 0
	slices.SortStableFunc(lines, func(a, b logs.Line) int { return a.At.Compare(b.At) })
	byName := s.index()
	for _, line := range lines {
		// A conflict is retried at once, and says nothing.
		if object, cause, ok := line.Failure(); ok && byName[object] != nil && current(byName[object], line.At) && !strings.Contains(cause, "the object has been modified") {
			o := byName[object]
			if o.Error, o.OldError = cause, ""; s.outlived(o, line.At) {
				o.Error, o.OldError = "", cause
			}
		}
	}
	for _, line := range lines[max(0, len(lines)-keptLines):] {
		s.Log = append(s.Log, line.Text)
	}
}

// outlived holds for an error that would have been logged again by now. A back-off is never longer than
// the failing has lasted, nor than 1000 s.
func (s *shot) outlived(o *timeline.Observed, at time.Time) bool {
	const slack, longestBackoff = time.Minute, 1000 * time.Second
	return !at.IsZero() && s.Taken.Sub(at) > min(at.Sub(o.DeletedAt), longestBackoff)+slack
}

func (s *shot) index() map[string]*timeline.Observed {
	byName := map[string]*timeline.Observed{}
	for i := range s.Objects {
		byName[s.Objects[i].String()] = &s.Objects[i]
	}
	return byName
}

// current holds unless something was said before the object's deletion began.
func current(o *timeline.Observed, at time.Time) bool { return at.IsZero() || !at.Before(o.DeletedAt) }

func (s *shot) deployments(ctx context.Context) []hostapi.Controller {
	provided := metav1.ListOptions{LabelSelector: kube.ProviderLabel}
	deployments, err := s.Clientset.AppsV1().Deployments("").List(ctx, provided)
	if s.missed("the controllers", err) {
		return nil
	}
	if len(deployments.Items) == 0 {
		s.Unseen = append(s.Unseen, "the controllers: no Deployment has the label "+kube.ProviderLabel)
	}
	var all []hostapi.Controller
	var logErr error
	for _, d := range deployments.Items {
		c := hostapi.Controller{Controller: timeline.Controller{Name: d.Name, Namespace: d.Namespace, Provider: d.Labels[kube.ProviderLabel]}}
		pods, err := s.Clientset.CoreV1().Pods(d.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(d.Spec.Selector)})
		if logErr = cmp.Or(logErr, err); err != nil {
			pods = &corev1.PodList{}
		}
		if c.Stopped = ptr.Deref(d.Spec.Replicas, 1) == 0; c.Stopped {
			c.Trouble = "it is scaled to 0"
		} else if d.Status.ReadyReplicas == 0 {
			c.Trouble = "it has no ready pod" + waiting(pods.Items)
		}
		for _, pod := range pods.Items {
			lines, err := s.podLog(ctx, pod)
			c.Log, logErr = append(c.Log, lines...), cmp.Or(logErr, err)
		}
		all = append(all, c)
	}
	s.LogsSeen = !s.missed("the controllers' logs", logErr)
	return all
}

func waiting(pods []corev1.Pod) string {
	for _, pod := range pods {
		for _, status := range pod.Status.ContainerStatuses {
			if w := status.State.Waiting; w != nil {
				return ": " + w.Reason
			}
		}
	}
	return ""
}

func (s *shot) podLog(ctx context.Context, pod corev1.Pod) ([]logs.Line, error) {
	container := pod.Spec.Containers[max(0, slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == "manager" }))]
	stream, err := s.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: container.Name, Timestamps: true, TailLines: new(int64(podLogLines))}).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return logs.Read(stream, s.namespace, s.Taken), nil
}

func (s *shot) readEvents(ctx context.Context) {
	events, err := s.Clientset.CoreV1().Events(s.namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=" + corev1.EventTypeWarning})
	if s.missed("events", err) {
		return
	}
	last := func(e corev1.Event) time.Time {
		if e.Series != nil {
			return e.Series.LastObservedTime.Time
		}
		return slices.MaxFunc([]time.Time{e.LastTimestamp.Time, e.EventTime.Time, e.CreationTimestamp.Time}, time.Time.Compare)
	}
	slices.SortStableFunc(events.Items, func(a, b corev1.Event) int { return last(a).Compare(last(b)) })
	byName := s.index()
	for _, e := range events.Items {
		if o := byName[kube.Describe(e.InvolvedObject.Kind, e.InvolvedObject.Namespace, e.InvolvedObject.Name)]; o != nil && current(o, last(e)) {
			o.Event = e.Reason + ": " + e.Message
		}
	}
}
