package survey

import (
	"bytes"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/template"
)

// marked matches what marker returns.
var marked = regexp.MustCompile(`^capsize-variable-(\w+)$`)

// marker stands for a variable in a sketch. Unlike ${NAME}, it is valid wherever YAML takes a word.
func marker(variable string) string { return "capsize-variable-" + variable }

// A source is a file of objects, or the folder of a kustomization.
type source struct {
	path            string
	isKustomization bool
	// objects are sketches. Those of a kustomization are not patched.
	objects []*unstructured.Unstructured
	// files hold the objects.
	files []string
	// texts are all that may have variables in it.
	texts [][]byte
	// providerLabel is the one that a kustomization puts on its objects.
	providerLabel string
	// reachesOut means that kustomize builds it only with no load restrictions.
	reachesOut bool
	problems   []string
}

func (r *repository) file(name string) *source {
	return &source{path: name, objects: r.objectsIn(name), files: []string{name}, texts: [][]byte{r.read(name)}}
}

// ofKind returns the objects of one kind.
func (s *source) ofKind(kind string) []*unstructured.Unstructured {
	return only(s.objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == kind })
}

func (s *source) hasKind(kind string) bool { return len(s.ofKind(kind)) > 0 }

func noValues(string) (string, bool) { return "", false }

// sketch parses a manifest, with a marker for each variable that has no default. It returns nil if it cannot.
func sketch(data []byte) []*unstructured.Unstructured {
	if !bytes.Contains(data, []byte("${")) {
		objects, _ := kube.Parse(data)
		return objects
	}
	required, _ := template.Unset(data, noValues) // Render meets the same error.
	lookup := func(name string) (string, bool) {
		return marker(name), name == "CLUSTER_NAME" || slices.Contains(required, name)
	}
	objects, err := template.Render(data, lookup)
	if err != nil {
		// A variable may stand for whole lines, where no marker fits.
		withoutBlocks, _ := template.FillBlocks(data, noValues)
		objects, _ = template.Render(withoutBlocks, lookup)
	}
	return objects
}
