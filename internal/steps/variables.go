package steps

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// A substitute fills in the variables of one text.
type substitute func(text string) (string, error)

// Fill returns a scenario with the values of its variables. Those that have none are a *yamlfile.Missing.
func Fill(s chaos.Scenario, lookup func(string) (string, bool)) (chaos.Scenario, error) {
	var missing yamlfile.Missing
	withValues := func(text string) (string, error) {
		unset, err := template.Unset([]byte(text), lookup)
		if err != nil || len(unset) > 0 {
			missing.Variables = append(missing.Variables, unset...)
			return text, err
		}
		filled, err := template.Substitute([]byte(text), lookup)
		return string(filled), err
	}
	s.Steps = slices.Clone(s.Steps)
	for i, step := range s.Steps {
		filled, err := fill(step, withValues)
		if err != nil {
			return s, err
		}
		if step.Selector != "" && strings.TrimSpace(string(filled.Selector)) == "" {
			return s, fmt.Errorf("step %d: the selector %s is empty, and would match everything", i+1, step.Selector)
		}
		s.Steps[i] = filled
	}
	return s, missing.Err()
}

// sketch gives every variable a value that will do as a name, a number and a part of an expression.
func sketch(text string) (string, error) {
	filled, err := template.Substitute([]byte(text), func(string) (string, bool) { return "1", true })
	return string(filled), err
}

func hasVariable(text string) bool { return strings.Contains(text, "${") }

// A filler keeps the first error, so that a step's fields can be listed plainly.
type filler struct {
	substitute substitute
	err        error
}

func fill(step chaos.Step, with substitute) (chaos.Step, error) {
	f := &filler{substitute: with}
	fillText(f, "when", &step.When.Role)
	fillText(f, "before", &step.Before.Role)
	fillText(f, "until", &step.Until.Role)
	fillText(f, "delete", &step.Delete)
	fillText(f, "patch", &step.Patch)
	fillText(f, "apply", &step.Apply)
	fillText(f, "scale", &step.Scale)
	fillText(f, "to", &step.To)
	fillText(f, "await", &step.Await)
	fillText(f, "of", &step.Of)
	fillText(f, "that", &step.That)
	fillText(f, "selector", &step.Selector)
	if step.Namespace == "${NAMESPACE}" && step.In != chaos.Workload {
		step.Namespace = "" // It is the default.
	}
	fillText(f, "namespace", &step.Namespace)
	step.Run = slices.Clone(step.Run)
	for i := range step.Run {
		fillText(f, "run", &step.Run[i])
	}
	step.JSON = slices.Clone(step.JSON)
	for i := range step.JSON {
		operation := &step.JSON[i]
		fillText(f, "json", &operation.Path)
		fillText(f, "json", &operation.From)
		operation.Value = f.fillValue("json", operation.Value)
	}
	if step.Merge != nil {
		step.Merge = f.fillMap("merge", step.Merge)
	}
	if target, given := step.With[faults.TargetParam]; given {
		fillText(f, "with", &target)
		step.With = maps.Clone(step.With)
		step.With[faults.TargetParam] = target
	}
	return step, f.err
}

func fillText[S ~string](f *filler, key string, text *S) {
	if f.err != nil || !hasVariable(string(*text)) {
		return
	}
	filled, err := f.substitute(string(*text))
	f.err = yamlfile.At(err, key)
	*text = S(filled)
}

// fillValue returns a copy of a JSON value.
func (f *filler) fillValue(key string, value any) any {
	switch value := value.(type) {
	case string:
		fillText(f, key, &value)
		return value
	case map[string]any:
		return f.fillMap(key, value)
	case []any:
		items := []any{}
		for _, item := range value {
			items = append(items, f.fillValue(key, item))
		}
		return items
	}
	return value
}

func (f *filler) fillMap(key string, fields map[string]any) map[string]any {
	filled := map[string]any{}
	for name, value := range fields {
		fillText(f, key, &name)
		filled[name] = f.fillValue(key, value)
	}
	return filled
}
