package explore

import (
	"cmp"
	"slices"
)

// A task is a plan that waits for its first run.
type task struct {
	plan Plan
	// isPack tells a pack from a single fault or a combination.
	isPack bool
	stage  stage
}

// A stage is a place in the queue. A plan that fails waits out a bound, so those that are likely to come first.
// Plans that disturb a manager come last: with no extra management cluster, they must wait for all others to end.
type stage int

const (
	likelyFailures stage = iota
	quietPacks
	quietSingles
	killPacks
	staleWatchPacks
	singleKills
	singleStaleWatches
)

// tasksAsGiven keeps the order of some plans, and runs each in a lifecycle of its own.
func tasksAsGiven(plans []Plan) []task {
	var tasks []task
	for _, plan := range plans {
		tasks = append(tasks, task{plan: plan})
	}
	return tasks
}

// packedTasks returns the tasks that try some single faults in few lifecycles.
func (s *Search) packedTasks(singles []Plan) []task {
	var tasks []task
	var packable []Fault
	for _, single := range singles {
		f := single[0]
		switch {
		case s.mustRunAlone(f):
			tasks = append(tasks, taskOf(single, likelyFailures))
		case f.deletesCluster():
			tasks = append(tasks, taskOf(single, quietSingles))
		default:
			packable = append(packable, f)
		}
	}
	return enqueue(tasks, tasksOf(s.Lifecycle.packs(packable), quietPacks)...)
}

// mustRunAlone holds for a fault that would only spoil a pack, or that has been in one which did not hold.
func (s *Search) mustRunAlone(f Fault) bool {
	wasInPack := slices.ContainsFunc(s.Trials, func(t Trial) bool { return t.isPack() && t.Plan.includes(Plan{f}) })
	failedBefore := s.Baseline != nil && s.Baseline.failsAlone(f)
	return wasInPack || failedBefore || s.Lifecycle.lists(f)
}

// taskOf returns the task of a pack or a single fault. The stage is the one for a plan that disturbs no manager.
func taskOf(p Plan, quiet stage) task {
	t := task{plan: p, isPack: !p.isSingle()}
	switch {
	case !p.disturbsManager():
		t.stage = quiet
	case p.kills() && t.isPack:
		t.stage = killPacks
	case p.kills():
		t.stage = singleKills
	case t.isPack:
		t.stage = staleWatchPacks
	default:
		t.stage = singleStaleWatches
	}
	return t
}

func tasksOf(plans []Plan, quiet stage) []task {
	var tasks []task
	for _, plan := range plans {
		tasks = append(tasks, taskOf(plan, quiet))
	}
	return tasks
}

// enqueue puts each task at the end of its stage.
func enqueue(queue []task, tasks ...task) []task {
	queue = slices.Concat(queue, tasks)
	slices.SortStableFunc(queue, func(a, b task) int { return cmp.Compare(a.stage, b.stage) })
	return queue
}

// takeBatch takes the task at an index and, if it disturbs a manager, the next ones that can share that.
// No task before it may disturb a manager. Copies of a base that runs alone share nothing.
func (s *Search) takeBatch(queue []task, index int) (batch, rest []task) {
	first := queue[index]
	if !first.plan.disturbsManager() || s.BaseRunsAlone {
		return []task{first}, slices.Concat(queue[:index], queue[index+1:])
	}
	for _, t := range queue {
		if len(batch) < s.Parallel && canShareBatch(first, t) {
			batch = append(batch, t)
		} else {
			rest = append(rest, t)
		}
	}
	return batch, rest
}

// canShareBatch reports whether a task may run beside one that disturbs a manager.
func canShareBatch(first, other task) bool {
	a, b := first.plan, other.plan
	switch {
	case !b.disturbsManager():
		return false
	case a.kills() != b.kills():
		return false // A kill would end a stale watch.
	case first.stage >= killPacks:
		// Packs go on disturbing managers long after a single fault, and would use up that one's bound.
		return first.stage == other.stage
	}
	return a[0].By == b[0].By && a.isSingle() == b.isSingle()
}
