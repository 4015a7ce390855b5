package engine

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	loadEvery = time.Second
	// loadLimit ends a read from a frozen API server, so that the stall gets into the record.
	loadLimit = 5 * time.Second
)

// A loadMeter remembers the last sample.
type loadMeter struct {
	sync.Mutex
	at, waited time.Duration
}

// sampleLoad records the evidence by which a starved machine is told from a stuck cluster.
func (r *run) sampleLoad(ctx context.Context) {
	r.load.Lock()
	defer r.load.Unlock()
	reading, cancel := context.WithTimeout(ctx, loadLimit)
	defer cancel()
	err := r.Client.Get(reading, client.ObjectKey{Name: r.Namespace}, &corev1.Namespace{})
	now, waited := r.recorder.Now(), cpuWaited()
	if elapsed := now - r.load.at; r.load.at > 0 && ctx.Err() == nil {
		load := timeline.Load{Lag: max(elapsed-loadEvery, 0), Pressure: min(float64(waited-r.load.waited)/float64(elapsed), 1), Runnable: runnablePerCore()}
		if client.IgnoreNotFound(err) != nil {
			load.Lag = max(elapsed, 2*loadEvery) // With no answer, the watches are blind too.
		}
		r.recorder.Record(timeline.Event{Load: &load})
	}
	r.load.at, r.load.waited = now, waited
}

// cpuWaited returns for how long, so far, some task has waited for a CPU. It is 0 off Linux.
func cpuWaited() time.Duration {
	for _, path := range []string{"/sys/fs/cgroup/cpu.pressure", "/proc/pressure/cpu"} {
		text, _ := os.ReadFile(path)
		_, total, _ := strings.Cut(string(text), "total=")
		var microseconds time.Duration
		if _, err := fmt.Sscanf(total, "%d", &microseconds); err == nil {
			return microseconds * time.Microsecond
		}
	}
	return 0
}

// runnablePerCore is 0 off Linux.
func runnablePerCore() float64 {
	text, _ := os.ReadFile("/proc/loadavg")
	var average float64
	var runnable int
	_, _ = fmt.Sscanf(string(text), "%f %f %f %d/", &average, &average, &average, &runnable)
	return float64(runnable) / float64(runtime.NumCPU())
}
