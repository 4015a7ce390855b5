package survey

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

var (
	// urlVariable matches a Go string that is such a variable's name, or a struct tag that gives one.
	urlVariable = regexp.MustCompile(
		"(?:^[\"`]|env\\w*:\")([A-Z][A-Z0-9_]*_(?:URL|URI|ENDPOINT|API_HOST|API_SERVER))[\"`,]")
	notACloud    = regexp.MustCompile(`PROXY|OTEL|OTLP|METRICS|TRACING|SENTRY|WEBHOOK|IMAGE|KUBERNETES`)
	ignoredBuild = regexp.MustCompile(`(?m)^//go:build (ignore|tools|codegen)\b`)
)

// code holds what the repository's Go files say.
type code struct {
	// structs maps the name of each struct type to the folders that declare it.
	structs map[string][]string
	mains   []*mainPackage
	urls    sets.Set[string]
}

type mainPackage struct {
	dir     string
	imports []string
	// startsManager means that it calls a function which makes a manager, or gives one a controller.
	startsManager bool
}

func newCode() code { return code{structs: map[string][]string{}, urls: sets.New[string]()} }

func isSource(name string) bool {
	isGenerated := strings.HasPrefix(path.Base(name), "zz_")
	return path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") && !isGenerated && isProduct(name)
}

func (c *code) add(name string, data []byte) {
	if len(data) == 0 || ignoredBuild.Match(data[:min(len(data), 2048)]) {
		return
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, data, parser.SkipObjectResolution)
	if err != nil {
		return
	}
	dir := path.Dir(name)
	if file.Name.Name == "main" {
		c.mainIn(dir).add(file)
	}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.TypeSpec:
			if _, isStruct := node.Type.(*ast.StructType); isStruct {
				c.structs[node.Name.Name] = append(c.structs[node.Name.Name], dir)
			}
		case *ast.BasicLit:
			// The name is often a constant, far from the call that reads the variable.
			match := urlVariable.FindStringSubmatch(node.Value)
			if match != nil && !notACloud.MatchString(match[1]) {
				c.urls.Insert(match[1])
			}
		}
	}
}

func (c *code) mainIn(dir string) *mainPackage {
	for _, main := range c.mains {
		if main.dir == dir {
			return main
		}
	}
	main := &mainPackage{dir: dir}
	c.mains = append(c.mains, main)
	return main
}

func (m *mainPackage) add(file *ast.File) {
	for _, spec := range file.Imports {
		m.imports = append(m.imports, strings.Trim(spec.Path.Value, `"`))
	}
	calls := []string{"NewManager", "SetupWithManager", "SetupSignalHandler"}
	for node := range ast.Preorder(file) {
		selector, isSelector := node.(*ast.SelectorExpr)
		if isSelector && slices.Contains(calls, selector.Sel.Name) {
			m.startsManager = true
		}
	}
}

// declaresAny reports whether the code has the Go type of one of some kinds. It asks for the type of
// the list too, since a name such as Cluster or Machine may be that of any struct.
func (c *code) declaresAny(kinds []schema.GroupKind) bool {
	return slices.ContainsFunc(kinds, func(kind schema.GroupKind) bool {
		return len(c.structs[kind.Kind]) > 0 && len(c.structs[kind.Kind+"List"]) > 0
	})
}

// mainPackage returns the folder of the program that some manifests run.
func (c *code) mainPackage(m *manifests) (dir string, found bool) {
	typeWord := strings.ToLower(strings.TrimSuffix(string(m.providerType), "Provider"))
	mains := prefer(c.mains,
		func(main *mainPackage) bool { return main.startsManager },
		func(main *mainPackage) bool { return strings.Contains(strings.ReplaceAll(main.dir, "-", ""), typeWord) },
		func(main *mainPackage) bool { return topFolder(main.dir) == topFolder(m.path) },
		func(main *mainPackage) bool { return path.Base(main.dir) == m.program },
		func(main *mainPackage) bool { return c.importsAny(main, m.kinds) },
		func(main *mainPackage) bool { return hasWords(main.dir, "manager") || hasWords(main.dir, "controller") },
	)
	if len(mains) == 0 {
		return "", false
	}
	return slices.MinFunc(mains, func(a, b *mainPackage) int { return shorterFirst(a.dir, b.dir) }).dir, true
}

func topFolder(name string) string {
	top, _, _ := strings.Cut(name, "/")
	return top
}

// importsAny reports whether a program imports the package of one of some kinds.
func (c *code) importsAny(main *mainPackage, kinds []schema.GroupKind) bool {
	for _, kind := range kinds {
		for _, dir := range c.structs[kind.Kind] {
			if slices.ContainsFunc(main.imports, func(name string) bool { return strings.HasSuffix(name, "/"+dir) }) {
				return true
			}
		}
	}
	return false
}

func (c *code) cloudURLs() []string { return sets.List(c.urls) }
