package survey

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const providerLabel = "cluster.x-k8s.io/provider"

// remote matches the forms of URL and git address that kustomize would fetch.
var remote = regexp.MustCompile(`(?i)://|^git::|^[\w.-]+@|^github\.com[/:]`)

func kustomizationNames() []string {
	return []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}
}

// kustomizationFile holds the fields that name other files, or the provider.
type kustomizationFile struct {
	Resources             []string          `yaml:"resources"`
	Bases                 []string          `yaml:"bases"`
	Components            []string          `yaml:"components"`
	PatchesStrategicMerge []string          `yaml:"patchesStrategicMerge"`
	PatchesJSON6902       []patch           `yaml:"patchesJson6902"`
	Patches               []patch           `yaml:"patches"`
	CommonLabels          map[string]string `yaml:"commonLabels"`
	Labels                []struct {
		Pairs map[string]string `yaml:"pairs"`
	} `yaml:"labels"`
}

type patch struct {
	Path string `yaml:"path"`
}

// kustomization gathers what a kustomization includes. It does not call kustomize, which has no way
// to stay offline, and takes seconds for each overlay of a large provider.
func (r *repository) kustomization(dir string) *source {
	w := &walk{repo: r, source: &source{path: dir, isKustomization: true}, seen: map[string]bool{}}
	w.addFolder(dir)
	return w.source
}

// A walk follows the references of one kustomization.
type walk struct {
	repo *repository
	*source
	seen map[string]bool
}

func (w *walk) addProblem(format string, args ...any) {
	w.problems = append(w.problems, fmt.Sprintf(format, args...))
}

func (w *walk) addFolder(dir string) {
	name := w.repo.kustomizationIn(dir)
	data := w.repo.read(name)
	var k kustomizationFile
	if err := yaml.Unmarshal(data, &k); err != nil {
		// The fields that did decode are still worth following.
		w.addProblem("%s is not in the form that kustomize 5 reads. Try `kustomize edit fix` there.", name)
	}
	w.addText(data)
	// The outermost label wins, and is met first.
	if w.providerLabel == "" {
		w.providerLabel = k.label()
	}
	for _, reference := range slices.Concat(k.Resources, k.Bases, k.Components) {
		target, isNew := w.resolve(name, reference)
		switch {
		case !isNew:
		case w.repo.kustomizationIn(target) != "":
			w.addFolder(target)
		default:
			w.objects = append(w.objects, w.repo.objectsIn(target)...)
			w.files = append(w.files, target)
			w.addFile(dir, target)
		}
	}
	for _, reference := range k.patchFiles() {
		if target, isNew := w.resolve(name, reference); isNew {
			w.addFile(dir, target)
		}
	}
}

// resolve returns the path that a kustomization's file refers to, if it is there and has not been seen.
func (w *walk) resolve(from, reference string) (target string, isNew bool) {
	target = path.Join(path.Dir(from), reference)
	switch {
	case remote.MatchString(reference):
		// The address is not repeated, since it may hold a token.
		w.addProblem("%s has a remote resource, which was not read. Building it needs the network.", from)
	case path.IsAbs(reference), !w.repo.exists(target):
		w.addProblem("%s needs %q, which is not in the repository. It may have to be generated.", from, reference)
	case !w.seen[target]:
		w.seen[target] = true
		return target, true
	}
	return "", false
}

func (w *walk) addFile(dir, name string) {
	if dir != "." && !strings.HasPrefix(name, dir+"/") {
		w.reachesOut = true
	}
	w.addText(w.repo.read(name))
}

// addText keeps a file's text without its comments, since kustomize drops those and their variables.
func (w *walk) addText(data []byte) {
	if !bytes.Contains(data, []byte("${")) {
		return
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document any
		if err := decoder.Decode(&document); err != nil {
			return
		}
		text, _ := yaml.Marshal(document) // What was decoded can be encoded.
		w.texts = append(w.texts, text)
	}
}

// kustomizationIn returns the path of a folder's kustomization file, or "" if it has none.
func (r *repository) kustomizationIn(dir string) string {
	for _, name := range kustomizationNames() {
		if file := path.Join(dir, name); r.exists(file) {
			return file
		}
	}
	return ""
}

func (k kustomizationFile) label() string {
	for _, labels := range k.Labels {
		if value := labels.Pairs[providerLabel]; value != "" {
			return value
		}
	}
	return k.CommonLabels[providerLabel]
}

// patchFiles leaves out the patches that are written in place.
func (k kustomizationFile) patchFiles() []string {
	names := slices.Clone(k.PatchesStrategicMerge)
	for _, p := range slices.Concat(k.Patches, k.PatchesJSON6902) {
		names = append(names, p.Path)
	}
	return only(names, func(name string) bool { return name != "" && !strings.ContainsAny(name, "\n{") })
}
