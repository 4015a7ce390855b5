package diagnose

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// genericManager is what most controllers' programs are called, so as a field manager it names none of them.
const genericManager = "manager"

// isGarbageCollectors holds for the finalizers that go once an object's dependents have.
func isGarbageCollectors(finalizer string) bool {
	return finalizer == metav1.FinalizerDeleteDependents || finalizer == metav1.FinalizerOrphanDependents
}

// isForeign holds for a finalizer that is not for the kind's own controller to remove: it has
// neither the kind's name nor its domain, and whoever added it does not write the status.
func isForeign(o *object, finalizer string) bool {
	if isGarbageCollectors(finalizer) {
		return false
	}
	hasKind := namesKind(finalizer, o.Kind)
	if o.Group == kube.CoreGroup {
		// Many put finalizers on Cluster API's own kinds, and call them after those.
		return !hasKind || !strings.Contains(finalizer, kube.CoreGroup)
	}
	hasDomain := strings.Contains(finalizer, domainOf(o.Group))
	author := o.SetBy[finalizer]
	authorWritesStatus := author != genericManager && slices.Contains(o.Reporters, author)
	return !hasKind && !hasDomain && !authorWritesStatus
}

func namesKind(finalizer, kind string) bool {
	// The "cluster" in Cluster API's group does not name that kind.
	name := strings.ToLower(strings.Replace(finalizer, kube.CoreGroup, "", 1))
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '/' })
	return slices.Contains(words, strings.ToLower(kind))
}

// domainOf returns the last two labels of an API group.
func domainOf(group string) string {
	if group == "" {
		return "kubernetes.io"
	}
	labels := strings.Split(group, ".")
	return strings.Join(labels[max(0, len(labels)-2):], ".")
}

// isOwn holds for a finalizer that the kind's own controller should remove.
func isOwn(o *object, finalizer string) bool {
	return !isForeign(o, finalizer) && !isGarbageCollectors(finalizer)
}

func hasOwnFinalizer(o *object) bool {
	return slices.ContainsFunc(o.Finalizers, func(finalizer string) bool { return isOwn(o, finalizer) })
}

// controllersOf returns the controllers that work on an object or, if it is being deleted, remove its finalizers.
func (g *graph) controllersOf(o *object) []timeline.Controller {
	if !o.Deleting {
		return g.providerControllers(g.providerOf(o))
	}
	var all []timeline.Controller
	for _, finalizer := range o.Finalizers {
		all = append(all, g.removersOf(o, finalizer)...)
	}
	return all
}

// removersOf returns the controllers that should remove a finalizer, as far as they can be told.
func (g *graph) removersOf(o *object, finalizer string) []timeline.Controller {
	var authors []timeline.Controller
	for _, controller := range g.Controllers {
		if controller.Name == o.SetBy[finalizer] {
			authors = append(authors, controller)
		}
	}
	if len(authors) > 0 {
		return authors
	}
	return g.providerControllers(g.providerBehind(o, finalizer))
}

// providerOf returns the component that works on an object. Core only ships the CRDs of IP addresses and claims.
func (g *graph) providerOf(o *object) string {
	if o.Group == kube.IPAMGroup && o.Pool.Kind != "" {
		return g.Providers[qualified(o.Pool)]
	}
	return o.Provider
}

// providerBehind returns the component that a finalizer is for, or "". A controller that puts one on another's
// object calls it after its own kind.
func (g *graph) providerBehind(o *object, finalizer string) string {
	// The forms are KIND.GROUP, KIND.GROUP/PURPOSE and KIND/GROUP.
	prefix, rest, _ := strings.Cut(finalizer, "/")
	for kind, provider := range g.Providers {
		isNamed := strings.EqualFold(kind, prefix) || strings.EqualFold(kind, prefix+"."+rest)
		if isNamed && kind != qualified(o.Ref) {
			return provider
		}
	}
	if isOwn(o, finalizer) {
		return g.providerOf(o)
	}
	return ""
}

// lacksIPAMProvider holds for an IP address or a claim whose pool is of a kind that has no CRD.
func (g *graph) lacksIPAMProvider(o *object) bool {
	return o.Group == kube.IPAMGroup && o.Pool.Kind != "" && !slices.Contains(g.Kinds, qualified(o.Pool))
}

// runningOwner returns a controller that is known to run and to own a finalizer or a hook, or nil.
func (g *graph) runningOwner(o *object, finalizer string) *timeline.Controller {
	for _, controller := range g.removersOf(o, finalizer) {
		if controller.Trouble == "" {
			return &controller
		}
	}
	return nil
}

func (g *graph) providerControllers(provider string) []timeline.Controller {
	var controllers []timeline.Controller
	for _, controller := range g.Controllers {
		if controller.Provider == provider && provider != "" {
			controllers = append(controllers, controller)
		}
	}
	return controllers
}

// isUninstalled holds if a provider has no controller, although others have.
func (g *graph) isUninstalled(provider string) bool {
	return provider != "" && len(g.Controllers) > 0 && len(g.providerControllers(provider)) == 0
}

func (g *graph) describeFinalizer(o *object, finalizer string) diagnosis.Finalizer {
	var names []string
	running := true
	for _, controller := range g.removersOf(o, finalizer) {
		names = append(names, controller.Namespace+"/"+controller.Name)
		running = running && controller.Trouble == ""
	}

	described := diagnosis.Finalizer{Name: finalizer}
	provider := g.providerBehind(o, finalizer)
	switch {
	case len(names) > 0:
		described.Controller = strings.Join(names, " or ")
		described.Running = &running
	case isGarbageCollectors(finalizer):
		described.Controller = "the garbage collector"
	case provider != "":
		described.Controller = "the controller of " + provider
		if g.isUninstalled(provider) {
			described.Running = new(false)
		}
	case isForeign(o, finalizer):
		described.Controller = o.SetBy[finalizer]
	case o.Pool.Kind != "":
		described.Controller = "the IPAM provider of " + qualified(o.Pool)
		if g.lacksIPAMProvider(o) {
			described.Running = new(false)
		}
	}
	return described
}
