package yamlfile

import (
	"encoding"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// An unmarshaler decides for itself which nodes fit.
type unmarshaler interface {
	UnmarshalYAML(unmarshal func(any) error) error
}

// checkType finds the first place where a node does not fit a Go type. The decoder's own errors name Go
// types, and give neither a column nor the nearest valid field.
func (d *Document) checkType(node *yaml.Node, t reflect.Type) error {
	node = resolve(node)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if isNull(node) || t == reflect.TypeFor[yaml.Node]() || t.Kind() == reflect.Interface {
		return nil
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[unmarshaler]()) {
		return d.at(node, node.Decode(reflect.New(t).Interface()))
	}
	if t.Kind() == reflect.Slice {
		return d.checkList(node, t.Elem())
	}
	hasEntries := t.Kind() == reflect.Struct || t.Kind() == reflect.Map
	isText := reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
	if hasEntries && !isText {
		return d.checkMapping(node, t)
	}
	return d.checkScalar(node, t)
}

func (d *Document) checkList(node *yaml.Node, itemType reflect.Type) error {
	if node.Kind != yaml.SequenceNode {
		return d.errorf(node, "want a list")
	}
	for _, item := range node.Content {
		if isNull(item) {
			return d.errorf(item, "the list item is empty")
		}
		if err := d.checkType(item, itemType); err != nil {
			return err
		}
	}
	return nil
}

func (d *Document) checkMapping(node *yaml.Node, t reflect.Type) error {
	if node.Kind != yaml.MappingNode {
		return d.errorf(node, "want a mapping")
	}
	for _, e := range entries(node) {
		valueType, err := typeOfValue(t, e.key.Value)
		if err != nil {
			return d.at(e.key, err)
		}
		if err := d.checkType(e.value, valueType); err != nil {
			return err
		}
	}
	return nil
}

func (d *Document) checkScalar(node *yaml.Node, t reflect.Type) error {
	if node.Kind != yaml.ScalarNode {
		return d.errorf(node, "want a single value")
	}
	err := node.Decode(reflect.New(t).Interface())
	_, mistyped := errors.AsType[*yaml.TypeError](err)
	// The decoder would drop the fraction without a word.
	fractional := t.Kind() == reflect.Int && node.Tag == "!!float"
	if !mistyped && !fractional {
		return d.at(node, err)
	}
	quoted := node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
	if quoted {
		return d.errorf(node, "%q is not a valid %s: quotes make it text", node.Value, t.Kind())
	}
	return d.errorf(node, "%q is not a valid %s", node.Value, t.Kind())
}

// typeOfValue returns the type that a map or a struct has under a key.
func typeOfValue(t reflect.Type, key string) (reflect.Type, error) {
	if t.Kind() == reflect.Map {
		return t.Elem(), nil
	}
	fields := fieldsOf(t)
	field, ok := fields[key]
	if !ok {
		return nil, Unknown("field", key, slices.Sorted(maps.Keys(fields)))
	}
	return field, nil
}

// fieldsOf returns the types of a struct's fields, by their names in YAML.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		name, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if option == "inline" {
			maps.Copy(fields, fieldsOf(field.Type))
		} else if name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	return fields
}
