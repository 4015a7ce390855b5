package released_test

import (
	"fmt"
	"go/format"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// writeDeclarations saves the exported part of each package as Go source with no function bodies.
func writeDeclarations(t *testing.T, dir string, paths []string, compiled types.Importer) {
	must(t, os.MkdirAll(dir, 0o755))
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		must(t, err)
		p := printer{pkg: pkg}
		for _, name := range pkg.Scope().Names() {
			object := pkg.Scope().Lookup(name)
			if object.Exported() {
				p.declare(object)
			}
		}
		if p.body.Len() == 0 {
			continue
		}
		text := fmt.Sprintf("package %s\nimport (\n%s)\n%s", pkg.Name(), p.imports.String(), p.body.String())
		source, err := format.Source([]byte(text)) // It also drops repeated imports.
		must(t, err)
		name := strings.ReplaceAll(strings.TrimPrefix(path, module+"/"), "/", ".") + ".txt"
		must(t, os.WriteFile(filepath.Join(dir, name), source, 0o644))
	}
}

type printer struct {
	pkg           *types.Package
	imports, body strings.Builder
}

// qualify imports a package under its last two folders, since names such as framework are not unique.
func (p *printer) qualify(other *types.Package) string {
	if other == p.pkg {
		return ""
	}
	alias := filepath.Base(filepath.Dir(other.Path())) + "_" + other.Name()
	alias = strings.TrimLeft(strings.NewReplacer(".", "", "-", "").Replace(alias), "_")
	fmt.Fprintf(&p.imports, "%s %q\n", alias, other.Path())
	return alias
}

func (p *printer) typeName(t types.Type) string { return types.TypeString(t, p.qualify) }

func (p *printer) declare(object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		typeName := p.typeName(object.Type())
		if strings.HasPrefix(typeName, "untyped ") {
			typeName = ""
		}
		fmt.Fprintf(&p.body, "const %s %s = %s\n", object.Name(), typeName, object.Val().ExactString())
	case *types.TypeName:
		p.declareType(object)
	default:
		fmt.Fprintln(&p.body, types.ObjectString(object, p.qualify))
	}
}

func (p *printer) declareType(object *types.TypeName) {
	fields, isStruct := object.Type().Underlying().(*types.Struct)
	if isStruct && !object.IsAlias() {
		p.declareStruct(object.Name(), fields)
	} else {
		fmt.Fprintln(&p.body, types.ObjectString(object, p.qualify))
	}
	named, isNamed := object.Type().(*types.Named)
	if !isNamed {
		return
	}
	for method := range named.Methods() {
		if method.Exported() {
			receiver := p.typeName(method.Signature().Recv().Type())
			signature := strings.TrimPrefix(p.typeName(method.Signature()), "func")
			fmt.Fprintf(&p.body, "func (%s) %s%s\n", receiver, method.Name(), signature)
		}
	}
}

func (p *printer) declareStruct(name string, fields *types.Struct) {
	fmt.Fprintf(&p.body, "type %s struct {\n", name)
	for field := range fields.Fields() {
		switch {
		case !field.Exported():
		case field.Embedded():
			fmt.Fprintln(&p.body, p.typeName(field.Type()))
		default:
			fmt.Fprintln(&p.body, field.Name(), p.typeName(field.Type()))
		}
	}
	if !types.Comparable(fields) {
		fmt.Fprintln(&p.body, "_ func() // It cannot be compared with ==.")
	}
	fmt.Fprintln(&p.body, "}")
}
