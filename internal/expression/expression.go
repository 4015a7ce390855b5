// Package expression evaluates a step's CEL over Kubernetes objects.
package expression

import (
	"errors"
	"fmt"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/cel/environment"
)

// variable is the name of the list that an expression is about.
const variable = "objects"

const (
	// maxLength is in bytes.
	maxLength = 10_000
	// costLimit is what Kubernetes allows one validation rule.
	costLimit = 1_000_000
)

// An Expression is true or false of a list of objects.
type Expression struct {
	program cel.Program
	usage   usage
}

// Compile returns the first mistake in an expression, as one line.
func Compile(text string) (*Expression, error) {
	if len(text) > maxLength {
		return nil, fmt.Errorf("the expression is over the limit of %d bytes", maxLength)
	}
	env, err := newEnvironment()
	if err != nil {
		return nil, fmt.Errorf("setting up CEL: %w", err)
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("bad expression, at its line %d and column %d: %s",
			first.Location.Line(), first.Location.Column()+1, first.Message)
	}
	if output := checked.OutputType(); output != cel.BoolType && output != cel.DynType {
		return nil, fmt.Errorf("the expression must be true or false, and is of the type %s", output)
	}
	used := usageOf(checked.NativeRep())
	if !used.readsObjects {
		return nil, errors.New("the expression never reads `objects`, so nothing in the cluster could change it")
	}
	program, err := env.Program(checked, cel.CostLimit(costLimit))
	if err != nil {
		return nil, fmt.Errorf("bad expression: %w", err)
	}
	return &Expression{program: program, usage: used}, nil
}

// newEnvironment has the libraries of Kubernetes' own validation rules.
func newEnvironment() (*cel.Env, error) {
	base := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())
	extended, err := base.Extend(environment.VersionedOptions{
		IntroducedVersion: version.MajorMinor(1, 0),
		EnvOptions: []cel.EnvOption{
			cel.Variable(variable, cel.ListType(cel.DynType)),
			cel.Macros(cel.GlobalMacro(operators.Has, 1, expandHas)),
		},
	})
	if err != nil {
		return nil, err
	}
	return extended.Env(environment.NewExpressions)
}

// Eval returns false with any error.
func (e *Expression) Eval(objects []*unstructured.Unstructured) (bool, error) {
	var guard secretGuard
	list := make([]any, 0, len(objects))
	for _, o := range objects {
		list = append(list, guard.hide(o))
	}
	value, _, err := e.program.Eval(map[string]any{variable: list})
	if guard.err != nil {
		return false, guard.err
	}
	if err != nil {
		return false, err
	}
	result, isBool := value.(types.Bool)
	if !isBool {
		return false, fmt.Errorf("it gave a %s, and not true or false", value.Type().TypeName())
	}
	return bool(result), nil
}

// NeedsObjects holds for an expression that does not say that there may be none. If it is true of an empty list,
// that shows nothing, since a mistyped target gives one too.
func (e *Expression) NeedsObjects() bool { return !e.usage.asksForNone }
