package survey

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/capsize-e2e/capsize/internal/cli/validate"
	"github.com/capsize-e2e/capsize/internal/runner"
)

// TopologyFlavor is the flavor of a template that uses a ClusterClass.
const TopologyFlavor = "topology"

// toBeWritten is where a profile looks for a template that the repository lacks.
const toBeWritten = "capsize-template.yaml"

// alwaysInstalled matches the kinds, as KIND.GROUP, of Kubernetes and of the managers that Capsize brings.
var alwaysInstalled = regexp.MustCompile(
	`^\w+(\.\w+|\..*\.k8s\.io|\.cluster\.x-k8s\.io)?$|` +
		`^(Kubeadm|ClusterResourceSet|IPAddress)\w*\..*cluster\.x-k8s\.io$`)

// A Template is one entry under a profile's templates.
type Template struct {
	// Key is a flavor, or names a ClusterClass.
	Key, Path string
	// Build is the shell command that makes the file, if it comes from a kustomization.
	Build string
	// Text shows what its clusters are made of. It is empty if the user has yet to write the file.
	Text []byte

	source *source
}

func (p *Provider) findTemplates(r *repository) {
	var files []*source
	for _, name := range r.clusters {
		files = append(files, r.file(name))
	}
	related := p.relatedTemplates(r, files)
	usable := p.usableTemplates(r, related)
	isPlain := func(t *clusterTemplate) bool { return !t.isTopology() }
	isPublished := func(t *clusterTemplate) bool { return isPlain(t) && !isForTests(t.path) }
	if !slices.ContainsFunc(usable, isPublished) {
		var folders []*source
		for _, dir := range r.kustomizations {
			folders = append(folders, r.kustomization(dir))
		}
		usable = append(usable, p.usableTemplates(r, p.relatedTemplates(r, folders))...)
	}
	if len(usable) == 0 {
		p.askForTemplate(related)
		return
	}

	p.addTemplate(runner.DefaultFlavor, p.bestTemplate(prefer(usable, isPlain)))
	if topologies := only(usable, (*clusterTemplate).isTopology); len(topologies) > 0 {
		topology := p.bestTemplate(topologies)
		p.addTemplate(TopologyFlavor, topology)
		p.addClass(topology)
	}
}

// relatedTemplates returns the templates among some sources whose clusters give the provider work to do.
func (p *Provider) relatedTemplates(r *repository, sources []*source) []*clusterTemplate {
	kindsAreKnown := len(p.Managers[0].manifests.kinds) > 0
	var templates []*clusterTemplate
	for _, s := range sources {
		t := r.asTemplate(s)
		if t != nil && (!kindsAreKnown || slices.ContainsFunc(t.kinds(), p.serves)) {
			templates = append(templates, t)
		}
	}
	return templates
}

// usableTemplates leaves out those that the local backend cannot run, or that would make the profile invalid.
func (p *Provider) usableTemplates(r *repository, templates []*clusterTemplate) []*clusterTemplate {
	return only(templates, func(t *clusterTemplate) bool {
		if p.Base != "" && !t.runsInMemory() {
			return false
		}
		return r.isValid(t.source) && (t.class == nil || r.isValid(t.class))
	})
}

func (r *repository) isValid(s *source) bool {
	if s.isKustomization {
		return true // The profile names a file that has yet to be built.
	}
	_, err := validate.Files{}.Check(filepath.Join(r.root.Name(), s.path))
	return err == nil
}

func (p *Provider) bestTemplate(templates []*clusterTemplate) *clusterTemplate {
	usualNames := []string{"cluster-template.yaml", "cluster-template-topology.yaml", "cluster-template", "default"}
	return prefer(templates,
		func(t *clusterTemplate) bool { return !isForTests(t.path) },
		func(t *clusterTemplate) bool { return len(t.problems) == 0 },
		func(t *clusterTemplate) bool { return slices.Contains(usualNames, path.Base(t.path)) },
		func(t *clusterTemplate) bool { return len(p.foreignKinds(t)) == 0 },
		// No other provider's control plane is installed.
		func(t *clusterTemplate) bool { return !slices.ContainsFunc(p.foreignKinds(t), isControlPlane) },
		// Many scenarios act on a worker.
		(*clusterTemplate).hasWorkers,
		func(t *clusterTemplate) bool { return isProduct(t.path) },
	)[0]
}

