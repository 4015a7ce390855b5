// Package e2econfig reads Cluster API's e2e config: its intervals, its variables and what it installs.
//
// It stands in for clusterctl.LoadE2EConfig, which goes online for release markers, refuses a config that
// only changes a timeout, and names no line in its errors.
package e2econfig

import (
	"bytes"
	"fmt"
	"io/fs"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/capsize-e2e/capsize/config"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

const (
	defaultsFile  = "e2e.yaml"
	realCloudFile = "real-cloud.yaml"
)

// A Config is one e2e config file.
type Config struct {
	Intervals Intervals
	Variables map[string]string
	// Path is absolute. It is empty for the defaults.
	Path string

	// name is what errors call the file.
	name     string
	data     []byte
	document *yamlfile.Document
}

// configFile lists the fields that a config may have. Installation decodes the images and the providers.
type configFile struct {
	Intervals             Intervals         `yaml:"intervals"`
	Variables             map[string]string `yaml:"variables"`
	ManagementClusterName string            `yaml:"managementClusterName"`
	Images                yaml.Node         `yaml:"images"`
	Providers             yaml.Node         `yaml:"providers"`
}

// Load reads a config, offline. It does not validate the intervals.
func Load(path string) (*Config, error) {
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the e2e config: %w", err)
	}
	c, err := parse(path, data)
	if err != nil {
		return nil, err
	}
	c.Path, err = filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("finding the e2e config: %w", err)
	}
	return c, nil
}

// Defaults returns Capsize's own config, which lies under every other.
func Defaults() (*Config, error) { return loadEmbedded(defaultsFile) }

// RealCloud returns what lies over the defaults for a provider whose cloud is not simulated.
func RealCloud() (*Config, error) { return loadEmbedded(realCloudFile) }

func loadEmbedded(name string) (*Config, error) {
	data, err := fs.ReadFile(config.Files(), name)
	if err != nil {
		return nil, fmt.Errorf("reading the default config: %w", err)
	}
	return parse(name, data)
}

func parse(name string, data []byte) (*Config, error) {
	document, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	file, err := yamlfile.Decode[configFile](document)
	if err != nil {
		return nil, err
	}
	return &Config{
		Intervals: file.Intervals,
		Variables: file.Variables,
		name:      name,
		data:      data,
		document:  document,
	}, nil
}

// Locate puts the file's name before an error, and the line too if it is a *yamlfile.FieldError.
func (c *Config) Locate(err error) error {
	return c.document.Locate(err)
}

// IsDefaults reports whether the file is an exact copy of the defaults.
func (c *Config) IsDefaults() bool {
	defaults, err := fs.ReadFile(config.Files(), defaultsFile)
	return err == nil && bytes.Equal(c.data, defaults)
}

// Installation decodes the images and the providers. Load leaves them alone, since most runs install
// nothing from the config and must not fail for a mistake there.
func (c *Config) Installation() (Installation, error) {
	return parseInstallation(c.name, c.data)
}
