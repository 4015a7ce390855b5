package diagnose

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/timeline"
)

// kubectl builds commands. It holds the words that start each, or none for plain kubectl.
type kubectl []string

func (k kubectl) command(args ...string) []string {
	if len(k) == 0 {
		return append([]string{"kubectl"}, args...)
	}
	return slices.Concat([]string(k), args)
}

// onResource joins a name to its resource, so that no name can be read as a flag.
func (k kubectl) onResource(namespace, resource, name, verb string, args ...string) []string {
	var words []string
	if namespace != "" {
		words = append(words, "-n", namespace)
	}
	words = append(words, verb, resource+"/"+name)
	return k.command(append(words, args...)...)
}

func (k kubectl) on(o *object, verb string, args ...string) []string {
	return k.onResource(o.Namespace, o.Resource, o.Name, verb, args...)
}

func (k kubectl) onDeployment(controller timeline.Controller, verb string, args ...string) []string {
	return k.onResource(controller.Namespace, "deployment", controller.Name, verb, args...)
}

func (k kubectl) mergePatch(o *object, patch string) []string {
	return k.on(o, "patch", "--type=merge", "-p", patch)
}

func (k kubectl) jsonPatch(o *object, operations ...string) []string {
	return k.on(o, "patch", "--type=json", "-p", jsonList(operations...))
}

// testOperation makes a JSON patch fail unless a value is still the one that was seen.
func testOperation(path, value string) string {
	quoted, _ := json.Marshal(value) // A string can always be encoded.
	return fmt.Sprintf(`{"op":"test","path":%q,"value":%s}`, path, quoted)
}

func removeOperation(path string) string { return fmt.Sprintf(`{"op":"remove","path":%q}`, path) }

func jsonList(items ...string) string { return "[" + strings.Join(items, ",") + "]" }
