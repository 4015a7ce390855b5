package survey

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/capsize-e2e/capsize/internal/cli/validate"
	"github.com/capsize-e2e/capsize/internal/kube/template"
)

const kubernetesVersion = "KUBERNETES_VERSION"

var (
	documentSeparator = regexp.MustCompile(`(?m)^---`)
	secretKind        = regexp.MustCompile(`(?m)^kind: *["']?Secret\b`)
	// withDefault matches a value that is all one variable, such as ${REGION:-north}.
	withDefault = regexp.MustCompile(`^\$\{\w+:?[-=]([^${}]*)\}$`)
)

// Variables are those that the templates and manifests need, and have no default for.
type Variables struct {
	Values map[string]string
	// Config is the e2e config that gave values, if one did.
	Config string
	// Missing and Credentials name those without a value. Credentials do not belong in a file.
	Missing, Credentials []string
}

func (p *Provider) findVariables(r *repository) {
	needed, onlyInSecrets := p.neededVariables()
	v := &p.Variables
	needed.Delete(sets.List(sets.KeySet(v.Values))...)
	isCredential := func(name string) bool {
		return namesCredential(name) || onlyInSecrets.Has(name) && !namesLocator(name)
	}

	var best map[string]string
	isReal := func(config string) bool { return !hasWords(path.Base(config), "example") }
	for _, config := range prefer(r.e2eConfigs, isReal) {
		values := map[string]string{}
		for name, value := range variablesIn(r.read(config)) {
			if needed.Has(name) && !isCredential(name) && isWorthCopying(name, value) {
				values[name] = value
			}
		}
		// Values from two configs may not fit together.
		if len(values) > len(best) {
			best, v.Config = values, config
		}
	}

	for _, name := range sets.List(needed) {
		value, found := best[name]
		switch {
		case found:
			v.Values[name] = value
		case validate.IsSetByCapsize(name):
		case isCredential(name):
			v.Credentials = append(v.Credentials, name)
		default:
			v.Missing = append(v.Missing, name)
		}
	}
}

// neededVariables ignores the environment, since the profile is for other shells too.
func (p *Provider) neededVariables() (needed, onlyInSecrets sets.Set[string]) {
	var sources []*source
	for _, m := range p.Managers {
		sources = append(sources, m.manifests.source)
	}
	for _, t := range p.Templates {
		sources = append(sources, t.source)
	}
	needed = sets.New[string]()
	inTheOpen := sets.New[string]()
	for _, s := range sources {
		var whole strings.Builder
		for _, text := range s.texts {
			whole.WriteString(string(text) + "\n---\n")
		}
		names, err := template.Unset([]byte(whole.String()), noValues)
		if err != nil {
			p.addProblem("%s has a malformed variable, so its variables are not listed.", s.path)
		}
		needed.Insert(names...)
		for _, document := range documentSeparator.Split(whole.String(), -1) {
			if !secretKind.MatchString(document) {
				names, _ = template.Unset([]byte(document), noValues) // The error has been noted.
				inTheOpen.Insert(names...)
			}
		}
	}
	return needed, needed.Difference(inTheOpen)
}

// variablesIn reads an e2e config loosely, since providers add fields of their own to the format.
func variablesIn(data []byte) map[string]string {
	var config struct {
		Variables map[string]string `yaml:"variables"`
	}
	_ = yaml.Unmarshal(data, &config) // The values that did decode are still good.
	for name, value := range config.Variables {
		config.Variables[name] = withDefault.ReplaceAllString(value, "$1")
	}
	return config.Variables
}

func isWorthCopying(name, value string) bool {
	if name == kubernetesVersion && !strings.Contains(value, "+") {
		return false // Capsize's own version will do, unless it must be a distribution's, such as v1.31.8+k3s1.
	}
	if name != kubernetesVersion && validate.IsSetByCapsize(name) {
		return false
	}
	// A relative path would lead somewhere else from the profile.
	isRelative := slices.Contains([]string{".", ".."}, topFolder(value))
	isPlain := value != "" && isPrintable(value) && !strings.Contains(value, "$")
	return isPlain && !isRelative && !looksLikeCredential(value)
}
