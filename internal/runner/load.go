package runner

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/sys/process"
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
	at, cpuWaited time.Duration
}

// sampleLoad records the evidence by which a starved machine is told from a stuck cluster.
func (r *run) sampleLoad(ctx context.Context) {
	r.load.Lock()
	defer r.load.Unlock()
	reading, cancel := context.WithTimeout(ctx, loadLimit)
	defer cancel()
	err := r.Client.Get(reading, client.ObjectKey{Name: r.Namespace}, &corev1.Namespace{})
	answered := client.IgnoreNotFound(err) == nil

	now := r.recorder.Now()
	waited := process.CPUWaited(r.inContainer)
	isFirst := r.load.at == 0
	elapsed := now - r.load.at
	waitedSince := waited - r.load.cpuWaited
	r.load.at = now
	r.load.cpuWaited = waited
	if isFirst || ctx.Err() != nil {
		return
	}

	load := timeline.Load{Lag: max(elapsed-loadEvery, 0)}
	if !answered {
		load.Lag = max(elapsed, 2*loadEvery) // With no answer, the watches are blind too.
	}
	if r.cores > 0 {
		load.Pressure = min(float64(waitedSince)/float64(elapsed), 1)
	}
	// In a container the count is the host's, whose crowd may be on other cores.
	if r.cores > 0 && !r.inContainer {
		load.Runnable = float64(process.RunnableThreads()) / float64(r.cores)
	}
	r.recorder.Record(timeline.Event{Load: &load})
}

// locateControllers learns whether the controllers run on this machine.
// If they do not, its load says nothing about them.
func (e *Env) locateControllers(ctx context.Context) error {
	var nodes corev1.NodeList
	err := e.Client.List(ctx, &nodes)
	if apierrors.IsForbidden(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("listing the management cluster's Nodes: %w", err)
	}
	// The local backend has no Nodes.
	e.Proxied = e.Host != nil && len(nodes.Items) == 0
	if e.Proxied || sharesKernel(nodes.Items) {
		e.cores = process.MachineCores()
		e.inContainer = process.InContainer(os.DirFS("/"))
	}
	return nil
}

// sharesKernel holds if Nodes are containers on this machine, as kind's are.
func sharesKernel(nodes []corev1.Node) bool {
	bootID := process.BootID()
	if bootID == "" {
		return false
	}
	return slices.ContainsFunc(nodes, func(node corev1.Node) bool { return node.Status.NodeInfo.BootID == bootID })
}
