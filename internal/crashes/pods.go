package crashes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// Pods finds the crashes of managers that run as pods. It remembers what it has seen, because the kubelet
// keeps only a container's last exit. Its zero value is ready, and it is safe for concurrent use.
type Pods struct {
	mu        sync.Mutex
	histories map[types.UID]*history
}

// A history is what is known of the manager in one pod. Its containers are numbered by their restart counts.
type history struct {
	began  map[int32]time.Time
	killed map[int32]bool
	// read holds the containers that have exited, and whose crashes are all known.
	read map[int32]bool
	// running follows the log of the container numbered runningNumber.
	running       *follower
	runningNumber int32
	crashes       map[string]timeline.Crash
}

func (p *Pods) historyOf(pod *corev1.Pod) *history {
	if p.histories == nil {
		p.histories = map[types.UID]*history{}
	}
	if p.histories[pod.UID] == nil {
		p.histories[pod.UID] = &history{
			began:   map[int32]time.Time{},
			killed:  map[int32]bool{},
			read:    map[int32]bool{},
			crashes: map[string]timeline.Crash{},
		}
	}
	return p.histories[pod.UID]
}

// Killing says that a fault is about to kill a running container, whose exit is then no crash.
func (p *Pods) Killing(pod *corev1.Pod, status corev1.ContainerStatus) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.historyOf(pod).killed[status.RestartCount] = true
}

// List returns the crashes since a time, oldest first. With an error, it returns those that could be seen.
func (p *Pods) List(
	ctx context.Context, clientset kubernetes.Interface, redact func(string) string, since time.Time,
) ([]timeline.Crash, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	pods, err := findManagers(ctx, clientset)
	errs := []error{err}
	for _, pod := range pods {
		r := reader{clientset: clientset, redact: redact, pod: pod}
		errs = append(errs, p.historyOf(pod.Pod).update(ctx, r, since))
	}
	var all []timeline.Crash
	for _, h := range p.histories {
		all = slices.AppendSeq(all, maps.Values(h.crashes))
	}
	return Since(all, since), joinErrors(errs...)
}

// update reads what is new in a pod.
func (h *history) update(ctx context.Context, r reader, since time.Time) error {
	// The kubelet serves logs only as "current" and "previous", so a restart meanwhile means reading again.
	const attempts = 3
	for range attempts {
		exitsErr := h.readExits(ctx, r, since)
		runningErr := h.readRunning(ctx, r, since)
		err := joinErrors(exitsErr, runningErr)
		if err == nil {
			return h.checkMissedExits(r.pod, since)
		}
		fresh, getErr := r.refresh(ctx)
		if apierrors.IsNotFound(getErr) {
			return nil
		}
		if getErr != nil || sameContainer(r.pod.Pod, fresh) {
			return err
		}
		r.pod.Pod = fresh
	}
	return fmt.Errorf("the pod %s restarts faster than its logs can be read", r.pod.Name)
}

func (h *history) readExits(ctx context.Context, r reader, since time.Time) error {
	var errs []error
	for _, e := range terminationsOf(managerStatus(r.pod.Pod)) {
		h.began[e.number] = e.began()
		// A pod's status has only whole seconds.
		old := e.FinishedAt.Add(time.Second).Before(since)
		if h.read[e.number] || old {
			continue
		}
		found, err := r.ended(ctx, e, h.killed[e.number])
		h.remember(found)
		h.read[e.number] = err == nil
		errs = append(errs, err)
	}
	return joinErrors(errs...)
}

func (h *history) readRunning(ctx context.Context, r reader, since time.Time) error {
	status := managerStatus(r.pod.Pod)
	if status.State.Running == nil {
		return nil
	}
	h.began[status.RestartCount] = status.State.Running.StartedAt.Time
	if h.running == nil || h.runningNumber != status.RestartCount {
		h.running = r.follow()
		h.runningNumber = status.RestartCount
	}
	err := h.running.readMore(ctx, false)
	h.remember(h.running.log.Panics())
	if err == nil && h.running.lostUntil.After(since) {
		return fmt.Errorf("%w: the log of %s was rotated before all of it was read", ErrUnseen, r.pod.Name)
	}
	return err
}

func (h *history) remember(crashes []timeline.Crash) {
	for _, crash := range crashes {
		h.crashes[crash.ID] = crash
	}
}

// checkMissedExits reports an exit that may have come since a time, and that the kubelet dropped unread.
func (h *history) checkMissedExits(pod managerPod, since time.Time) error {
	terminations := terminationsOf(managerStatus(pod.Pod))
	if len(terminations) == 0 {
		return nil
	}
	for number := range terminations[0].number {
		if h.read[number] || h.killed[number] || h.overBefore(number, since) {
			continue
		}
		return fmt.Errorf("%w: the kubelet no longer has the cause of restart %d of %s", ErrUnseen, number+1, pod.Name)
	}
	return nil
}

// overBefore holds if a container is known to have exited before a time, because a later one had begun.
func (h *history) overBefore(number int32, at time.Time) bool {
	for later, began := range h.began {
		if later > number && began.Before(at) {
			return true
		}
	}
	return false
}

// joinErrors returns ErrUnseen only if all the errors are that, so that a lack of rights hides no failure.
func joinErrors(errs ...error) error {
	var unseen, failures []error
	for _, err := range errs {
		switch {
		case errors.Is(err, ErrUnseen):
			unseen = append(unseen, err)
		case apierrors.IsForbidden(err):
			unseen = append(unseen, fmt.Errorf("%w: %w", ErrUnseen, err))
		case err != nil:
			failures = append(failures, err)
		}
	}
	if len(failures) > 0 {
		return errors.Join(failures...)
	}
	return errors.Join(unseen...)
}
