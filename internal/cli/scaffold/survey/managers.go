package survey

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterctlv1 "sigs.k8s.io/cluster-api/cmd/clusterctl/api/v1alpha3"
)

// A Manager is one of a provider's programs.
type Manager struct {
	Name              string
	Type              clusterctlv1.ProviderType
	Binary, Manifests string
	// Build is the shell command that makes the binary. It is empty if no main package was found.
	Build string
	// Alternatives are manifests that install the manager with other CRDs.
	Alternatives []string

	manifests *manifests
}

// Component is clusterctl's name for the manager's provider.
func (m Manager) Component() string { return clusterctlv1.ManifestLabel(m.Name, m.Type) }

func (p *Provider) findManagers(r *repository) error {
	all := r.allManifests()
	own := r.ownManifests(all)
	fallbackName := append(r.names(), "provider")[0]
	for _, signs := range providerTypes() {
		candidates := only(own, func(m *manifests) bool {
			// Two managers cannot both install a CRD.
			return m.providerType == signs.providerType && !slices.ContainsFunc(m.kinds, p.serves)
		})
		if len(candidates) > 0 {
			p.addManager(candidates, fallbackName)
		}
	}
	if len(p.Managers) == 0 {
		return noProvider(r.root.Name(), all)
	}
	for i := range p.Managers {
		p.addBuild(r, &p.Managers[i])
	}
	return nil
}

func noProvider(dir string, passedOver []*manifests) error {
	if len(passedOver) > 0 {
		const format = "%s holds no provider of its own: %s installs Cluster API itself, or looks like a copy " +
			"of another provider's manifests"
		return fmt.Errorf(format, dir, passedOver[0].path)
	}
	const format = "%s holds no Cluster API provider: no kustomization or YAML file outside its tests has a " +
		"Deployment with a provider's CRDs or the label %s; if yours are generated, as by Helm, " +
		"render them to a file in that folder first"
	return fmt.Errorf(format, dir, providerLabel)
}

// serves reports whether one of the managers installs the CRD of a kind.
func (p *Provider) serves(kind schema.GroupKind) bool {
	return slices.ContainsFunc(p.Managers, func(m Manager) bool { return slices.Contains(m.manifests.kinds, kind) })
}

func (p *Provider) addManager(candidates []*manifests, fallbackName string) {
	best := bestManifests(candidates)
	m := Manager{Name: best.labelledName, Type: best.providerType, Manifests: best.path, manifests: best}
	if m.Name == "" {
		m.Name = fallbackName
	}
	for _, other := range candidates {
		isNew := func(kind schema.GroupKind) bool { return !slices.Contains(best.kinds, kind) }
		if slices.ContainsFunc(other.kinds, isNew) && !isForDevelopment(other.path) {
			m.Alternatives = append(m.Alternatives, other.path)
		}
	}
	p.Managers = append(p.Managers, m)

	for _, problem := range best.problems {
		p.addProblem("%s", problem)
	}
	if len(best.kinds) == 0 {
		p.addProblem("No CRDs were found in %s. The manifests must include them.", best.path)
	}
	if best.managerContainers != 1 {
		const format = "%s has %d containers named manager. Give manifests with one, which the binary stands in for."
		p.addProblem(format, best.path, best.managerContainers)
	}
	if best.reachesOut {
		const format = "%s names files outside its folder, which Capsize's kustomize refuses. " +
			"Render it to a file, and give that as manifests."
		p.addProblem(format, best.path)
	}
}

func (p *Provider) addBuild(r *repository, m *Manager) {
	m.Binary = "bin/manager"
	if len(p.Managers) > 1 {
		m.Binary = "bin/" + m.Component()
	}
	dir, found := r.code.mainPackage(m.manifests)
	if !found {
		p.addProblem("No Go main package was found for %s. Build its manager as %s.", m.Component(), m.Binary)
		return
	}
	m.Build = r.buildCommand(dir, m.Binary)
}

// buildCommand builds a package from within its module, which need not be at the top of the repository.
func (r *repository) buildCommand(dir, binary string) string {
	module := dir
	for module != "." && !r.exists(path.Join(module, "go.mod")) {
		module = path.Dir(module)
	}
	if module == "." {
		return shellescape.QuoteCommand([]string{"go", "build", "-o", binary, local(dir)})
	}
	up := strings.Repeat("../", strings.Count(module, "/")+1)
	inModule := "." + strings.TrimPrefix(dir, module)
	return shellescape.QuoteCommand([]string{"go", "build", "-C", local(module), "-o", up + binary, inModule})
}

// local writes a path so that no program takes it for a flag, an import path or an address.
func local(name string) string {
	if name == "." {
		return name
	}
	return "./" + name
}
