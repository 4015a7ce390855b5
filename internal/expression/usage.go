package expression

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
)

// A usage is what an expression does with its list.
type usage struct {
	readsObjects bool
	// asksForNone means that it has size(objects) == 0, or objects == [].
	asksForNone bool
	// fields holds the paths that it selects, from whatever they start at.
	fields [][]string
}

func usageOf(tree *ast.AST) usage {
	var u usage
	for _, e := range ast.MatchDescendants(ast.NavigateAST(tree), ast.AllMatcher()) {
		switch {
		case isObjects(e):
			u.readsObjects = true
		case isCall(e, operators.Equals):
			a, b := e.AsCall().Args()[0], e.AsCall().Args()[1]
			u.asksForNone = u.asksForNone || meansNone(a, b) || meansNone(b, a)
		}
		if path := pathOf(e); len(path) > 0 && !isSelectedFrom(e) && !u.reads(path...) {
			u.fields = append(u.fields, path)
		}
	}
	return u
}

func (u *usage) reads(path ...string) bool {
	return slices.ContainsFunc(u.fields, func(field []string) bool { return slices.Equal(field, path) })
}

func isObjects(e ast.Expr) bool {
	return e != nil && e.Kind() == ast.IdentKind && e.AsIdent() == variable
}

// meansNone holds for the two sides of an equation that says that there are no objects.
func meansNone(subject, value ast.Expr) bool {
	if isObjects(subject) {
		return value.Kind() == ast.ListKind && value.AsList().Size() == 0
	}
	call := subject.AsCall()
	countsObjects := isObjects(call.Target()) || slices.ContainsFunc(call.Args(), isObjects)
	return isCall(subject, overloads.Size) && countsObjects && value.AsLiteral() == types.IntZero
}

func isCall(e ast.Expr, functions ...string) bool {
	return e.Kind() == ast.CallKind && slices.Contains(functions, e.AsCall().FunctionName())
}

// selection splits a.b, a.?b, a["b"] or a[?"b"] into a and b. The operand is nil for anything else.
func selection(e ast.Expr) (operand ast.Expr, field string) {
	if e.Kind() == ast.SelectKind {
		return e.AsSelect().Operand(), e.AsSelect().FieldName()
	}
	if !isCall(e, operators.OptSelect, operators.Index, operators.OptIndex) {
		return nil, ""
	}
	call := e.AsCall()
	name, isName := call.Args()[1].AsLiteral().(types.String)
	if !isName {
		return nil, ""
	}
	return call.Args()[0], string(name)
}

func pathOf(e ast.Expr) []string {
	operand, field := selection(e)
	if operand == nil {
		return nil
	}
	return append(pathOf(operand), field)
}

func isSelectedFrom(e ast.NavigableExpr) bool {
	parent, hasParent := e.Parent()
	if !hasParent {
		return false
	}
	operand, _ := selection(parent)
	return operand != nil && operand.ID() == e.ID()
}
