package survey

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// maxFileSize is that of the largest file which a profile may name.
const maxFileSize = 16 << 20

var (
	// foreignFolder matches the name of a folder that holds nothing of the provider's own.
	foreignFolder = regexp.MustCompile(`^(\..+|vendor|node_modules|third[-_]?party|test[-_]?data|tilt_modules)$`)
	testFolder    = regexp.MustCompile(`(^|/)(tests?|e2e|fixtures)(/|$)`)
	sideFolder    = regexp.MustCompile(`(^|/)(hack|tools|scripts|docs?|examples?|samples?)(/|$)`)
)

func isForTests(name string) bool { return testFolder.MatchString(name) }

// isProduct holds for a path outside the tests, tools, docs and examples.
func isProduct(name string) bool { return !isForTests(name) && !sideFolder.MatchString(name) }

// A repository is an index of a folder. Each list has its shortest path first, which settles any tie.
type repository struct {
	// root refuses a path or a link that leads out of the folder.
	root *os.Root
	// kustomizations are folders. The other lists hold files that may be what the list is named for.
	kustomizations                             []string
	deployments, clusters, classes, e2eConfigs []string
	code                                       code
	// parsed saves parsing the CRDs again for each overlay that includes them.
	parsed map[string][]*unstructured.Unstructured
}

// scan reads each file once, and parses no YAML.
func scan(ctx context.Context, root *os.Root) (*repository, error) {
	names, err := listFiles(ctx, root)
	if err != nil {
		return nil, err
	}
	r := &repository{root: root, code: newCode(), parsed: map[string][]*unstructured.Unstructured{}}
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		switch extension := path.Ext(name); {
		case slices.Contains(kustomizationNames(), path.Base(name)):
			r.kustomizations = append(r.kustomizations, path.Dir(name))
		case extension == ".yaml", extension == ".yml":
			r.addYAML(name)
		case isSource(name):
			r.code.add(name, r.read(name))
		}
	}
	return r, nil
}

func listFiles(ctx context.Context, root *os.Root) ([]string, error) {
	var names []string
	err := fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case entry.IsDir() && (err != nil || foreignFolder.MatchString(entry.Name())):
			return fs.SkipDir
		case !entry.IsDir() && isPrintable(name):
			names = append(names, name)
		}
		return ctx.Err()
	})
	slices.SortStableFunc(names, shorterFirst)
	return names, err
}

func shorterFirst(a, b string) int { return cmp.Compare(len(a), len(b)) }

// isPrintable holds for text that can stand in a comment, or in a command that the user will copy.
func isPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

func (r *repository) addYAML(name string) {
	data := r.read(name)
	has := func(word string) bool { return bytes.Contains(data, []byte(word)) }
	if has("Deployment") && has("containers") {
		r.deployments = append(r.deployments, name)
	}
	if has("cluster.x-k8s.io/") && has("CLUSTER_NAME") {
		r.clusters = append(r.clusters, name)
	}
	if has("ClusterClass") && !has("kind: CustomResourceDefinition") {
		r.classes = append(r.classes, name)
	}
	if has("variables:") && (has("providers:") || has("intervals:")) {
		r.e2eConfigs = append(r.e2eConfigs, name)
	}
}

// read returns nil for anything but a readable file of a sane size. One odd file must not end the survey.
func (r *repository) read(name string) []byte {
	info, err := r.root.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil
	}
	data, err := r.root.ReadFile(name)
	if err != nil {
		return nil
	}
	data, _ = yamlfile.ToUTF8(data)
	return data
}

func (r *repository) exists(name string) bool {
	_, err := r.root.Stat(name)
	return err == nil
}

// objectsIn returns the objects of a file, or none if it is no manifest.
func (r *repository) objectsIn(name string) []*unstructured.Unstructured {
	objects, isParsed := r.parsed[name]
	if !isParsed {
		objects = sketch(r.read(name))
		r.parsed[name] = objects
	}
	return objects
}
