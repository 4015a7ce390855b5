package diagnose

// nodeGone is a Machine whose Node has been deleted.
func nodeGone() cause {
	return cause{reason: "NodeGone", appliesTo: situation.isNextToGrow, detect: detectGoneNode, fallback: true}
}

func detectGoneNode(a *analysis, o *object) []finding {
	reason := a.waitOf(o).condition.Reason
	if !o.Is("Machine") || o.Node == "" || (reason != "NodeDeleted" && reason != "NodeNotFound") {
		return nil
	}
	return blame(o, "its Node, "+o.Node+", has been deleted", a.replaceMachine(o)...)
}
