package explore

import (
	"cmp"
	"slices"
)

// This file makes packs: plans whose faults lie so far apart that one lifecycle tries each as if it were alone.

const (
	// maxPack is the most faults in a pack. More would save little, and make a failure dearer to trace.
	maxPack = 16
	// minDistance is how far apart two faults of one manager must be, counted in that manager's points.
	// Nearer ones can fall in one reconcile, and the retry of the later would then repair the earlier.
	minDistance = 4
)

// packs shares out some faults, none of which deletes the Cluster, among few plans of like size.
func (l Lifecycle) packs(faults []Fault) []Plan {
	faults = slices.Clone(faults)
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(a.Order, b.Order) })
	var packs []Plan
	for _, f := range faults {
		smallest := -1
		for i, pack := range packs {
			isSmaller := smallest < 0 || len(pack) < len(packs[smallest])
			if isSmaller && l.hasRoom(pack, f) {
				smallest = i
			}
		}
		if smallest < 0 {
			packs = append(packs, Plan{f})
		} else {
			packs[smallest] = append(packs[smallest], f)
		}
	}
	return packs
}

func (l Lifecycle) hasRoom(pack Plan, f Fault) bool {
	couldMask := func(earlier Fault) bool { return l.couldMask(earlier, f) }
	return len(pack) < maxPack && !slices.ContainsFunc(pack, couldMask)
}

// couldMask reports whether either of two faults could hide what the other does.
func (l Lifecycle) couldMask(earlier, later Fault) bool {
	switch {
	case earlier.kills() != later.kills(), earlier.disturbsManager() != later.disturbsManager():
		// A restart reconciles everything, and so does the end of a stale watch. That hides a missing retry.
		return true
	case earlier.object() == later.object():
		return true
	case earlier.Teardown != later.Teardown, earlier.Step != later.Step:
		return false
	case earlier.Method != "" || later.Method != "":
		// A call does not say which manager made it.
		return later.Order-earlier.Order < minDistance
	}
	return earlier.By == later.By && l.distance(earlier.Point, later.Point) < minDistance
}

// distance counts the steps from one point of a manager to a later one.
func (l Lifecycle) distance(from, to Point) int {
	count := 0
	for _, p := range l.Points {
		if p.By == from.By && from.Order < p.Order && p.Order <= to.Order {
			count++
		}
	}
	return count
}

// eachAlone returns a plan for each fault.
func (p Plan) eachAlone() []Plan { return slices.Collect(slices.Chunk(p, 1)) }
