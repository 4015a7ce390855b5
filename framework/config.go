package framework

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/capsize-e2e/capsize/config"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// A Config holds the fields of the same names in a Cluster API e2e config.
// What it lacks comes from the provider's profile, and then from Capsize's defaults.
type Config struct {
	Intervals map[string][]string `yaml:"intervals"`
	Variables map[string]string   `yaml:"variables"`

	// path is the file that LoadConfig read. The kind backend installs the providers in it.
	path string
}

type configFile struct {
	Config                `yaml:",inline"`
	ManagementClusterName string    `yaml:"managementClusterName"`
	Images                yaml.Node `yaml:"images"`
	Providers             yaml.Node `yaml:"providers"`
}

// LoadConfig reads an e2e config in Cluster API's format, offline.
func LoadConfig(path string) (Config, error) {
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return Config{}, fmt.Errorf("reading the e2e config: %w", err)
	}
	c, document, err := parseConfig(path, data)
	if err != nil {
		return Config{}, err
	}
	if c.path, err = filepath.Abs(path); err != nil {
		return Config{}, fmt.Errorf("finding the e2e config: %w", err)
	}
	return c, document.Locate(validateIntervals(c.Intervals))
}

func parseConfig(name string, data []byte) (Config, *yamlfile.Document, error) {
	document, err := yamlfile.Parse(name, data)
	if err != nil {
		return Config{}, nil, err
	}
	file, err := yamlfile.Decode[configFile](document)
	if err != nil {
		return Config{}, nil, err
	}
	return file.Config, document, nil
}

func defaultConfig() (Config, error) {
	data, err := fs.ReadFile(config.Files(), "e2e.yaml")
	if err != nil {
		return Config{}, fmt.Errorf("reading the default config: %w", err)
	}
	c, _, err := parseConfig("e2e.yaml", data)
	return c, err
}

func validateIntervals(intervals e2econfig.Intervals) error {
	defaults, err := defaultConfig()
	if err != nil {
		return err
	}
	builtin, err := scenarios.Builtin(nil)
	if err != nil {
		return err
	}
	return intervals.Validate(defaults.Intervals, scenarios.Names(builtin))
}

// layered merges maps; later ones win.
func layered[V any](layers ...map[string]V) map[string]V {
	merged := map[string]V{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}
