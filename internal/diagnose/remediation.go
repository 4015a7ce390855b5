package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A danger orders the remediation steps.
type danger int

const (
	harmless danger = iota
	mild
	risky
	lastResort
)

const (
	noRisk = "none."
	// goesOn is the risk of a step that only lets a deletion go on.
	goesOn = "the deletion then goes on, and what it destroys cannot be brought back."
)

// A step is one remediation step. It need not have a command.
type step struct {
	danger  danger
	action  string
	risk    string
	command []string
}

// look returns a step that only reads.
func look(action string, command ...string) step {
	return step{danger: harmless, action: action, risk: noRisk, command: command}
}

// advice returns a step that puts back what should be there.
func advice(action, risk string) step { return step{danger: mild, action: action, risk: risk} }

// resuming returns the risk of letting an object's controller work again.
func resuming(o *object) string {
	if o.Deleting {
		return goesOn
	}
	return "its controller then acts on every change that is pending, and may replace machines."
}

// safestFirst orders steps by their danger, and gives each only once.
func safestFirst(steps []step) []diagnosis.Step {
	byDanger := func(a, b step) int { return cmp.Compare(a.danger, b.danger) }
	var ordered []diagnosis.Step
	given := map[diagnosis.Step]bool{}
	for _, s := range slices.SortedStableFunc(slices.Values(steps), byDanger) {
		next := diagnosis.Step{
			Action:     s.action,
			Command:    shellescape.QuoteCommand(s.command),
			Risk:       s.risk,
			LastResort: s.danger == lastResort,
		}
		if !given[next] {
			given[next] = true
			ordered = append(ordered, next)
		}
	}
	return ordered
}

// readLogs returns a step for each of an object's controllers.
func (a *analysis) readLogs(o *object) []step {
	var steps []step
	for _, controller := range a.controllersOf(o) {
		steps = append(steps, a.readLog(o, controller))
	}
	return steps
}

func (a *analysis) readLog(o *object, controller timeline.Controller) step {
	command := a.kubectl.onDeployment(controller, "logs", "--tail=200")
	if controller.LogFile != "" {
		command = []string{"grep", "-F", "-e", o.Namespace + "/" + o.Name, controller.LogFile}
	}
	return look("Read the log of "+controller.Name+".", command...)
}

// stripFinalizers returns the last resort, if there is one. It leaves foreign finalizers alone.
func (a *analysis) stripFinalizers(o *object) []step {
	var unwanted []string
	for _, finalizer := range o.Finalizers {
		// One that another provider has put there is for that one to remove.
		provider := a.providerBehind(o, finalizer)
		isAnothers := provider != "" && provider != a.providerOf(o) && !a.isUninstalled(provider)
		if !isForeign(o, finalizer) && !isAnothers {
			unwanted = append(unwanted, finalizer)
		}
	}
	if len(unwanted) == 0 || a.mayWaitForUnlisted(o) {
		return nil
	}
	command := a.kubectl.mergePatch(o, `{"metadata":{"finalizers":null}}`)
	if len(unwanted) < len(o.Finalizers) {
		command = a.removeFinalizers(o, unwanted...)
	}
	strip := step{
		danger:  lastResort,
		action:  "As a last resort, strip the finalizer of " + o.String() + ".",
		risk:    "it strands " + a.orphanedBy(o) + ", for you to remove by hand.",
		command: command,
	}
	return []step{guarded(a.mayLose(o), o, strip)}
}

// mayWaitForUnlisted holds while Machines or an object's parts are out of sight. It may only be waiting for those.
func (g *graph) mayWaitForUnlisted(o *object) bool {
	for _, kind := range []string{"Machine." + kube.CoreGroup, qualified(o.Infrastructure), qualified(o.ControlPlane)} {
		if g.Unlisted[kind] != "" {
			return true
		}
	}
	return false
}

// removeFinalizers returns a command that fails if the list has changed. Explaining again then gives a new one.
func (a *analysis) removeFinalizers(o *object, unwanted ...string) []string {
	var operations []string
	for i, finalizer := range slices.Backward(o.Finalizers) {
		if slices.Contains(unwanted, finalizer) {
			path := fmt.Sprint("/metadata/finalizers/", i)
			operations = append(operations, testOperation(path, finalizer), removeOperation(path))
		}
	}
	return a.kubectl.jsonPatch(o, operations...)
}

// orphanedBy names what an object's controller would have removed.
func (a *analysis) orphanedBy(o *object) string {
	machine := a.machineOf(o)
	var names []string
	for _, resource := range a.resources {
		belongs := o.Cluster != "" && resource.Cluster == o.Cluster
		if machine != nil {
			belongs = resource.Machine == machine.Name || resource.AttachedTo == machine.Name
		}
		if belongs {
			names = append(names, describeResource(resource))
		}
	}
	switch {
	case len(names) > 0:
		return strings.Join(names, ", ")
	case o.ProviderID != "":
		return "the machine " + o.ProviderID
	}
	return "whatever its controller made for it"
}

func describeResource(resource chaos.Resource) string {
	return resource.Kind + " " + cmp.Or(resource.Name, resource.ID)
}
