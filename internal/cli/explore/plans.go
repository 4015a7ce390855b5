package explore

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// deleteCluster is the fault that holds a write, or a call, while the Cluster is deleted.
const deleteCluster = "delete-cluster"

// A Fault is an action at a point: deleteCluster, or one of the faults on writes.
type Fault struct {
	Action string `json:"action"`
	Point
}

// A Plan is the faults of one lifecycle, in its order.
type Plan []Fault

func (p Plan) String() string {
	var parts []string
	for _, f := range p {
		parts = append(parts, f.Action+" at "+f.String())
	}
	return strings.Join(parts, ", and ")
}

func (p Plan) kills() bool {
	return slices.ContainsFunc(p, func(f Fault) bool { return hostapi.Kills(f.Action) })
}

// Singles returns a plan for each fault at each point, the likeliest to find something first: the provider
// before Cluster API, and finalizers before the rest. The seed orders those that are alike.
func (l Lifecycle) Singles(seed uint64) []Plan {
	var plans []Plan
	for _, point := range l.Points {
		actions := []string{hostapi.RefuseWrite, hostapi.LoseWriteReply}
		if !point.Teardown {
			actions = append(actions, deleteCluster)
		}
		if point.Killable {
			actions = append(actions, hostapi.KillBeforeWrite, hostapi.KillAfterWrite)
		}
		for _, action := range actions {
			plans = append(plans, Plan{{Action: action, Point: point}})
		}
	}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(plans), func(i, j int) { plans[i], plans[j] = plans[j], plans[i] })
	slices.SortStableFunc(plans, func(a, b Plan) int {
		if order := slices.Compare(a[0].rank(), b[0].rank()); order != 0 || !a.kills() {
			return order
		}
		// Kills of one manager that are near each other can be one kill.
		return cmp.Or(strings.Compare(a[0].By, b[0].By), cmp.Compare(a[0].Order, b[0].Order))
	})
	return plans
}

func (f Fault) rank() []int {
	later := map[bool]int{true: 1}
	rank := []int{max(f.significance(), 1), later[slices.Contains([]string{"core", "control-plane", "bootstrap"}, f.By)], later[hostapi.Kills(f.Action)], f.significance()}
	if hostapi.Kills(f.Action) {
		return rank[:3]
	}
	return rank
}

// Combinations returns up to some number of plans of two or three faults, by the seed.
func (l Lifecycle) Combinations(seed uint64, number int) []Plan {
	singles := slices.DeleteFunc(l.Singles(0), func(p Plan) bool { return p[0].significance() == 3 })
	random := rand.New(rand.NewPCG(seed, 1))
	var plans []Plan
	seen := map[string]bool{}
	for try := 0; try < 10*number && len(plans) < number && len(singles) > 0; try++ {
		var p Plan
		for range 2 + random.IntN(2) {
			p = append(p, singles[random.IntN(len(singles))]...)
		}
		slices.SortStableFunc(p, func(a, b Fault) int { return cmp.Compare(a.Order, b.Order) })
		// After an early delete the rest of the lifecycle does not happen as it was recorded.
		early := slices.ContainsFunc(p[:len(p)-1], func(f Fault) bool { return f.Action == deleteCluster })
		distinct := len(slices.CompactFunc(slices.Clone(p), func(a, b Fault) bool { return a.Order == b.Order })) == len(p)
		if !early && distinct && !seen[p.String()] {
			seen[p.String()], plans = true, append(plans, p)
		}
	}
	return plans
}

// subsets returns the plans that have some of a plan's faults, the smallest first.
func (p Plan) subsets() []Plan {
	var all []Plan
	for mask := 1; mask < 1<<len(p)-1; mask++ {
		var subset Plan
		for i, f := range p {
			if mask&(1<<i) != 0 {
				subset = append(subset, f)
			}
		}
		all = append(all, subset)
	}
	slices.SortStableFunc(all, func(a, b Plan) int { return len(a) - len(b) })
	return all
}
