package yamlfile

import (
	"strconv"

	"go.yaml.in/yaml/v3"
)

// resolve follows an alias.
func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return resolve(node).Tag == "!!null" }

type entry struct{ key, value *yaml.Node }

// entries returns those of a mapping. Its own come first, and then those that it merges in with "<<".
func entries(mapping *yaml.Node) []entry {
	var all []entry
	pending := []*yaml.Node{mapping}
	for len(pending) > 0 {
		node := resolve(pending[0])
		pending = pending[1:]
		// "<<" also takes a list of mappings.
		if node.Kind == yaml.SequenceNode {
			pending = append(pending, node.Content...)
			continue
		}
		for i := 0; i+1 < len(node.Content); i += 2 {
			e := entry{key: node.Content[i], value: node.Content[i+1]}
			if e.key.Tag == "!!merge" {
				pending = append(pending, e.value)
			} else {
				all = append(all, e)
			}
		}
	}
	return all
}

// child returns a mapping's value by its key, or a list's item by its index. It is nil if there is none.
func child(parent *yaml.Node, name string) *yaml.Node {
	parent = resolve(parent)
	switch parent.Kind {
	case yaml.SequenceNode:
		i, err := strconv.Atoi(name)
		if err == nil && i < len(parent.Content) {
			return parent.Content[i]
		}
	case yaml.MappingNode:
		for _, e := range entries(parent) {
			if e.key.Value == name {
				return e.value
			}
		}
	}
	return nil
}
