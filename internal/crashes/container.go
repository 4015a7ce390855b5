package crashes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// sigkillExitCode is the exit code of a container that got SIGKILL.
const sigkillExitCode = 137

// A termination is an exit that a container's status still shows.
type termination struct {
	*corev1.ContainerStateTerminated
	number int32
	// previous says which of the container's two logs is its own.
	previous bool
}

// terminationsOf returns them oldest first.
func terminationsOf(status corev1.ContainerStatus) []termination {
	var terminations []termination
	last := status.LastTerminationState.Terminated
	if last != nil {
		// The count goes up when the next container is made, and not while that waits out its back-off.
		number := status.RestartCount
		if status.State.Waiting == nil {
			number--
		}
		terminations = append(terminations, termination{ContainerStateTerminated: last, number: number, previous: true})
	}
	if status.State.Terminated != nil {
		current := termination{ContainerStateTerminated: status.State.Terminated, number: status.RestartCount}
		terminations = append(terminations, current)
	}
	return terminations
}

// began allows for a container that could not be started, whose start is given as the epoch.
func (e termination) began() time.Time {
	if e.StartedAt.Unix() <= 0 {
		return e.FinishedAt.Time
	}
	return e.StartedAt.Time
}

// how gives the exit status, and the kubelet's reason if that says more.
func (e termination) how() string {
	status := fmt.Sprint("exit status ", e.ExitCode)
	switch e.Reason {
	case "", "Error", "Completed":
		return status
	}
	return status + " (" + e.Reason + ")"
}

// A reader asks the API server about the manager's container in one pod.
type reader struct {
	clientset kubernetes.Interface
	redact    func(string) string
	pod       managerPod
}

func (r reader) refresh(ctx context.Context) (*corev1.Pod, error) {
	return r.clientset.CoreV1().Pods(r.pod.Namespace).Get(ctx, r.pod.Name, metav1.GetOptions{})
}

func sameContainer(before, after *corev1.Pod) bool {
	a, b := managerStatus(before), managerStatus(after)
	wasRunning := a.State.Running != nil
	isRunning := b.State.Running != nil
	return a.RestartCount == b.RestartCount && wasRunning == isRunning
}

// ended returns the crashes of a container that has exited. It returns none with an error that may pass,
// since the exit's excuse may be in what could not be read.
func (r reader) ended(ctx context.Context, e termination, killed bool) ([]timeline.Crash, error) {
	// The whole log is read: why a manager gave up may be told by how it started.
	whole := r.follow()
	logErr := whole.readMore(ctx, e.previous)
	fresh, err := r.refresh(ctx)
	if err == nil && managerStatus(fresh).RestartCount != managerStatus(r.pod.Pod).RestartCount {
		return nil, fmt.Errorf("%s restarted while its log was read", r.pod.Name)
	}

	exit := Exit{At: e.FinishedAt.Time, Number: int(e.number), How: e.how()}
	killedByFault := killed && e.ExitCode == sigkillExitCode
	excuse := whole.log.excuse()
	var eventsErr error
	switch {
	case e.Reason == "OOMKilled":
		// The manager's own limit did that, whatever else was going on.
	case killedByFault || r.deletedBy(e.FinishedAt.Time):
		exit.Killed = true
	case excuse != "":
		exit.Excuse = excuse
	default:
		exit.Excuse, eventsErr = r.failedProbe(ctx, e)
	}
	err = joinErrors(logErr, eventsErr)
	if err != nil && !errors.Is(err, ErrUnseen) {
		return nil, err
	}
	return whole.log.Ended(exit), err
}

// deletedBy holds if the pod had been told to go by some time, as kill-controller does on an existing cluster.
func (r reader) deletedBy(at time.Time) bool {
	if r.pod.DeletionTimestamp == nil {
		return false
	}
	grace := time.Duration(ptr.Deref(r.pod.DeletionGracePeriodSeconds, 0)) * time.Second
	asked := r.pod.DeletionTimestamp.Add(-grace)
	return !at.Before(asked)
}

// failedProbe returns an excuse if the kubelet ended the container for not answering.
func (r reader) failedProbe(ctx context.Context, e termination) (string, error) {
	options := metav1.ListOptions{FieldSelector: "reason=Killing,involvedObject.uid=" + string(r.pod.UID)}
	events, err := r.clientset.CoreV1().Events(r.pod.Namespace).List(ctx, options)
	if err != nil {
		return "", fmt.Errorf("listing the events of %s: %w", r.pod.Name, err)
	}
	words := "Container " + managerStatus(r.pod.Pod).Name + " failed liveness probe"
	during := func(at metav1.Time) bool { return at.After(e.began()) && !at.After(e.FinishedAt.Time) }
	for _, event := range events.Items {
		// One event stands for every such kill in the pod, and has the times of the first and the last.
		inThisContainer := during(event.FirstTimestamp) || during(event.LastTimestamp)
		if inThisContainer && strings.HasPrefix(event.Message, words) {
			return "the kubelet ended it for a failed liveness probe", nil
		}
	}
	return "", nil
}
