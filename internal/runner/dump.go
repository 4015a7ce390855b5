package runner

import (
	"os"
	"path/filepath"
	"regexp"

	"sigs.k8s.io/yaml"

	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

// sensitiveField matches the fields in which Cluster API kinds keep credentials inline:
// a KubeadmConfig's join token, files, commands and users, above all.
var sensitiveField = regexp.MustCompile(`(?i)(token|password|passwd|secret|credentials?|content|(certificate|secret|access|private|api)_?key|commands|additionalConfig|userData|last-applied-configuration)$`)

// dump saves the scenario's objects as they are now. Artifacts end up in public
// buckets, so Secrets and ConfigMaps are left out.
func (r *run) dump() {
	for _, o := range r.present() {
		if o.GroupVersionKind().Group == "" || r.DumpDir == "" {
			continue
		}
		o.SetManagedFields(nil)
		path := filepath.Join(r.DumpDir, r.Namespace, o.GetKind(), o.GetName()+".yaml")
		data, err := yaml.Marshal(conceal(o.Object, false, r.redactor))
		if err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o755)
		}
		if err == nil {
			err = os.WriteFile(path, data, 0o644)
		}
		if err != nil {
			r.Progress("could not save " + path + ": " + err.Error())
		}
	}
}

func conceal(value any, sensitive bool, redactor *redact.Redactor) any {
	switch value := value.(type) {
	case map[string]any:
		// A ClusterClass variable or a flag is a name beside a value.
		name, _ := value["name"].(string)
		for key, field := range value {
			value[key] = conceal(field, sensitive || sensitiveField.MatchString(key) || key == "value" && sensitiveField.MatchString(name), redactor)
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
