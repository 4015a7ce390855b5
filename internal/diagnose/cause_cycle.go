package diagnose

import "slices"

// cycle is an object from which waiting leads to no cause, and so only back to itself.
func cycle() cause {
	return cause{reason: "Cycle", detectOverall: detectCycles}
}

func detectCycles(a *analysis) []finding {
	waiters := map[*object][]*object{}
	for _, o := range a.visited {
		for _, other := range a.waitsFor(o) {
			waiters[other] = append(waiters[other], o)
		}
	}
	explained := map[*object]bool{}
	for _, o := range a.visited {
		if a.hasCause(o) || !a.isWaiting(o) || !o.Deleting {
			markExplained(o, waiters, explained)
		}
	}

	var findings []finding
	for _, o := range slices.Backward(a.visited) {
		if !explained[o] {
			findings = append(findings, blame(o, "it waits for objects that wait for it", a.stripFinalizers(o)...)...)
			markExplained(o, waiters, explained)
		}
	}
	return findings
}

// markExplained marks an object, and all that wait for it, directly or not.
func markExplained(o *object, waiters map[*object][]*object, explained map[*object]bool) {
	if explained[o] {
		return
	}
	explained[o] = true
	for _, waiter := range waiters[o] {
		markExplained(waiter, waiters, explained)
	}
}
