package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	// workloadDumpLimit keeps a sick cluster from holding up the rest of its scenario.
	workloadDumpLimit = time.Minute
	concurrentDumps   = 4
)

// dumpWorkloads saves the Nodes, the Pods and the kubelets' logs of the clusters that are still there.
// It does so once, since the first failure explains the most.
func (r *run) dumpWorkloads(ctx context.Context) {
	if r.DumpDir == "" || r.workloadsDumped {
		return
	}
	r.workloadsDumped = true
	ctx, cancel := context.WithTimeout(ctx, workloadDumpLimit)
	defer cancel()
	var dumping errgroup.Group
	dumping.SetLimit(concurrentDumps)
	start := func(what string, dump func() error) {
		dumping.Go(func() error {
			if err := catchPanic(dump); err != nil {
				r.Progress("could not save " + what + ": " + err.Error())
			}
			return nil
		})
	}
	for _, cluster := range r.ClusterNames {
		if r.stateIs(func(s *timeline.State) bool { return answers(s, cluster) }) {
			start("the Nodes and Pods of "+cluster, func() error { return r.dumpNodesAndPods(ctx, cluster) })
		}
	}
	if r.Provider.KubeletLog != nil {
		for _, machine := range r.Objects(chaos.Machine) {
			start("the kubelet's log of "+machine.GetName(), func() error { return r.dumpKubeletLog(ctx, machine) })
		}
	}
	_ = dumping.Wait() // Each has reported its own failure.
}

func (r *run) workloadDumpPath(cluster string, names ...string) string {
	// The names come from a cluster, and must not lead out of the folder.
	below := filepath.Join(append([]string{"/"}, names...)...)
	return filepath.Join(r.DumpDir, r.Namespace, "workload", filepath.Base(cluster), below)
}

func (r *run) dumpNodesAndPods(ctx context.Context, cluster string) error {
	workload, err := r.workloadClient(r.Namespace, cluster)
	if err != nil {
		return err
	}
	var errs []error
	for _, kind := range []string{"Node", "Pod"} {
		list := &unstructured.UnstructuredList{}
		list.SetAPIVersion("v1")
		list.SetKind(kind + "List")
		errs = append(errs, workload.List(ctx, list))
		for _, o := range list.Items {
			r.concealCommands(&o)
			errs = append(errs, r.save(r.workloadDumpPath(cluster, kind, o.GetNamespace(), o.GetName()+".yaml"), &o))
		}
	}
	return errors.Join(errs...)
}

// concealCommands hides what a Pod gives its programs. The redactor knows no Secret of a workload cluster.
func (r *run) concealCommands(pod *unstructured.Unstructured) {
	secretive := []string{"command", "args", "env", "lifecycle", "livenessProbe", "readinessProbe", "startupProbe"}
	for _, field := range []string{"containers", "initContainers", "ephemeralContainers"} {
		value, _, _ := unstructured.NestedFieldNoCopy(pod.Object, "spec", field)
		containers, _ := value.([]any)
		for _, item := range containers {
			container, _ := item.(map[string]any)
			for _, key := range secretive {
				conceal(container[key], true, r.redactor)
			}
		}
	}
}

// dumpKubeletLog keeps what a failed command printed, since that may be most of the log.
func (r *run) dumpKubeletLog(ctx context.Context, machine *unstructured.Unstructured) error {
	cluster := types.NamespacedName{Namespace: r.Namespace, Name: machine.GetLabels()[kube.ClusterNameLabel]}
	node := kube.String(machine, "status", "nodeRef", "name")
	log, readErr := r.Provider.KubeletLog(ctx, cluster, machine.GetName(), node)
	if readErr != nil {
		log = fmt.Appendf(log, "\ncapsize could not read all of this log: %s\n", readErr)
	}
	if len(log) == 0 {
		return nil
	}
	path := r.workloadDumpPath(cluster.Name, "kubelet", machine.GetName()+".log")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return errors.Join(readErr, os.WriteFile(path, []byte(r.redactor.Text(string(log))), 0o644))
}
