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

// namePrefix starts the name of each plan's scenario.
const namePrefix = "explore/"

var notAWord = regexp.MustCompile(`[^a-z0-9]+`)

// hyphenate returns text in lower case, with one hyphen for each run of characters that are not letters or digits.
func hyphenate(text string) string {
	return notAWord.ReplaceAllString(strings.ToLower(text), "-")
}

// slug is a name for the plan that is short enough for a file. Known issues refer to plans by it.
func (p Plan) slug() string {
	const maxLength = 110
	inWords := strings.NewReplacer(" +", " add ", " -", " remove ", " at ", " ")
	slug := hyphenate(inWords.Replace(p.String()))
	if len(slug) > maxLength {
		return fmt.Sprintf("%s-%.4x", slug[:maxLength], sha256.Sum256([]byte(slug)))
	}
	return slug
}

// Scenario returns a plan as an ordinary scenario.
func (l Lifecycle) Scenario(p Plan) chaos.Scenario {
	return l.scenario(p.slug(), p, Fault.injection)
}

// packScenario returns a pack as a scenario. One fault can change the writes that follow, so each is optional.
func (l Lifecycle) packScenario(pack Plan) chaos.Scenario {
	optional := func(f Fault) chaos.Step {
		step := f.injection()
		step.Optional = true
		return step
	}
	name := fmt.Sprintf("pack-of-%d-%.4x", len(pack), sha256.Sum256([]byte(pack.String())))
	return l.scenario(name, pack, optional)
}

// An injector returns the step that injects a fault.
type injector func(Fault) chaos.Step

func (l Lifecycle) scenario(name string, p Plan, inject injector) chaos.Scenario {
	s := chaos.Scenario{Name: namePrefix + name, Description: p.String() + "."}
	if l.base == nil {
		s.Steps = l.plainSteps(p, inject)
		return s
	}
	s.Description = l.base.Name + ", with " + s.Description
	s.Cluster = l.base.Cluster
	s.Alone = l.base.Alone
	s.Steps = l.stepsAround(p, inject)
	return s
}

func (l Lifecycle) plainSteps(p Plan, inject injector) []chaos.Step {
	var beforeCreate, beforeDelete []chaos.Step
	// The latest comes first, so that a step which names a held fault finds that one.
	for _, f := range slices.Backward(p) {
		if f.Teardown {
			beforeDelete = append(beforeDelete, inject(f))
		} else {
			beforeCreate = append(beforeCreate, inject(f))
		}
	}

	steps := append(beforeCreate, chaos.Step{Create: chaos.Manifest})
	if last := p[len(p)-1]; last.deletesCluster() {
		steps = append(steps, l.deleteWhileHeld(last)...)
	} else {
		steps = append(steps,
			chaos.Step{Expect: chaos.Recovers, Of: chaos.Cluster, Within: e2econfig.WaitRecovery},
			chaos.Step{Expect: chaos.SameState, Counts: l.Counts, Within: e2econfig.WaitNoLeak},
		)
		steps = append(steps, beforeDelete...)
		steps = append(steps, chaos.Step{Delete: chaos.Cluster})
	}
	return append(steps, chaos.Step{Expect: chaos.Terminates, Within: e2econfig.WaitDeleteCluster})
}

func (l Lifecycle) deleteWhileHeld(f Fault) []chaos.Step {
	hold := f.injection().Inject
	return []chaos.Step{{Confirm: hold}, {Delete: chaos.Cluster}, l.letDeletionOvertake(f.Point), {Lift: hold}}
}

// vCenterActions gives, for each action on a write, the one that does the same to a call to vCenter.
var vCenterActions = map[string]vspheresim.Action{
	hostapi.RefuseWrite:    vspheresim.FailCall,
	hostapi.LoseWriteReply: vspheresim.LoseReply,
	deleteCluster:          vspheresim.HoldCall,
}

// httpActions does so for a call through the cloud proxy.
var httpActions = map[string]hostapi.CallAction{
	hostapi.RefuseWrite:    hostapi.FailCall,
	hostapi.LoseWriteReply: hostapi.LoseCallReply,
	deleteCluster:          hostapi.HoldCall,
}

// injection returns the step that injects the fault.
func (f Fault) injection() chaos.Step {
	if f.isHTTPCall() {
		with := map[string]string{faults.CallParam: f.Method, faults.NthParam: strconv.Itoa(f.Nth)}
		return chaos.Step{Inject: string(httpActions[f.Action]), With: with}
	}
	if f.Method != "" {
		return chaos.Step{
			Inject: vspheresim.CallFault,
			With: map[string]string{
				"action": string(vCenterActions[f.Action]),
				"method": f.Method,
				"nth":    strconv.Itoa(f.Nth),
			},
		}
	}
	name := f.Action
	if f.deletesCluster() {
		name = hostapi.HoldWrite
	}
	return chaos.Step{Inject: name, With: map[string]string{faults.WriteParam: f.Write}}
}

// letDeletionOvertake returns the step that waits while a write is held: until the deletion has reached the
// write's object, if a teardown deletes that, or else for a while.
func (l Lifecycle) letDeletionOvertake(held Point) chaos.Step {
	if deletion, found := l.deletionOfObject(held); found {
		return chaos.Step{Hold: "wait-overtake", Until: chaos.Trigger{Role: chaos.Write, State: chaos.State(deletion)}}
	}
	return chaos.Step{Hold: "wait-hold", Until: chaos.Trigger{Role: chaos.Cluster, State: chaos.Gone}}
}

// deletionOfObject names the write by which the teardown deletes the object that a point updates.
func (l Lifecycle) deletionOfObject(update Point) (write string, found bool) {
	words := strings.Fields(update.Write)
	if len(words) != wordsInUpdate {
		return "", false
	}
	kind, role := words[1], words[2]
	write = "delete " + kind + " " + role
	found = slices.ContainsFunc(l.Points, func(p Point) bool { return p.Teardown && p.Write == write })
	return write, found
}
