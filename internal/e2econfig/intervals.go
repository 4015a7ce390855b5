// Package e2econfig reads Cluster API's e2e config: its intervals, its variables and what it installs.
package e2econfig

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// The intervals that the runner itself uses.
const (
	WaitCluster       = "wait-cluster"
	WaitDeleteCluster = "wait-delete-cluster"
	WaitNoLeak        = "wait-no-leak"
	WaitFault         = "wait-fault"
	WaitRecovery      = "wait-cluster-recovery"
	WaitSettle        = "wait-writes-stop"
	WaitLate          = "wait-late-leftovers"
	WaitTrailing      = "wait-trailing-writes"
)

// Intervals are those of an e2e config: SPEC/KEY to [timeout, poll]. Capsize waits
// on events, so it reads only the timeout.
type Intervals map[string][]string

// Bound finds a key for a scenario: under its name, the name that it is a variant of,
// its group, and then default.
func (i Intervals) Bound(scenario, key string) (time.Duration, error) {
	specs := []string{}
	for spec := scenario; spec != "." && spec != "/"; spec = path.Dir(spec) {
		specs = append(specs, spec)
	}
	for _, spec := range append(specs, "default") {
		if values := i[spec+"/"+key]; len(values) > 0 {
			return duration(values[0])
		}
	}
	return 0, yamlfile.Unknown("interval key", key, i.keys())
}

func (i Intervals) keys() []string {
	var keys []string
	for _, name := range slices.Sorted(maps.Keys(i)) {
		keys = append(keys, path.Base(name))
	}
	return keys
}

// Validate checks the values, and refuses a name that is a slip away from one of ours, since
// the default would silently take its place. Other names may serve a provider's own suite.
func (i Intervals) Validate(ours Intervals, scenarios []string) error {
	for _, name := range slices.Sorted(maps.Keys(i)) {
		spec, key := path.Dir(name), path.Base(name)
		err := yamlfile.First(slip("interval key", key, ours.keys()), slip("scenario", spec, append(slices.Clone(scenarios), "default")))
		if !strings.Contains(name, "/") {
			err = fmt.Errorf("the interval %q needs a prefix; the nearest is %q", name, "default/"+name)
		}
		if err == nil && (len(i[name]) == 0 || len(i[name]) > 2) {
			err = errors.New(`want [timeout] or [timeout, poll], such as ["3m", "10s"]`)
		}
		for n, value := range i[name] {
			_, durationErr := duration(value)
			err = yamlfile.First(err, yamlfile.At(durationErr, strconv.Itoa(n)))
		}
		if err != nil {
			return yamlfile.At(err, "intervals", name)
		}
	}
	return nil
}

func slip(what, name string, valid []string) error {
	if nearest, edits := yamlfile.Nearest(name, valid); nearest != name && edits <= 2 && len(valid) > 0 {
		return yamlfile.Unknown(what, name, valid)
	}
	return nil
}

func duration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("malformed duration %q; want a positive one with a unit, such as \"90s\" or \"5m\"", text)
	}
	return d, nil
}
