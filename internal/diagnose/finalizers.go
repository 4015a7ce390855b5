package diagnose

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// The garbage collector's finalizers go once an object's dependents have.
func collectors(finalizer string) bool {
	return finalizer == metav1.FinalizerDeleteDependents || finalizer == metav1.FinalizerOrphanDependents
}

// foreign holds for a finalizer that is not for the kind's own controller to remove: it has
// neither the kind's name nor its domain, and whoever added it does not write the status.
func foreign(o *object, finalizer string) bool {
	groupWords := strings.Split(o.Group, ".")
	inDomain := strings.Contains(finalizer, cmp.Or(strings.Join(groupWords[max(0, len(groupWords)-2):], "."), "kubernetes.io"))
	words := strings.FieldsFunc(strings.ToLower(strings.Replace(finalizer, kube.CoreGroup, "", 1)), func(r rune) bool { return r == '.' || r == '/' })
	named := slices.Contains(words, strings.ToLower(o.Kind))
	if o.Group == kube.CoreGroup {
		// Many put finalizers on Cluster API's own kinds, and call them after those.
		return !collectors(finalizer) && (!named || !strings.Contains(finalizer, kube.CoreGroup))
	}
	// Most controllers' programs are called manager.
	reports := o.SetBy[finalizer] != "manager" && slices.Contains(o.Reporters, o.SetBy[finalizer])
	return !named && !inDomain && !collectors(finalizer) && !reports
}

// controllersOf returns the controllers that should remove a finalizer, as far as they can be told.
func (w *world) controllersOf(o *object, finalizer string) []timeline.Controller {
	keep := func(test func(timeline.Controller) bool) []timeline.Controller {
		return slices.DeleteFunc(slices.Clone(w.Controllers), func(c timeline.Controller) bool { return !test(c) })
	}
	if named := keep(func(c timeline.Controller) bool { return c.Name == o.SetBy[finalizer] }); len(named) > 0 || foreign(o, finalizer) || collectors(finalizer) {
		return named
	}
	return keep(func(c timeline.Controller) bool { return c.Provider == o.Provider })
}

// uninstalled holds if a kind's provider has no controller, although others have.
func (w *world) uninstalled(o *object) bool {
	return o.Provider != "" && len(w.Controllers) > 0 && !slices.ContainsFunc(w.Controllers, func(c timeline.Controller) bool { return c.Provider == o.Provider })
}

func (w *world) describeFinalizer(o *object, finalizer string) diagnosis.Finalizer {
	f := diagnosis.Finalizer{Name: finalizer}
	var names []string
	for _, c := range w.controllersOf(o, finalizer) {
		names, f.Running = append(names, c.Namespace+"/"+c.Name), new(ptr.Deref(f.Running, true) && c.Trouble == "")
	}
	switch f.Controller = strings.Join(names, " or "); {
	case f.Controller != "":
	case collectors(finalizer):
		f.Controller = "the garbage collector"
	case foreign(o, finalizer):
		f.Controller = o.SetBy[finalizer]
	case o.Provider != "":
		if f.Controller = "the controller of " + o.Provider; w.uninstalled(o) {
			f.Running = new(false)
		}
	}
	return f
}
