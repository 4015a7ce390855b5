// Package template renders manifests by clusterctl's rules: substitute first, parse second.
package template

import (
	"errors"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cluster-api/cmd/clusterctl/client/yamlprocessor"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// Variables are those of an e2e config or a profile.
type Variables map[string]string

// Lookup lets the environment override a variable, even with an empty value.
func (v Variables) Lookup(name string) (string, bool) {
	if value, ok := os.LookupEnv(name); ok {
		return value, true
	}
	value, ok := v[name]
	return value, ok
}

// Render returns the objects of a template. Variables without values are one error.
func Render(template []byte, lookup func(string) (string, bool)) ([]*unstructured.Unstructured, error) {
	// A template that is given in Go has not been through yamlfile.ReadFile.
	template, err := yamlfile.ToUTF8(template)
	if err != nil {
		return nil, err
	}
	text, err := Substitute(template, lookup)
	if err != nil {
		return nil, err
	}
	return kube.Parse(text)
}

// Substitute fills in the variables of a text.
func Substitute(text []byte, lookup func(string) (string, bool)) ([]byte, error) {
	valueOf := func(name string) (string, error) {
		if value, ok := lookup(name); ok {
			return value, nil
		}
		return "", errors.New("not set")
	}
	filled, err := yamlprocessor.NewSimpleProcessor().Process(text, valueOf)
	if err != nil {
		return nil, fmt.Errorf("substituting variables: %w", err)
	}
	return filled, nil
}
