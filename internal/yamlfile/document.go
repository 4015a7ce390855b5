// Package yamlfile reads the YAML files that users write. Its errors name the file,
// the line and the nearest valid name.
package yamlfile

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 16 << 20

// A Document is one parsed file.
type Document struct {
	name string
	root *yaml.Node
}

// ReadFile reads a text file of limited size as UTF-8, with no byte order mark.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: the file is over the limit of 16 MiB", path)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// Beside resolves a path that a file gives.
func Beside(file, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}

// Parse reads a file that holds one YAML mapping, beside any empty documents.
func Parse(name string, data []byte) (*Document, error) {
	d := &Document{name: name}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var node yaml.Node
		err := decoder.Decode(&node)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, Malformed(name, data, err)
		}
		if len(node.Content) == 0 || node.Content[0].Tag == "!!null" {
			continue
		}
		if d.root != nil {
			return nil, d.at(node.Content[0], errors.New("a second document starts here; put it in a file of its own"))
		}
		d.root = node.Content[0]
	}
	if d.root == nil {
		return nil, fmt.Errorf("%s: the file is empty", name)
	}
	if d.root.Kind != yaml.MappingNode {
		return nil, d.at(d.root, errors.New("want a mapping of fields"))
	}
	// A trial decoding refuses repeated keys and runaway aliases before anything walks them.
	var whole any
	if err := d.root.Decode(&whole); err != nil {
		return nil, Malformed(name, nil, err)
	}
	return d, nil
}

// Header starts every file in a format of Capsize's own.
type Header struct {
	FormatVersion int    `yaml:"formatVersion"`
	Kind          string `yaml:"kind"`
}

// Load parses a file of the given kind, in format version 1, into a struct that inlines Header.
func Load[T any](name string, data []byte, kind string) (*T, *Document, error) {
	d, err := Parse(name, data)
	if err != nil {
		return nil, nil, err
	}
	switch version := d.find([]string{"formatVersion"}); {
	case version == d.root:
		return nil, nil, d.at(version, fmt.Errorf("formatVersion is missing; start the file with \"formatVersion: 1\" and \"kind: %s\"", kind))
	case version.Value != "1":
		return nil, nil, d.at(version, fmt.Errorf("formatVersion is %q, and this release reads 1", version.Value))
	}
	if got := d.find([]string{"kind"}); got.Value != kind {
		return nil, nil, d.at(got, fmt.Errorf("kind is %q, want %q", got.Value, kind))
	}
	value, err := Decode[T](d)
	return value, d, err
}

// Decode fills a struct and refuses fields that it does not have.
func Decode[T any](d *Document) (*T, error) {
	value := new(T)
	if err := d.conform(d.root, reflect.TypeFor[T]()); err != nil {
		return nil, err
	}
	if err := d.root.Decode(value); err != nil {
		return nil, fmt.Errorf("%s: %w", d.name, err)
	}
	return value, nil
}

// DecodePart fills a struct from the fields that it has, and passes over the rest.
func DecodePart[T any](d *Document) (T, error) {
	var value T
	if err := d.root.Decode(&value); err != nil {
		return value, Malformed(d.name, nil, err)
	}
	return value, nil
}

func (d *Document) conform(node *yaml.Node, t reflect.Type) error {
	node = resolve(node)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	_, isText := reflect.New(t).Interface().(encoding.TextUnmarshaler)
	switch {
	case node.Tag == "!!null" || t == reflect.TypeFor[yaml.Node]():
		return nil
	case t.Kind() == reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			return d.at(node, errors.New("want a list"))
		}
		for _, item := range node.Content {
			if resolve(item).Tag == "!!null" {
				return d.at(item, errors.New("the list item is empty"))
			}
			if err := d.conform(item, t.Elem()); err != nil {
				return err
			}
		}
		return nil
	case !isText && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map):
		return d.conformMapping(node, t)
	case node.Kind != yaml.ScalarNode:
		return d.at(node, errors.New("want a single value"))
	}
	err := node.Decode(reflect.New(t).Interface())
	if _, mistyped := errors.AsType[*yaml.TypeError](err); mistyped || t.Kind() == reflect.Int && node.Tag == "!!float" {
		err = fmt.Errorf("%q is not a valid %s", node.Value, t.Kind())
		if node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
			err = fmt.Errorf("%w: quotes make it text", err)
		}
	}
	return d.at(node, err)
}

func (d *Document) conformMapping(node *yaml.Node, t reflect.Type) error {
	if node.Kind != yaml.MappingNode {
		return d.at(node, errors.New("want a mapping"))
	}
	for key, value := range entries(node) {
		var valueType reflect.Type
		if t.Kind() == reflect.Map {
			valueType = t.Elem()
		} else {
			fields := fieldsOf(t)
			if valueType = fields[key.Value]; valueType == nil {
				return d.at(key, Unknown("field", key.Value, slices.Sorted(maps.Keys(fields))))
			}
		}
		if err := d.conform(value, valueType); err != nil {
			return err
		}
	}
	return nil
}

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

// entries yields the keys and values of a mapping, with merged ones in place of "<<".
func entries(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for pending := []*yaml.Node{mapping}; len(pending) > 0; pending = pending[1:] {
			node := resolve(pending[0])
			if node.Kind == yaml.SequenceNode {
				pending = append(pending, node.Content...)
				continue
			}
			for i := 0; i+1 < len(node.Content); i += 2 {
				if node.Content[i].Tag == "!!merge" {
					pending = append(pending, node.Content[i+1])
				} else if !yield(node.Content[i], node.Content[i+1]) {
					return
				}
			}
		}
	}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// Locate puts the file's name before an error, and the line too if it is a FieldError.
func (d *Document) Locate(err error) error {
	if field, ok := errors.AsType[*FieldError](err); ok {
		return d.at(d.find(field.Path), field.Err)
	}
	return d.at(d.root, err)
}

// IsNull reports whether the document has a field at a path, and gives it no value.
func (d *Document) IsNull(path ...string) bool { return resolve(d.find(path)).Tag == "!!null" }

// find returns the node at a path, or as far along it as the document goes.
func (d *Document) find(path []string) *yaml.Node {
	node := d.root
	for _, part := range path {
		parent := resolve(node)
		var next *yaml.Node
		if i, err := strconv.Atoi(part); err == nil && parent.Kind == yaml.SequenceNode && i < len(parent.Content) {
			next = parent.Content[i]
		} else if parent.Kind == yaml.MappingNode {
			for key, value := range entries(parent) {
				if key.Value == part && next == nil {
					next = value
				}
			}
		}
		if next == nil {
			break
		}
		node = next
	}
	return node
}

func (d *Document) at(node *yaml.Node, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d:%d: %w", d.name, node.Line, node.Column, err)
}
