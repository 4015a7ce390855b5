package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	// kubeadmHook is the control plane's own, and holds each of its Machines until the last moment.
	kubeadmHook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup"
	annotations = "machine.cluster.x-k8s.io/"
)

var (
	secretNotFound = regexp.MustCompile(`(?i)secrets? "([^"]+)" not found`)
	webhookFailed  = regexp.MustCompile(`failed calling webhook "([^"]+)"`)
	deleteDenied   = regexp.MustCompile(`denied (the )?request|cannot delete resource`)
)

func (s *study) cause(o *object, reason, message string) {
	if c := (diagnosis.Cause{Reason: reason, Message: message}); !slices.Contains(s.nodes[o].Causes, c) {
		s.nodes[o].Causes = append(s.nodes[o].Causes, c)
	}
}

// findCauses applies every rule to an object. A rule reports whether it found a cause, in it or under it.
func (s *study) findCauses(o *object) {
	if !o.Deleting {
		s.cause(o, "NotDeleting", "its deletion has not begun")
		return
	}
	direct, loose := s.waitsFor(o)
	waits := len(direct)+len(loose) > 0
	rules := []func(*object) bool{s.foreignFinalizers, s.deadWebhooks}
	// With only others' finalizers left, its own controller has finished.
	if slices.ContainsFunc(o.Finalizers, func(f string) bool { return !foreign(o, f) && !collectors(f) }) {
		rules = append(rules, s.pauses, s.missingKinds, s.deadControllers, s.deniedDeletes)
		if !waits {
			rules = append(rules, s.missingParents, s.hooks, s.blockedNode, s.missingSecrets)
		}
	}
	if o.Kind == "Namespace" && !waits {
		rules = append(rules, s.namespaceConditions)
	}
	found := false
	for _, rule := range rules {
		found = rule(o) || found
	}
	if !found && !waits && !s.controllerErrors(o) && !s.suspectGates(o) {
		s.unexplained(o)
	}
	if len(s.nodes[o].Causes) > 0 && (!waits || len(s.unknownKinds(o)) > 0) {
		s.offerStrip(o)
	}
}

func (s *study) foreignFinalizers(o *object) (found bool) {
	for _, finalizer := range o.Finalizers {
		if foreign(o, finalizer) {
			found = true
			author := cmp.Or(o.SetBy[finalizer], "someone else")
			if author == "manager" {
				author = "another controller"
			}
			s.cause(o, "ForeignFinalizer", fmt.Sprintf("the finalizer %s is not its own controller's: %s added it", finalizer, author))
			s.offer(harmless, fmt.Sprintf("Have %s finish with %s, and remove %s.", author, o, finalizer), "none.")
			s.offerFinalizerRemoval(o, finalizer)
		}
	}
	return found
}

func (s *study) pauses(o *object) bool {
	for _, holder := range s.paused(o) {
		s.cause(o, "Paused", holder.String()+" is paused, so no controller works on it")
		const risk = "whoever paused it may be in the middle of a clusterctl move, and the deletion then goes on."
		if holder.Is("Cluster") {
			s.offer(mild, "Unpause "+holder.String()+".", risk, s.patch(holder, "merge", `{"metadata":{"annotations":{"`+kube.PausedAnnotation+`":null}},"spec":{"paused":false}}`)...)
		} else {
			s.offer(mild, "Unpause "+holder.String()+".", risk, s.kubectl(holder, "annotate", kube.PausedAnnotation+"-")...)
		}
	}
	return len(s.paused(o)) > 0
}

func (s *study) missingKinds(o *object) bool {
	unknown := s.unknownKinds(o)
	for _, field := range slices.Sorted(maps.Keys(unknown)) {
		s.cause(o, "UnknownKind", noCRD(unknown[field]))
		s.offer(harmless, "If "+unknown[field].Kind+" is a real kind, install its provider again.", "none.")
		s.offerRepointing(o, field, unknown[field])
	}
	return len(unknown) > 0
}

