package diagnose

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A danger orders the way out.
type danger int

const (
	harmless danger = iota
	mild
	risky
	stripping
)

type step struct {
	diagnosis.Step
	danger danger
}

func (q *Request) offer(d danger, action, risk string, command ...string) {
	q.steps = append(q.steps, step{danger: d, Step: diagnosis.Step{Action: action, Risk: risk, Command: shellescape.QuoteCommand(command)}})
}

func (q *Request) command(args ...string) []string {
	if len(q.Kubectl) == 0 {
		return append([]string{"kubectl"}, args...)
	}
	return slices.Concat(q.Kubectl, args)
}

// kubectl joins an object's name to its resource, so that no name can be read as a flag.
func (q *Request) kubectl(o *object, verb string, args ...string) []string {
	target := []string{verb, o.Resource + "/" + o.Name}
	if o.Namespace != "" {
		target = append([]string{"-n", o.Namespace}, target...)
	}
	return q.command(append(target, args...)...)
}

func (q *Request) patch(o *object, patchType, patch string) []string {
	return q.kubectl(o, "patch", "--type="+patchType, "-p", patch)
}

// removal is the part of a JSON patch that removes an item of a list, provided that it is still the one that was seen there.
func removal(path, field, value string) string {
	return fmt.Sprintf(`{"op":"test","path":%q,"value":%s},{"op":"remove","path":%q}`, path+field, inJSON(value), path)
}

func inJSON(text string) []byte {
	data, _ := json.Marshal(text) //nolint:errchkjson // It is a string.
	return data
}

// offerStrip offers nothing while Machines or an object's parts are out of sight, since it may only be waiting for those.
func (s *study) offerStrip(o *object) {
	others := slices.DeleteFunc(slices.Clone(o.Finalizers), func(f string) bool { return !foreign(o, f) })
	blind := s.Unlisted["Machine."+kube.CoreGroup] + s.Unlisted[qualified(o.Infrastructure)] + s.Unlisted[qualified(o.ControlPlane)]
	if len(others) == len(o.Finalizers) || blind != "" {
		return
	}
	command := s.patch(o, "merge", `{"metadata":{"finalizers":null}}`)
	if len(others) > 0 {
		command = s.removeFinalizers(o, slices.DeleteFunc(slices.Clone(o.Finalizers), func(f string) bool { return foreign(o, f) }))
	}
	s.offer(stripping, "As a last resort, strip the finalizer of "+o.String()+".", "it strands "+s.stranded(o)+", for you to remove by hand.", command...)
}

func (s *study) offerFinalizerRemoval(o *object, finalizer string) {
	s.offer(stripping, "As a last resort, remove "+finalizer+" alone from "+o.String()+".", "it strands whatever that finalizer's owner would have cleaned up.", s.removeFinalizers(o, []string{finalizer})...)
}

// removeFinalizers fails if the list has changed. Explaining again then gives a new command.
func (s *study) removeFinalizers(o *object, unwanted []string) []string {
	var operations []string
	for i, finalizer := range slices.Backward(o.Finalizers) {
		if slices.Contains(unwanted, finalizer) {
			operations = append(operations, removal(fmt.Sprint("/metadata/finalizers/", i), "", finalizer))
		}
	}
	return s.patch(o, "json", "["+strings.Join(operations, ",")+"]")
}

// stranded names what an object's controller would have removed.
func (s *study) stranded(o *object) string {
	machine := o
	for range 3 {
		if machine != nil && !machine.Is("Machine") && len(machine.Owners) > 0 {
			machine = s.byUID[machine.Owners[0].UID]
		}
	}
	var names []string
	for _, r := range s.Resources {
		if machine != nil && machine.Is("Machine") && (r.Machine == machine.Name || r.AttachedTo == machine.Name) || (machine == nil || !machine.Is("Machine")) && r.Cluster == o.Cluster && o.Cluster != "" {
			names = append(names, r.Kind+" "+cmp.Or(r.Name, r.ID))
		}
	}
	if len(names) == 0 && o.ProviderID != "" {
		return "the machine " + o.ProviderID
	}
	return cmp.Or(strings.Join(names, ", "), "whatever its controller made for it")
}

