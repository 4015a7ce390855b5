package profile

import (
	"maps"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/scenarios"
)

// Overrides are the parts of the user's e2e config and options that lie over every profile.
type Overrides struct {
	Intervals e2econfig.Intervals
	Variables map[string]string
	// CoreVersion is the newest API version that Cluster API is going to serve, if that is known.
	CoreVersion string
}

// LoadConfig reads an e2e config, and validates its intervals as those of a profile are.
func LoadConfig(path string) (*e2econfig.Config, error) {
	config, err := e2econfig.Load(path)
	if err != nil {
		return nil, err
	}
	if err := ValidateIntervals(config.Intervals); err != nil {
		return nil, config.Locate(err)
	}
	return config, nil
}

// ValidateIntervals checks intervals against the default ones and the built-in scenarios.
func ValidateIntervals(intervals e2econfig.Intervals) error {
	if len(intervals) == 0 {
		return nil // This spares parsing every scenario.
	}
	defaults, err := e2econfig.Defaults()
	if err != nil {
		return err
	}
	realCloud, err := e2econfig.RealCloud()
	if err != nil {
		return err
	}
	builtin, err := scenarios.Builtin(nil)
	if err != nil {
		return err
	}
	return intervals.Validate(Merge(defaults.Intervals, realCloud.Intervals), scenarios.Names(builtin))
}

// Merge returns a new map with the entries of all the layers. Later ones win.
func Merge[V any](layers ...map[string]V) map[string]V {
	merged := map[string]V{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}
