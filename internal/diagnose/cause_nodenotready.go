package diagnose

// nodeNotReady is a Machine whose Node has joined, and is not healthy.
func nodeNotReady() cause {
	return cause{
		reason:    "NodeNotReady",
		appliesTo: situation.isNextToGrow,
		detect:    detectUnreadyNode,
		isDue:     isNodeOverdue,
		fallback:  true,
	}
}

func detectUnreadyNode(a *analysis, o *object) []finding {
	if !o.Is("Machine") || a.stageOf(o) != needsHealthyNode {
		return nil
	}
	inspect := look("In the workload cluster, look at the Node " + o.Node + ", its kubelet and its network plugin.")
	message := "its Node, " + o.Node + ", is not healthy: " + a.waitOf(o).condition.Message
	return blame(o, message, append([]step{inspect}, a.replaceMachine(o)...)...)
}

// isNodeOverdue gives a Node time to start, but not one whose kubelet has fallen silent.
func isNodeOverdue(a *analysis, o *object) bool {
	if o.Condition("NodeReady").Reason == "NodeReadyUnknown" {
		return afterStep(a, o)
	}
	return afterUsualTime(a, o)
}