// offerRepointing picks an installed kind whose object of that name is missing, or is no other cluster's.
func (s *study) offerRepointing(o *object, field string, ref timeline.Ref) {
	suffix := map[string]string{"infrastructureRef": "Cluster", "controlPlaneRef": "ControlPlane"}[field]
	var best timeline.Ref
	for _, installed := range s.Kinds {
		kind, group, _ := strings.Cut(installed, ".")
		candidate := timeline.Ref{Group: group, Kind: kind, Name: ref.Name}
		found := s.resolve(o, candidate)
		// On v1beta1 a reference has a version too, which only its own group is sure to have.
		fits := group == ref.Group || o.Version == "v1beta2" && strings.Contains(group, strings.ToLower(strings.TrimSuffix(field, "Ref"))+".")
		if o.Is("Cluster") && fits && strings.HasSuffix(kind, suffix) && s.Unlisted[installed] == "" && (found == nil || found.Cluster == "" || found.Cluster == o.Name) && (best.Kind == "" || found != nil) {
			best = candidate
		}
	}
	if best.Kind == "" {
		return
	}
	change := fmt.Sprintf(`"kind":%q`, best.Kind)
	if best.Group != ref.Group {
		change += fmt.Sprintf(`,"apiGroup":%q`, best.Group)
	}
	s.offer(mild, fmt.Sprintf("Point the %s of %s at a kind that is installed.", field, o), fmt.Sprintf("%s %s, if it exists, is deleted with the Cluster. Whatever a real %s made is stranded.", best.Kind, ref.Name, ref.Kind),
		s.patch(o, "merge", fmt.Sprintf(`{"spec":{%q:{%s}}}`, field, change))...)
}

func deployment(c timeline.Controller) *object {
	return &object{Object: timeline.Object{Ref: timeline.Ref{Name: c.Name}, Namespace: c.Namespace}, Resource: "deployment"}
}

func (s *study) offerRevival(c timeline.Controller) {
	switch {
	case c.LogFile != "":
		s.offer(harmless, "Find out why the process of "+c.Name+" does not answer.", "none.", "tail", "-n", "50", c.LogFile)
	case c.Stopped:
		s.offer(mild, "Start "+c.Name+" again.", "someone may have stopped it on purpose, and it acts on every cluster.", s.kubectl(deployment(c), "scale", "--replicas=1")...)
	default:
		s.offer(harmless, "Find out why "+c.Name+" has no ready pod.", "none.", s.kubectl(deployment(c), "describe")...)
	}
}

func (s *study) offerLogs(o *object) {
	for _, c := range s.ownControllers(o) {
		command := s.kubectl(deployment(c), "logs", "--tail=200")
		if c.LogFile != "" {
			command = []string{"grep", "-F", "-e", o.Namespace + "/" + o.Name, c.LogFile}
		}
		s.offer(harmless, "Read the log of "+c.Name+".", "none.", command...)
	}
}

// offerNudge ends a controller's back-off, which grows to over a quarter of an hour.
func (s *study) offerNudge(o *object) {
	s.offer(risky, "Then have "+o.String()+" tried again at once.", "none.", s.kubectl(o, "annotate", "--overwrite", "capsize-e2e.github.io/retried="+s.Taken.UTC().Format(time.RFC3339))...)
}

func (s *study) offerLifting(g timeline.Admission) {
	s.offer(harmless, "Ask the owner of "+g.Name+" to allow the delete.", "none.")
	if g.Resource == timeline.PolicyBindings {
		s.offer(risky, "Take the policy "+g.Name+" out of force.", "it then protects nothing, here or elsewhere.", s.command("delete", g.Resource+"/"+g.Owner)...)
	}
}

func (s *study) offerBypass(g timeline.Admission) {
	s.offer(harmless, "Bring the webhook "+g.Name+" back.", "none.")
	s.offer(risky, "Let requests pass while "+g.Name+" is down.", "all that it should check or default goes through unchecked, until you set Fail again.",
		s.command("patch", g.Resource+"/"+g.Owner, "--type=json", "-p",
			fmt.Sprintf(`[{"op":"test","path":"/webhooks/%d/name","value":%s},{"op":"replace","path":"/webhooks/%[1]d/failurePolicy","value":"Ignore"}]`, g.Index, inJSON(g.Name)))...)
}
