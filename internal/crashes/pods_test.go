package crashes

import (
	"errors"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	working   = `I0102 15:04:05.000001 1 controller.go:305] "Starting workers" controller="machine"` + "\n"
	giveUp    = `E0102 15:04:05.000001 1 main.go:400] "Problem running manager" err=`
	lostLease = giveUp + `"leader election lost"` + "\n"
	refused   = `"failed to get server groups: Get \"https://10.96.0.1:443/api\": ` +
		`dial tcp 10.96.0.1:443: connect: connection refused"` + "\n"
	noWatch      = `E0102 15:04:05.000001 1 reflector.go:1] "Failed to watch" err=` + refused
	leaseGivenUp = `E0102 15:04:05.000001 1 internal.go:1] "error received after stop sequence was engaged" ` +
		`err="leader election lost"` + "\n"
	noCaches = giveUp + `"failed to wait for machine caches to sync: ` +
		`timed out waiting for cache to be synced"` + "\n"
)

type stampedLine struct {
	at   time.Time
	text string
}

// A kubelet runs one manager's pod, and serves its logs as a real one does.
type kubelet struct {
	*testing.T
	clientset         *fake.Clientset
	pod               *corev1.Pod
	now               time.Time
	current, previous []stampedLine
	// served counts lines. beforeLog, if set, runs once before the next log is served.
	served    int
	beforeLog func() error
	pods      Pods
}

func newKubelet(t *testing.T) *kubelet {
	k := &kubelet{T: t, now: time.Date(2026, 1, 2, 15, 4, 5, 0, time.UTC)}
	k.pod = &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "capd-system",
			Name:      "capd-5d8-x",
			UID:       "1",
			Labels: map[string]string{
				kube.ProviderLabel:                     "infrastructure-docker",
				appsv1.DefaultDeploymentUniqueLabelKey: "5d8",
			},
			OwnerReferences: []metav1.OwnerReference{{Name: "capd-5d8", Controller: new(true)}},
		},
		Spec:   corev1.PodSpec{Containers: []corev1.Container{{Name: "proxy"}, {Name: "manager"}}},
		Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "manager"}}},
	}
	k.status().State.Running = &corev1.ContainerStateRunning{StartedAt: k.seconds()}
	k.clientset = fake.NewClientset(k.pod)
	k.clientset.PrependReactor("get", "pods", k.serveLog)
	return k
}

func (k *kubelet) status() *corev1.ContainerStatus { return &k.pod.Status.ContainerStatuses[0] }

func (k *kubelet) seconds() metav1.Time { return metav1.NewTime(k.now.Truncate(time.Second)) }

func (k *kubelet) serveLog(action clienttesting.Action) (bool, runtime.Object, error) {
	if action.GetSubresource() != "log" {
		return false, nil, nil
	}
	if hook := k.beforeLog; hook != nil {
		k.beforeLog = nil
		if err := hook(); err != nil {
			return true, nil, err
		}
	}
	options := action.(clienttesting.GenericAction).GetValue().(*corev1.PodLogOptions)
	lines := k.current
	if options.Previous {
		lines = k.previous
	}
	var body []byte
	for _, line := range lines {
		if options.SinceTime == nil || !line.at.Before(options.SinceTime.Truncate(time.Second)) {
			body = append(body, line.at.Format(time.RFC3339Nano)+" "+line.text...)
			k.served++
		}
	}
	return true, &runtime.Unknown{Raw: body}, nil
}

func (k *kubelet) log(text string) {
	for line := range strings.Lines(text) {
		k.now = k.now.Add(10 * time.Millisecond)
		k.current = append(k.current, stampedLine{k.now, line})
	}
}

// wait lets a minute pass, and returns the time.
func (k *kubelet) wait() time.Time {
	k.now = k.now.Add(time.Minute)
	return k.now
}

func (k *kubelet) save() {
	err := k.clientset.Tracker().Update(corev1.SchemeGroupVersion.WithResource("pods"), k.pod, k.pod.Namespace)
	if err != nil {
		k.Fatal(err)
	}
}

func (k *kubelet) exit(code int32, reason string) {
	started := k.status().State.Running.StartedAt
	ended := &corev1.ContainerStateTerminated{
		ExitCode:   code,
		Reason:     reason,
		StartedAt:  started,
		FinishedAt: k.seconds(),
	}
	k.status().State = corev1.ContainerState{Terminated: ended}
	k.save()
}

