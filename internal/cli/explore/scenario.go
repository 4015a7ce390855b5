package explore

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/providers/vspheresim"
)

var notAWord = regexp.MustCompile(`[^a-z0-9]+`)

// slug is a name for the plan that is short enough for a file.
func (p Plan) slug() string {
	const longest = 110
	text := strings.NewReplacer(" +", " add ", " -", " remove ", " at ", " ").Replace(p.String())
	slug := notAWord.ReplaceAllString(strings.ToLower(text), "-")
	if len(slug) > longest {
		return fmt.Sprintf("%s-%.4x", slug[:longest], sha256.Sum256([]byte(slug)))
	}
	return slug
}

// Scenario returns a plan as an ordinary scenario.
func (l Lifecycle) Scenario(p Plan) chaos.Scenario {
	s := chaos.Scenario{Name: "explore/" + p.slug(), Description: p.String() + "."}
	inject := func(teardown bool) {
		// The latest comes first, so that a step which names a held fault finds that one.
		for _, f := range slices.Backward(p) {
			if f.Teardown == teardown {
				s.Steps = append(s.Steps, f.step())
			}
		}
	}
	inject(false)
	s.Steps = append(s.Steps, chaos.Step{Create: chaos.Manifest})
	if last := p[len(p)-1]; last.Action == deleteCluster {
		held := last.step().Inject
		s.Steps = append(s.Steps, chaos.Step{Confirm: held}, chaos.Step{Delete: chaos.Cluster}, l.overtake(last.Point), chaos.Step{Lift: held})
	} else {
		s.Steps = append(s.Steps, chaos.Step{Expect: chaos.Recovers, Of: chaos.Cluster, Within: e2econfig.WaitRecovery}, chaos.Step{Expect: chaos.SameState, Counts: l.Counts, Within: e2econfig.WaitNoLeak})
		inject(true)
		s.Steps = append(s.Steps, chaos.Step{Delete: chaos.Cluster})
	}
	s.Steps = append(s.Steps, chaos.Step{Expect: chaos.Terminates, Within: e2econfig.WaitDeleteCluster})
	return s
}

func (f Fault) step() chaos.Step {
	if f.Method != "" {
		action := map[string]vspheresim.Action{hostapi.RefuseWrite: vspheresim.FailCall, hostapi.LoseWriteReply: vspheresim.LoseReply, deleteCluster: vspheresim.HoldCall}[f.Action]
		return chaos.Step{Inject: vspheresim.CallFault, With: map[string]string{"action": string(action), "method": f.Method, "nth": strconv.Itoa(f.Nth)}}
	}
	return chaos.Step{Inject: strings.Replace(f.Action, deleteCluster, hostapi.HoldWrite, 1), With: map[string]string{faults.WriteParam: f.Write}}
}

// overtake holds a write until the deletion has reached its object, if a teardown deletes that, or else for a while.
func (l Lifecycle) overtake(held Point) chaos.Step {
	if words := strings.Fields(held.Write); len(words) == 4 {
		deletion := "delete " + words[1] + " " + words[2]
		if slices.ContainsFunc(l.Points, func(p Point) bool { return p.Write == deletion && p.Teardown }) {
			return chaos.Step{Hold: "wait-overtake", Until: chaos.Trigger{Role: chaos.Write, State: chaos.State(deletion)}}
		}
	}
	return chaos.Step{Hold: "wait-hold", Until: chaos.Trigger{Role: chaos.Cluster, State: chaos.Gone}}
}
