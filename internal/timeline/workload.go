package timeline

// A Workload is what a look into a workload cluster showed.
type Workload struct {
	Nodes []WorkloadNode
	Pods  []WorkloadPod
	// Live means that the cluster answered just now. Otherwise this comes from a dump.
	Live bool
}

// A WorkloadNode is a Node.
type WorkloadNode struct {
	Name, ProviderID string
	// Trouble is empty if it is ready.
	Trouble string
}

// A WorkloadPod is a Pod that has not finished.
type WorkloadPod struct {
	// Name has its namespace too.
	Name, Node string
	// Trouble is empty if it is ready.
	Trouble string
	// Stays marks one that a drain leaves alone.
	Stays    bool
	Deleting bool
	// Budget names a PodDisruptionBudget that now allows no eviction of it.
	Budget string
}

func (w Workload) redact(hide func(string) string) {
	for i, node := range w.Nodes {
		w.Nodes[i].Trouble = hide(node.Trouble)
	}
	for i, pod := range w.Pods {
		w.Pods[i].Trouble = hide(pod.Trouble)
	}
}
