package released_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"testing"
)

func TestEnvironmentVariablesAreStillRead(t *testing.T) {
	t.Parallel()
	constants := map[string]string{}
	arguments := map[string][]string{}
	for _, path := range goFiles(t) {
		syntax, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		must(t, err)
		reader := "the product"
		if strings.HasSuffix(path, "_test.go") {
			reader = "the test suites"
		}
		for node := range ast.Preorder(syntax) {
			switch node := node.(type) {
			case *ast.ValueSpec:
				for i, value := range node.Values {
					constants[node.Names[i].Name] = lastWord(value)
				}
			case *ast.CallExpr:
				function := lastWord(node.Fun)
				if (function == "Getenv" || function == "LookupEnv") && len(node.Args) == 1 {
					arguments[reader] = append(arguments[reader], lastWord(node.Args[0]))
				}
			}
		}
	}
	var today []string
	for reader, words := range arguments {
		for _, word := range words {
			for _, name := range []string{word, constants[word]} {
				if strings.HasPrefix(name, "CAPSIZE_") {
					today = append(today, name+" is read by "+reader)
				}
			}
		}
	}
	compareWithEachRelease(t, "environment.txt", today)
}

// lastWord returns the text of a string, or a name without its package.
func lastWord(expression ast.Expr) string {
	switch expression := expression.(type) {
	case *ast.BasicLit:
		return strings.Trim(expression.Value, "\"`")
	case *ast.Ident:
		return expression.Name
	case *ast.SelectorExpr:
		return expression.Sel.Name
	}
	return ""
}
