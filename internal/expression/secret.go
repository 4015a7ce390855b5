package expression

import (
	"errors"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/parser"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/internal/kube"
)

const hiddenValue = "the values in a Secret are not visible to an expression"

// A secretGuard leaves Secrets their keys, and notes an attempt to read a value. That spoils the whole evaluation:
// any stand-in would make some comparison true, and CEL's != turns even an error inside a map into true.
type secretGuard struct{ err error }

func (g *secretGuard) hide(o *unstructured.Unstructured) map[string]any {
	if !kube.IsSecret(o) {
		return o.Object
	}
	secret := o.DeepCopy()
	unstructured.RemoveNestedField(secret.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	delete(secret.Object, "stringData") // Only a simulated API server keeps it.
	data, hasData := secret.Object["data"].(map[string]any)
	if !hasData {
		return secret.Object
	}
	for key := range data {
		data[key] = ""
	}
	secret.Object["data"] = secretData{types.NewStringInterfaceMap(types.DefaultTypeAdapter, data), g}
	return secret.Object
}

func (g *secretGuard) refuse() ref.Val {
	g.err = errors.New(hiddenValue)
	return types.WrapErr(g.err)
}

// secretData answers `in`, size() and a loop over its keys.
type secretData struct {
	traits.Mapper
	guard *secretGuard
}

func (d secretData) Equal(ref.Val) ref.Val { return d.guard.refuse() }

func (d secretData) Get(ref.Val) ref.Val { return d.guard.refuse() }

func (d secretData) Find(key ref.Val) (ref.Val, bool) {
	if _, found := d.Mapper.Find(key); !found {
		return nil, false
	}
	return d.guard.refuse(), true
}

// expandHas writes has(x.data.key) as 'key' in x.data, since CEL's own has() fetches the value.
func expandHas(factory cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
	field := args[0].AsSelect()
	if args[0].Kind() != ast.SelectKind || field.Operand().AsSelect().FieldName() != "data" {
		return parser.MakeHas(factory, target, args)
	}
	key := factory.NewLiteral(types.String(field.FieldName()))
	return factory.NewCall(operators.In, key, field.Operand()), nil
}
