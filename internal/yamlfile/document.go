// Package yamlfile reads the YAML files that users write. Its errors name the file,
// the line and the nearest valid name.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"

	"go.yaml.in/yaml/v3"
)

// A Document is one parsed file.
type Document struct {
	name string
	root *yaml.Node
}

// Parse reads a file that holds one YAML mapping, beside any empty documents.
func Parse(name string, data []byte) (*Document, error) {
	d := &Document{name: name}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, Malformed(name, data, err)
		}
		if len(document.Content) == 0 || isNull(document.Content[0]) {
			continue
		}
		root := document.Content[0]
		if d.root != nil {
			return nil, d.errorf(root, "a second document starts here; put it in a file of its own")
		}
		d.root = root
	}
	if d.root == nil {
		return nil, fmt.Errorf("%s: the file is empty", name)
	}
	if d.root.Kind != yaml.MappingNode {
		return nil, d.errorf(d.root, "want a mapping of fields")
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
	if err := d.checkHeader(kind); err != nil {
		return nil, nil, err
	}
	value, err := Decode[T](d)
	return value, d, err
}

func (d *Document) checkHeader(wantKind string) error {
	version := d.find("formatVersion")
	if version == d.root {
		const missing = `formatVersion is missing; start the file with "formatVersion: 1" and "kind: %s"`
		return d.errorf(version, missing, wantKind)
	}
	if version.Value != "1" {
		return d.errorf(version, "formatVersion is %q, and this release reads 1", version.Value)
	}
	kind := d.find("kind")
	if kind.Value != wantKind {
		return d.errorf(kind, "kind is %q, want %q", kind.Value, wantKind)
	}
	return nil
}

// Decode fills a struct and refuses fields that it does not have.
func Decode[T any](d *Document) (*T, error) {
	if err := d.checkType(d.root, reflect.TypeFor[T]()); err != nil {
		return nil, err
	}
	value := new(T)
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

// Locate puts the file's name before an error, and the line too if it is a FieldError.
func (d *Document) Locate(err error) error {
	if field, ok := errors.AsType[*FieldError](err); ok {
		return d.at(d.find(field.Path...), field.Err)
	}
	return d.at(d.root, err)
}

// IsNull reports whether the document has a field at a path, and gives it no value.
func (d *Document) IsNull(path ...string) bool { return isNull(d.find(path...)) }

// find returns the node at a path, or as far along it as the document goes.
func (d *Document) find(path ...string) *yaml.Node {
	node := d.root
	for _, part := range path {
		next := child(node, part)
		if next == nil {
			break
		}
		node = next
	}
	return node
}

// at puts a node's position before an error, unless that is nil.
func (d *Document) at(node *yaml.Node, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d:%d: %w", d.name, node.Line, node.Column, err)
}

func (d *Document) errorf(node *yaml.Node, format string, args ...any) error {
	return d.at(node, fmt.Errorf(format, args...))
}
