package runner

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"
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
		load := timeline.Load{Lag: max(elapsed-loadEvery, 0)}
		if r.cores > 0 {
			load.Pressure = min(float64(waited-r.load.waited)/float64(elapsed), 1)
			load.Runnable = float64(runnableThreads()) / float64(r.cores)
		}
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

// runnableThreads counts those of the whole machine.
func runnableThreads() (runnable int) {
	text, _ := os.ReadFile("/proc/loadavg")
	var average float64
	_, _ = fmt.Sscanf(string(text), "%f %f %f %d/", &average, &average, &average, &runnable)
	return runnable
}

// locateControllers learns whether the controllers run on this machine. If they do not, its load says nothing about them.
func (e *Env) locateControllers(ctx context.Context) error {
	var nodes corev1.NodeList
	if err := e.Client.List(ctx, &nodes); err != nil {
		return fmt.Errorf("listing the management cluster's Nodes: %w", err)
	}
	// The local backend has no Nodes.
	e.Proxied = e.Host != nil && len(nodes.Items) == 0
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Off Linux there is no load to read either.
	if e.Proxied || sharesKernel(nodes.Items, strings.TrimSpace(string(bootID))) {
		e.cores = machineCores()
	}
	return nil
}

// sharesKernel holds if Nodes are containers on this machine, as kind's are.
func sharesKernel(nodes []corev1.Node, bootID string) bool {
	return bootID != "" && slices.ContainsFunc(nodes, func(node corev1.Node) bool { return node.Status.NodeInfo.BootID == bootID })
}

// machineCores counts all the machine's CPUs, as its count of threads does, and not only those that this process may use.
func machineCores() int {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	stat, _ := proc.Stat()
	return len(stat.CPU)
}