func (k *kubelet) backOff() {
	k.status().LastTerminationState = k.status().State
	k.status().State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	k.previous = k.current
	k.save()
}

func (k *kubelet) restart() {
	if k.status().State.Terminated != nil {
		k.backOff()
	}
	k.now = k.now.Add(2 * time.Second)
	k.status().State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: k.seconds()}}
	k.status().RestartCount++
	k.current = nil
	k.save()
}

func (k *kubelet) try(since time.Time) ([]timeline.Crash, error) {
	return k.pods.List(k.Context(), k.clientset, func(text string) string { return text }, since)
}

func (k *kubelet) list(since time.Time) []timeline.Crash {
	k.Helper()
	crashes, err := k.try(since)
	if err != nil {
		k.Fatal(err)
	}
	return crashes
}

func (k *kubelet) failProbe() {
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: k.pod.Namespace, Name: "probe"},
		Message:        "Container manager failed liveness probe, will be restarted",
		FirstTimestamp: k.seconds(),
		LastTimestamp:  k.seconds(),
	}
	if err := k.clientset.Tracker().Add(event); err != nil {
		k.Fatal(err)
	}
}

func TestOnlyThePlatformsExitsAreExcused(t *testing.T) {
	for name, c := range map[string]struct {
		log, reason, excuse string
		probe               bool
	}{
		"lost lease":               {log: working + lostLease, excuse: "lease"},
		"no API server at start":   {log: giveUp + refused, excuse: "API server"},
		"caches cut off":           {log: noWatch + noCaches, excuse: "API server"},
		"liveness probe":           {log: working, probe: true, excuse: "liveness"},
		"plain exit":               {log: working},
		"no API server later":      {log: working + giveUp + refused},
		"no cloud at start":        {log: giveUp + strings.Replace(refused, "/api", "/sdk", 1)},
		"caches that lack a role":  {log: noCaches},
		"lease given up at a stop": {log: working + leaseGivenUp},
		"out of memory":            {log: working + lostLease, reason: "OOMKilled"},
		"panic after a lost lease": {log: lostLease + sample(t, "unrecovered-text"), probe: true},
	} {
		t.Run(name, func(t *testing.T) {
			k := newKubelet(t)
			since := k.wait()
			k.log(c.log)
			if c.probe {
				k.failProbe()
			}
			k.exit(1, c.reason)
			k.restart()
			crash := only(t, k.list(since))
			wronglyExcused := c.excuse == "" && crash.Excuse != ""
			if wronglyExcused || !strings.Contains(crash.Excuse, c.excuse) {
				t.Errorf("got the excuse %q, want %q", crash.Excuse, c.excuse)
			}
			if crash.Manager != "capd" || crash.Component != "infrastructure-docker" {
				t.Errorf("got %+v", crash)
			}
			if !strings.HasPrefix(crash.Exit, "exit status 1") {
				t.Errorf("got %+v", crash)
			}
		})
	}
}

func TestAnEarlierProbeExcusesNoLaterExit(t *testing.T) {
	k := newKubelet(t)
	k.wait()
	k.failProbe()
	k.exit(0, "Completed")
	k.restart()
	since := k.wait()
	k.exit(1, "Error")
	k.restart()
	if crash := only(t, k.list(since)); crash.Excuse != "" {
		t.Errorf("got %+v", crash)
	}
}

func TestALostLeaseExcusesTheExitButNoEarlierPanic(t *testing.T) {
	k := newKubelet(t)
	k.log(sample(t, "recovered-text") + lostLease)
	k.exit(1, "Error")
	crashes := k.list(time.Time{})
	if len(crashes) != 2 || crashes[0].Summary != nilMap || crashes[0].Excuse != "" || crashes[1].Excuse == "" {
		t.Errorf("got %+v", crashes)
	}
}

func TestACrashIsTheSameInEveryStateAndProcess(t *testing.T) {
	for _, log := range []string{working, sample(t, "unrecovered-json")} {
		k := newKubelet(t)
		k.log(log)
		k.list(time.Time{})
		k.exit(2, "Error")
		want := only(t, k.list(time.Time{}))
		for _, next := range []func(){k.backOff, k.restart} {
			next()
			again := only(t, k.list(time.Time{}))
			k.pods = Pods{}
			elsewhere := only(t, k.list(time.Time{}))
			if again != want || elsewhere != want {
				t.Errorf("got %+v and %+v, want %+v", again, elsewhere, want)
			}
		}
	}
}

