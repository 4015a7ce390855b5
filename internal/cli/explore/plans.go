package explore

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/internal/cli/shard"
	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// deleteCluster is the fault that holds a write, or a call, while the Cluster is deleted.
const deleteCluster = "delete-cluster"

// maxFaults is the most faults that a combination has.
const maxFaults = 3

// A Fault is an action at a point: deleteCluster, or one of the faults on writes.
type Fault struct {
	Action string `json:"action"`
	Point
}

func (f Fault) equals(other Fault) bool { return f.Action == other.Action && f.isAt(other.Point) }

func (f Fault) kills() bool { return hostapi.Kills(f.Action) }

// disturbsManager holds for a fault that other clusters feel: a kill, or a stale watch.
func (f Fault) disturbsManager() bool { return hostapi.DisturbsManager(f.Action) }

func (f Fault) deletesCluster() bool { return f.Action == deleteCluster }

// A Plan is the faults of one lifecycle, in its order.
type Plan []Fault

func (p Plan) String() string {
	var parts []string
	for _, f := range p {
		parts = append(parts, f.Action+" at "+f.String())
	}
	return strings.Join(parts, ", and ")
}

// brief names a plan in a line of progress.
func (p Plan) brief() string {
	if len(p) <= maxFaults {
		return p.String()
	}
	return fmt.Sprintf("%s, and %d more faults", p[:1], len(p)-1)
}

func (p Plan) isSingle() bool { return len(p) == 1 }

func (p Plan) kills() bool { return slices.ContainsFunc(p, Fault.kills) }

func (p Plan) disturbsManager() bool { return slices.ContainsFunc(p, Fault.disturbsManager) }

func (p Plan) equals(other Plan) bool { return slices.EqualFunc(p, other, Fault.equals) }

// includes reports whether a smaller plan has only faults that this one has too.
func (p Plan) includes(part Plan) bool {
	isOther := func(f Fault) bool { return !slices.ContainsFunc(p, f.equals) }
	return len(part) < len(p) && !slices.ContainsFunc(part, isOther)
}

// isIn goes by the plan's name, since each shard records a lifecycle of its own and may number the points otherwise.
func (p Plan) isIn(own shard.Shard) bool {
	return own.Has(int(crc32.ChecksumIEEE([]byte(p.String())) >> 1))
}

// Singles returns a plan for each fault at each point, the likeliest to find something first.
// The seed orders those that are alike.
func (l Lifecycle) Singles(seed uint64) []Plan {
	var plans []Plan
	for _, point := range l.Points {
		for _, action := range actionsAt(point) {
			plans = append(plans, Plan{{Action: action, Point: point}})
		}
	}
	random := rand.New(rand.NewPCG(seed, 0))
	random.Shuffle(len(plans), func(i, j int) { plans[i], plans[j] = plans[j], plans[i] })
	slices.SortStableFunc(plans, func(a, b Plan) int { return likeliestFirst(a[0], b[0]) })
	return plans
}

func actionsAt(point Point) []string {
	if point.isRead() {
		return []string{hostapi.RefuseWrite} // A client cannot tell that from a lost reply.
	}
	actions := []string{hostapi.RefuseWrite, hostapi.LoseWriteReply}
	if !point.Teardown {
		actions = append(actions, deleteCluster)
	}
	if point.Killable {
		actions = append(actions, hostapi.KillBeforeWrite, hostapi.KillAfterWrite)
	}
	if point.Watched && point.priority() != reportsProgress {
		actions = append(actions, hostapi.StaleAfterWrite)
	}
	return actions
}

// likeliestFirst orders faults by their points' priority, then puts the provider before Cluster API, and then
// those that disturb a manager last. Around a scenario, its creation comes after all else.
// Finalizers lead only among faults that are alike in all of that.
func likeliestFirst(a, b Fault) int {
	order := cmp.Or(
		falseFirst(a.inCreation(), b.inCreation()),
		cmp.Compare(max(a.priority(), createsOrDeletes), max(b.priority(), createsOrDeletes)),
		falseFirst(a.byClusterAPI(), b.byClusterAPI()),
		falseFirst(a.disturbsManager(), b.disturbsManager()),
	)
	if order != 0 {
		return order
	}
	if a.disturbsManager() {
		// Kills of one manager that are near each other can be one kill.
		return cmp.Or(cmp.Compare(a.By, b.By), cmp.Compare(a.Order, b.Order))
	}
	return cmp.Compare(a.priority(), b.priority())
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}

// Combinations returns up to limit plans of two or three faults, which the seed picks.
// A fault that is known to fail is in none, since the shard that meets a combination may not have tried its parts.
func (l Lifecycle) Combinations(seed uint64, limit int) []Plan {
	var candidates []Fault
	for _, single := range l.Singles(0) {
		if single[0].priority() != reportsProgress && !l.lists(single[0]) {
			candidates = append(candidates, single[0])
		}
	}
	if len(candidates) == 0 {
		return nil
	}

	// A short lifecycle has fewer combinations than the limit, so the draws are limited too.
	maxDraws := 10 * limit
	random := rand.New(rand.NewPCG(seed, 1))
	seen := sets.New[string]()
	var plans []Plan
	for draws := 0; draws < maxDraws && len(plans) < limit; draws++ {
		plan := drawPlan(random, candidates)
		if plan.canRun() && !seen.Has(plan.String()) {
			seen.Insert(plan.String())
			plans = append(plans, plan)
		}
	}
	return plans
}

func drawPlan(random *rand.Rand, candidates []Fault) Plan {
	size := 2 + random.IntN(maxFaults-1)
	plan := make(Plan, size)
	for i := range plan {
		plan[i] = candidates[random.IntN(len(candidates))]
	}
	slices.SortStableFunc(plan, func(a, b Fault) int { return cmp.Compare(a.Order, b.Order) })
	return plan
}

// canRun reports whether each fault has a point of its own that the lifecycle will reach.
func (p Plan) canRun() bool {
	for i := range len(p) - 1 {
		// After an early delete the rest of the lifecycle does not happen as it was recorded.
		if p[i].deletesCluster() {
			return false
		}
		if p[i].Order == p[i+1].Order {
			return false
		}
	}
	return true
}
