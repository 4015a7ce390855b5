package framework

import "github.com/capsize-e2e/capsize/internal/providers/profile"

// A Config holds the fields of the same names in a Cluster API e2e config.
// What it lacks comes from the provider's profile, and then from Capsize's defaults.
type Config struct {
	Intervals map[string][]string `yaml:"intervals"`
	Variables map[string]string   `yaml:"variables"`

	// path is the file that LoadConfig read. The kind backend installs the providers in it.
	path string
}

// LoadConfig reads an e2e config in Cluster API's format, offline.
func LoadConfig(path string) (Config, error) {
	loaded, err := profile.LoadConfig(path)
	if err != nil {
		return Config{}, err
	}
	return Config{Intervals: loaded.Intervals, Variables: loaded.Variables, path: loaded.Path}, nil
}