func (s *study) deadControllers(o *object) (found bool) {
	if found = s.uninstalled(o); found {
		s.cause(o, "ControllerDown", "its CRD belongs to "+o.Provider+", which has no controller here")
		s.offer(harmless, "Install "+o.Provider+" again.", "none.")
	}
	controllers := s.ownControllers(o)
	if slices.Contains(o.Hooks, kubeadmHook) && len(o.Owners) > 0 && s.byUID[o.Owners[0].UID] != nil {
		controllers = append(controllers, s.ownControllers(s.byUID[o.Owners[0].UID])...)
	}
	for _, c := range controllers {
		if c.Trouble != "" {
			found = true
			s.cause(o, "ControllerDown", fmt.Sprintf("its controller, %s/%s, is not running: %s", c.Namespace, c.Name, c.Trouble))
			s.offerRevival(c)
		}
	}
	return found
}

func (s *study) ownControllers(o *object) (all []timeline.Controller) {
	for _, finalizer := range o.Finalizers {
		all = append(all, s.controllersOf(o, finalizer)...)
	}
	return all
}

// undeleted returns the dependents that an object's controller has yet to delete.
func (s *study) undeleted(o *object) []*object {
	return slices.DeleteFunc(s.dependents(o), func(other *object) bool { return other.Deleting })
}

// deadWebhooks looks at the update that removes a finalizer, and at the deletes that come before it.
func (s *study) deadWebhooks(o *object) (found bool) {
	var logged string
	if match := webhookFailed.FindStringSubmatch(o.Error); match != nil {
		logged = match[1]
	}
	blame := func(g timeline.Admission, refused string) {
		if g.Down == "" && g.Name != logged {
			return
		}
		found = true
		s.cause(o, "WebhookDown", fmt.Sprintf("the webhook %s must approve %s, and does not answer: %s", g.Name, refused, cmp.Or(g.Down, "see the logged error")))
		s.offerBypass(g)
	}
	for _, g := range o.Gates {
		if g.Update && len(o.Finalizers) > 0 {
			blame(g, "the removal of its finalizer")
		}
	}
	for _, dependent := range s.undeleted(o) {
		for _, g := range dependent.Gates {
			if g.Delete && len(dependent.Finalizers) > 0 {
				blame(g, "the deletion of "+dependent.String())
			}
		}
	}
	for _, ref := range []timeline.Ref{o.Infrastructure, o.ControlPlane} {
		if why := s.Unlisted[qualified(ref)]; strings.Contains(why, "webhook") {
			found = true
			s.cause(o, "WebhookDown", "no "+ref.Kind+" can be read: "+why)
		}
	}
	if !found && logged != "" && !s.GatesSeen {
		s.cause(o, "WebhookDown", "the webhook "+logged+" does not answer")
		return true
	}
	return found
}

// deniedDeletes believes a logged refusal only while its object is still there, and so is what refused.
func (s *study) deniedDeletes(o *object) (found bool) {
	if !deleteDenied.MatchString(o.Error) {
		return false
	}
	for _, dependent := range s.undeleted(o) {
		if !strings.Contains(o.Error, dependent.Resource+` "`+dependent.Name+`"`) && (!strings.Contains(o.Error, dependent.Kind+" ") || !strings.Contains(o.Error, dependent.Name)) {
			continue
		}
		gates := slices.DeleteFunc(slices.Clone(dependent.Gates), func(g timeline.Admission) bool { return !g.Delete || !strings.Contains(o.Error, g.Name) })
		if rights := strings.Contains(o.Error, "cannot delete resource"); rights {
			s.offer(harmless, "Give the controller of "+o.Kind+" the right to delete "+dependent.Resource+".", "none.")
		} else if len(gates) == 0 && s.GatesSeen {
			continue
		}
		found = true
		s.attach(o, dependent)
		s.cause(dependent, "DeleteDenied", "its deletion is refused: "+o.Error)
		for _, g := range gates {
			s.offerLifting(g)
		}
		s.offerNudge(o)
	}
	return found
}

// suspectGates is for when there is no log to go by.
func (s *study) suspectGates(o *object) (found bool) {
	for _, dependent := range s.undeleted(o) {
		for _, g := range dependent.Gates {
			if g.Delete && g.Resource == timeline.PolicyBindings && !s.LogsSeen {
				found = true
				s.attach(o, dependent)
				s.cause(dependent, "DeleteDenied", "its deletion has not begun, and the admission policy "+g.Name+" may be refusing it")
				s.offerLifting(g)
			}
		}
	}
	return found
}

