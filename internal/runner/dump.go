package runner

import (
	"os"
	"path/filepath"
	"regexp"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/sys/redact"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// sensitiveField matches the fields in which Cluster API kinds keep credentials inline:
// a KubeadmConfig's join token, files, commands and users, above all.
var sensitiveField = regexp.MustCompile(`(?i)(token|password|passwd|secret|credentials?|content|` +
	`(certificate|secret|access|private|api)_?key|commands|additionalConfig|userData|last-applied-configuration)$`)

// dump saves the scenario's objects as they are now.
func (r *run) dump() {
	if r.DumpDir == "" {
		return
	}
	for _, o := range r.present() {
		// Artifacts end up in public buckets, so Secrets and ConfigMaps are left out.
		if o.GroupVersionKind().Group == "" {
			continue
		}
		path := filepath.Join(r.DumpDir, r.Namespace, o.GetKind(), o.GetName()+".yaml")
		if err := r.save(path, o); err != nil {
			r.Progress("could not save " + path + ": " + err.Error())
		}
	}
}

func (r *run) save(path string, o *unstructured.Unstructured) error {
	o.SetManagedFields(nil)
	data, err := yaml.Marshal(conceal(o.Object, false, r.redactor))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

// conceal hides known credentials in a JSON value, and every string under a sensitive field.
func conceal(value any, sensitive bool, redactor *redact.Redactor) any {
	switch value := value.(type) {
	case map[string]any:
		// A ClusterClass variable or a flag is a name beside a value.
		name, _ := value["name"].(string)
		for key, field := range value {
			namedValue := key == "value" && sensitiveField.MatchString(name)
			value[key] = conceal(field, sensitive || namedValue || sensitiveField.MatchString(key), redactor)
		}
	case []any:
		for i, item := range value {
			value[i] = conceal(item, sensitive, redactor)
		}
	case string:
		if sensitive {
			return redact.Mark
		}
		return redactor.Text(value)
	}
	return value
}

// present returns copies of the objects that are in the scenario's namespace now.
func (r *run) present() []*unstructured.Unstructured {
	return timeline.Read(r.recorder, func(s *timeline.State) []*unstructured.Unstructured {
		var objects []*unstructured.Unstructured
		for _, o := range timeline.Present(s.Objects) {
			if o.Namespace == r.Namespace {
				objects = append(objects, r.object(o.UID))
			}
		}
		return objects
	})
}

// Concealed implements steps.Runner.
func (r *run) Concealed(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	var copies []*unstructured.Unstructured
	for _, o := range objects {
		copied := o.DeepCopy()
		conceal(copied.Object, false, r.redactor)
		copies = append(copies, copied)
	}
	return copies
}