func TestALogIsReadOnce(t *testing.T) {
	k := newKubelet(t)
	k.log(strings.Repeat(working, 5000))
	since := k.wait()
	// A read may come between any two lines of a panic.
	for line := range strings.Lines(sample(t, "recovered-text")) {
		k.log(line)
		k.list(since)
	}
	if k.served > 6000 {
		t.Errorf("%d lines were served", k.served)
	}
	got := only(t, k.list(since))
	k.pods = Pods{}
	if want := only(t, k.list(since)); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if later := k.list(k.wait()); len(later) != 0 {
		t.Errorf("got %+v", later)
	}
}

func TestAFaultsKillIsNoCrash(t *testing.T) {
	k := newKubelet(t)
	k.pods.Killing(k.pod, *k.status())
	k.exit(sigkillExitCode, "Error")
	k.restart()
	if crashes := k.list(time.Time{}); len(crashes) != 0 {
		t.Errorf("got %+v", crashes)
	}

	k.wait()
	k.exit(sigkillExitCode, "Error")
	k.restart()
	other := only(t, k.list(time.Time{}))

	k.pod.DeletionTimestamp = new(metav1.NewTime(k.wait().Add(time.Second)))
	k.pod.DeletionGracePeriodSeconds = new(int64(1))
	k.exit(0, "Completed")
	if got := only(t, k.list(time.Time{})); got != other {
		t.Errorf("got %+v", got)
	}
}

func TestARestartDuringTheReadDoesNotSwapLogs(t *testing.T) {
	k := newKubelet(t)
	k.log(working + lostLease)
	k.exit(1, "Error")
	k.beforeLog = func() error {
		k.restart()
		k.log(working)
		return nil
	}
	if crash := only(t, k.list(time.Time{})); crash.Excuse == "" {
		t.Errorf("got %+v", crash)
	}
}

func TestAFailedReadBlamesNobodyAndIsTriedAgain(t *testing.T) {
	k := newKubelet(t)
	k.log(working + lostLease)
	k.exit(1, "Error")
	k.beforeLog = func() error { return apierrors.NewServiceUnavailable("busy") }
	crashes, err := k.try(time.Time{})
	if len(crashes) != 0 || err == nil || errors.Is(err, ErrUnseen) {
		t.Errorf("got %+v and %v", crashes, err)
	}
	if crash := only(t, k.list(time.Time{})); crash.Excuse == "" {
		t.Errorf("got %+v", crash)
	}
}

func TestWhatCannotBeSeenIsSaid(t *testing.T) {
	for name, hide := range map[string]func(*kubelet){
		"no pod has the label": func(k *kubelet) {
			k.pod.Labels = nil
			k.save()
		},
		"forbidden": func(k *kubelet) {
			forbidden := apierrors.NewForbidden(corev1.Resource("pods/log"), "", errors.New("no role"))
			k.beforeLog = func() error { return forbidden }
		},
		"rotated": func(k *kubelet) {
			k.wait()
			k.current = nil
			k.log(working)
		},
		"no longer has the cause": func(k *kubelet) {
			for range 2 {
				k.exit(1, "Error")
				k.restart()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := newKubelet(t)
			k.log(working)
			since := k.wait()
			k.list(since)
			hide(k)
			if _, err := k.try(since); !errors.Is(err, ErrUnseen) || !strings.Contains(err.Error(), name) {
				t.Errorf("got %v", err)
			}
			if k.pod.Labels != nil {
				k.list(k.wait()) // A later scenario has missed nothing.
			}
		})
	}
}

func TestAPodIsFoundByItsDeploymentsLabel(t *testing.T) {
	k := newKubelet(t)
	delete(k.pod.Labels, kube.ProviderLabel)
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: k.pod.Namespace,
			Name:      "capd",
			Labels:    map[string]string{kube.ProviderLabel: "infrastructure-own"},
		},
		Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: k.pod.Labels}},
	}
	if err := k.clientset.Tracker().Add(deployment); err != nil {
		t.Fatal(err)
	}
	k.exit(1, "Error")
	if crash := only(t, k.list(time.Time{})); crash.Component != "infrastructure-own" {
		t.Errorf("got %+v", crash)
	}
}