func (s *study) missingParents(o *object) bool {
	switch owner := s.goneOwner(o); {
	case s.clusterGone(o):
		s.cause(o, "ClusterGone", "its Cluster, "+o.Cluster+", is gone")
	case owner >= 0:
		s.cause(o, "OwnerGone", isGone("owner", o.Owners[owner]))
		// A provider's object finds its Machine or Cluster by that reference, and would do nothing without it.
		if o.Group == kube.CoreGroup {
			s.offer(mild, "Remove the reference from "+o.String()+" to its lost owner.", "none: its own deletion goes on in good order.",
				s.patch(o, "json", "["+removal(fmt.Sprint("/metadata/ownerReferences/", owner), "/uid", o.Owners[owner].UID)+"]")...)
		}
	case !s.lostInfraCluster(o):
		return false
	}
	if !s.lostInfraCluster(o) {
		return true
	}
	infra := s.clusterOf(o).Infrastructure
	s.cause(o, "InfraClusterGone", isGone("infrastructure cluster", infra))
	s.offer(mild, "Create "+infra.Kind+" "+infra.Name+" again from its manifest, if its namespace is not terminating.", "the provider may make its network and load balancer anew before it deletes them.")
	// The others will stick in the same way when their turn comes.
	for _, next := range s.infraMachines(o) {
		if parent := s.clusterOf(o); !next.Deleting && parent.Deleting && s.nodes[parent] != nil && s.nodes[next] == nil {
			s.attach(parent, next)
			s.cause(next, "InfraClusterGone", "it will be stuck next: "+isGone("infrastructure cluster", infra))
			s.offer(stripping, "Begin the deletion of "+next.String()+", or its controller puts the finalizer back.", "its Node goes with no drain.", s.kubectl(next, "delete", "--wait=false")...)
			s.offerStrip(next)
		}
	}
	return true
}

func (s *study) hooks(o *object) (found bool) {
	stage := o.Condition("Deleting").Reason
	if stage == "WaitingForBeforeDeleteHook" {
		s.cause(o, "Hook", "a runtime extension has not allowed its deletion: "+o.Condition("Deleting").Message)
		s.offer(harmless, "Find out why the BeforeClusterDelete hook blocks.", "none.", s.command("get", "extensionconfigs.runtime.cluster.x-k8s.io")...)
		return true
	}
	// A hook is a cause only at its own stage, and the control plane's only when it is the last.
	atHook := strings.Contains(stage, "Hook") || stage == "" && o.Condition("DrainingSucceeded").Status != "False" && o.Condition("VolumeDetachSucceeded").Status != "False" ||
		o.Condition("PreTerminateDeleteHookSucceeded").Status == "False"
	for _, hook := range o.Hooks {
		early := stage == "WaitingForPreDrainHook" && !strings.HasPrefix(hook, "pre-drain")
		if atHook && !early && (hook != kubeadmHook || len(o.Hooks) == 1) {
			found = true
			s.cause(o, "Hook", "it has the deletion hook "+hook)
			s.offer(risky, "Remove the hook from "+o.String()+".", "whatever its owner does before a Machine goes, such as leaving etcd, is not done.", s.kubectl(o, "annotate", hook+"-")...)
		}
	}
	return found
}

