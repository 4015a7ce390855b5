package survey

import (
	"bytes"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
)

var (
	moduleLine   = regexp.MustCompile(`(?m)^module\s+"?([^\s"]+)`)
	majorVersion = regexp.MustCompile(`/v\d+$`)
	notInAName   = regexp.MustCompile(`[^a-z0-9]+`)
	// usualWords say that a name is a provider's, or of which type, and not whose it is.
	usualWords = regexp.MustCompile(
		`(^|-)(cluster-api|provider|infrastructure|bootstrap|control-?plane|ipam|addon)\b`)
)

// A typeSigns lists what gives away one type of provider.
type typeSigns struct {
	providerType clusterctlv1.ProviderType
	// word starts the provider's label, and group is a part of its API group.
	word, group string
	// kindSuffix ends the name of a kind that the contract asks for.
	kindSuffix string
}

// providerTypes is in order of precedence, since an infrastructure provider may have a control plane too.
func providerTypes() []typeSigns {
	return []typeSigns{
		{clusterctlv1.InfrastructureProviderType, "infrastructure", "infrastructure", "MachineTemplate"},
		{clusterctlv1.ControlPlaneProviderType, "control-plane", "controlplane", "ControlPlane"},
		{clusterctlv1.BootstrapProviderType, "bootstrap", "bootstrap", "ConfigTemplate"},
		{clusterctlv1.IPAMProviderType, "ipam", "ipam", "IPPool"},
		{clusterctlv1.AddonProviderType, "addon", "addons", ""},
	}
}

// splitLabel reads a label such as infrastructure-docker. The type is empty if the label has only a name.
func splitLabel(label string) (clusterctlv1.ProviderType, string) {
	if label == "cluster-api" {
		return clusterctlv1.CoreProviderType, label
	}
	for _, signs := range providerTypes() {
		for _, prefix := range []string{signs.word, signs.group} {
			if name, found := strings.CutPrefix(label, prefix+"-"); found {
				return signs.providerType, cleanName(name)
			}
		}
	}
	return "", cleanName(label)
}

// typeOfKinds returns "" for the CRDs of an operator that is no provider.
func typeOfKinds(kinds []schema.GroupKind, isLabelled bool) clusterctlv1.ProviderType {
	for _, signs := range providerTypes() {
		for _, kind := range kinds {
			inGroup := slices.Contains(strings.Split(kind.Group, "."), signs.group)
			isContractKind := signs.kindSuffix != "" && strings.HasSuffix(kind.Kind, signs.kindSuffix)
			isClusterAPI := isLabelled || strings.HasSuffix(kind.Group, ".cluster.x-k8s.io")
			if inGroup && (isClusterAPI || isContractKind) {
				return signs.providerType
			}
			if isLabelled && isContractKind {
				return signs.providerType
			}
		}
	}
	return ""
}

// names returns what the repository calls itself, the most telling first.
func (r *repository) names() []string {
	var names []string
	for _, file := range []string{"clusterctl-settings.json", "tilt-provider.json", "tilt-provider.yaml"} {
		names = append(names, namesIn(r.read(file))...)
	}
	if match := moduleLine.FindSubmatch(r.read("go.mod")); match != nil {
		module := majorVersion.ReplaceAllString(string(match[1]), "")
		names = append(names, path.Base(module))
	}
	folder, _ := filepath.Abs(r.root.Name()) // If this fails, the folder lends no name.
	names = append(names, filepath.Base(folder))
	for i, name := range names {
		names[i] = cleanName(usualWords.ReplaceAllString(cleanName(name), ""))
	}
	return only(names, func(name string) bool { return name != "" })
}

// namesIn reads the settings of Tilt or clusterctl, which describe one provider or a list of them.
func namesIn(data []byte) []string {
	type settings struct {
		Name string `yaml:"name"`
	}
	data = bytes.ReplaceAll(data, []byte("\t"), []byte(" ")) // JSON may be indented with tabs, and YAML may not.
	var one settings
	if yaml.Unmarshal(data, &one) == nil {
		return []string{one.Name}
	}
	var list []settings
	_ = yaml.Unmarshal(data, &list) // Malformed settings lend no name.
	var names []string
	for _, item := range list {
		names = append(names, item.Name)
	}
	return names
}

// cleanName turns any text into lower-case words joined by -, which is all that a profile takes as a name.
func cleanName(text string) string {
	return strings.Trim(notInAName.ReplaceAllString(strings.ToLower(text), "-"), "-")
}

// hasWords reports whether some whole words are in a name.
func hasWords(name, words string) bool {
	return words != "" && strings.Contains("-"+cleanName(name)+"-", "-"+words+"-")
}