func isControlPlane(kind string) bool { return strings.Contains(kind, "ControlPlane") }

// foreignKinds names those of a template whose CRDs nothing in the profile installs.
func (p *Provider) foreignKinds(t *clusterTemplate) []string {
	var names []string
	for _, kind := range t.kinds() {
		if !p.serves(kind) && !p.baseServes(kind) && !alwaysInstalled.MatchString(kind.String()) {
			names = append(names, kind.String())
		}
	}
	return names
}

func (p *Provider) baseServes(kind schema.GroupKind) bool {
	return p.Base != "" && strings.HasPrefix(kind.Kind, "Dev")
}

func (p *Provider) addTemplate(flavor string, t *clusterTemplate) {
	entry := Template{Key: flavor, Path: t.path, source: t.source}
	if t.isKustomization {
		entry.Path = "capsize-template-" + flavor + ".yaml"
		entry.Build = kustomizeCommand(t.source, entry.Path)
		entry.Text = unpatchedText(t.source)
	} else {
		entry.Text = t.texts[0]
	}
	p.Templates = append(p.Templates, entry)

	for _, problem := range t.problems {
		p.addProblem("%s", problem)
	}
	if foreign := p.foreignKinds(t); len(foreign) > 0 {
		const format = "No manager installs %s, which %s uses. Add one, or use a template without."
		p.addProblem(format, strings.Join(foreign, ", "), t.path)
	}
}

// addClass adds the file of a template's ClusterClass, under a key that must have the class's name in it.
func (p *Provider) addClass(t *clusterTemplate) {
	if t.class == nil {
		return
	}
	name := t.class.ofKind("ClusterClass")[0].GetName()
	if match := marked.FindStringSubmatch(name); match != nil {
		name = p.Name // The class takes its name from a variable, so any name will do.
		p.Variables.Values[match[1]] = name
	}
	if match := marked.FindStringSubmatch(t.className()); match != nil {
		p.Variables.Values[match[1]] = name
	}
	class := Template{Key: runner.ClassPrefix + name, Path: t.class.path, Text: t.class.texts[0], source: t.class}
	p.Templates = append(p.Templates, class)
}

func kustomizeCommand(s *source, output string) string {
	words := []string{"kustomize", "build", local(s.path)}
	if s.reachesOut {
		words = append(words, "--load-restrictor", "LoadRestrictionsNone")
	}
	return shellescape.QuoteCommand(append(words, "-o", output))
}

func unpatchedText(s *source) []byte {
	var documents []string
	for _, o := range s.objects {
		document, _ := yaml.Marshal(o.Object) // It was parsed from YAML.
		documents = append(documents, string(document))
	}
	text := strings.Join(documents, "---\n")
	return []byte(strings.ReplaceAll(text, marker("CLUSTER_NAME"), "${CLUSTER_NAME}"))
}

// askForTemplate names a file that is not there, so that a run stops and asks for it. The base's own
// template would let a control plane or bootstrap provider pass without doing anything.
func (p *Provider) askForTemplate(related []*clusterTemplate) {
	if !p.IsEssential() {
		const format = "The templates of %s make none of this provider's objects, so a pass shows only that it " +
			"does no harm. To test it, give a template that has them as templates.default."
		p.addProblem(format, p.Base)
		return
	}
	p.Templates = []Template{{Key: runner.DefaultFlavor, Path: toBeWritten, source: &source{}}}
	advice := "Write " + toBeWritten + ": a template with a Cluster named ${CLUSTER_NAME} and this provider's kinds"
	if p.Base != "" {
		advice += ", on a DevCluster and DevMachineTemplates with the backend inMemory"
	}
	nearest := prefer(related,
		func(t *clusterTemplate) bool { return !t.isTopology() },
		func(t *clusterTemplate) bool { return t.hasKind("DevCluster") || t.hasKind("DockerCluster") },
		func(t *clusterTemplate) bool { return strings.HasPrefix(path.Base(t.path), "cluster-template") },
	)
	if len(nearest) > 0 {
		advice += ". Start from " + nearest[0].path
	}
	p.addProblem("%s.", advice)
}