func (s *study) blockedNode(o *object) bool {
	deleting, drained, detached := o.Condition("Deleting"), o.Condition("DrainingSucceeded"), o.Condition("VolumeDetachSucceeded")
	// On v1beta1 a drain that was given up stays False, so the later stages are asked first.
	stage := deleting.Reason
	switch {
	case stage != "" || o.Condition("PreTerminateDeleteHookSucceeded").Type != "":
	case detached.Status == "False":
		stage = "WaitingForVolumeDetach"
	case drained.Status == "False":
		stage = "DrainingNode"
	}
	switch stage {
	case "DrainingNode":
		s.cause(o, "DrainBlocked", "the drain of its Node has not finished: "+cmp.Or(deleting.Message, drained.Message))
		s.offer(harmless, "In the workload cluster, let the pods on "+o.Node+" be evicted: look at their disruption budgets.", "none.")
		s.offer(risky, "Skip the drain of "+o.String()+".", "its pods die with the machine, whatever their budgets say.", s.kubectl(o, "annotate", annotations+"exclude-node-draining=true")...)
	case "WaitingForVolumeDetach":
		s.cause(o, "VolumeAttached", "a volume is still attached to its Node: "+cmp.Or(deleting.Message, detached.Message))
		s.offer(harmless, "In the workload cluster, get the CSI driver to detach the volumes of "+o.Node+".", "none.")
		s.offer(risky, "Stop waiting for the volumes of "+o.String()+".", "some providers destroy a disk with the machine that holds it.",
			s.kubectl(o, "annotate", annotations+"exclude-wait-for-node-volume-detach=true")...)
	default:
		return false
	}
	return true
}

func (s *study) missingSecrets(o *object) (found bool) {
	referred := slices.Clone(o.Secrets)
	if cluster := s.clusterOf(o); cluster != nil && slices.Contains(s.infraMachines(o), o) && s.resolve(o, cluster.Infrastructure) != nil {
		referred = append(referred, s.resolve(o, cluster.Infrastructure).Secrets...)
	}
	lacks := func(name string) bool { return s.resolve(o, timeline.Ref{Kind: "Secret", Name: name}) == nil }
	missing := slices.DeleteFunc(referred, func(name string) bool { return !lacks(name) || !slices.Contains(s.Listed, "Secret.") })
	if match := secretNotFound.FindStringSubmatch(o.Error + " " + complaint(o).Message + " " + o.Event); match != nil && lacks(match[1]) {
		missing = append(missing, match[1])
	}
	for _, name := range missing {
		s.cause(o, "SecretMissing", "the Secret "+name+", which it needs, "+map[bool]string{true: "is not in its namespace", false: "was last reported missing"}[slices.Contains(s.Listed, "Secret.")])
		s.offer(harmless, "Create the Secret "+name+" again.", "none.")
	}
	return len(missing) > 0
}

// namespaceConditions are true when something is wrong.
func (s *study) namespaceConditions(o *object) (found bool) {
	for _, c := range o.Conditions {
		if c.Status == "True" {
			found = true
			s.cause(o, "NamespaceContent", c.Message)
		}
		if c.Status == "True" && c.Type == string(corev1.NamespaceDeletionDiscoveryFailure) {
			s.offer(harmless, "Find the API service that is not available, and mend or remove it.", "none.", s.command("get", "apiservices")...)
		}
	}
	return found
}

func (s *study) controllerErrors(o *object) bool {
	failure := o.Error
	if c := complaint(o); failure == "" && (strings.Contains(c.Reason, "Error") || strings.Contains(c.Reason, "Failed")) && !strings.Contains(c.Message, "logs") {
		failure = c.Message
	}
	if failure == "" {
		return false
	}
	s.cause(o, "ControllerError", "its controller fails to delete it: "+failure)
	s.offer(harmless, "Mend what that error names, and the controller will try again.", "none.")
	s.offerLogs(o)
	return true
}

func (s *study) unexplained(o *object) {
	s.cause(o, "Unexplained", "no cause was found")
	s.offerLogs(o)
	n := s.nodes[o]
	for _, look := range []struct {
		seen bool
		what string
	}{
		{true, "a pause, a hook or a foreign finalizer"}, {true, "a kind with no CRD"}, {true, "a blocked drain or volume"},
		{len(s.Unlisted) == 0, "a dependent that is still being deleted"},
		{len(s.Listed) > 0 && len(s.Unlisted) == 0, "a missing owner, infrastructure cluster or Secret"},
		{len(s.ownControllers(o)) > 0, "a controller that is not running"},
		{s.GatesSeen, "a webhook with no endpoint"},
		{s.LogsSeen && len(s.ownControllers(o)) > 0, "a denied delete or any other logged error"},
	} {
		if look.seen {
			n.RuledOut = append(n.RuledOut, look.what)
		}
	}
}
