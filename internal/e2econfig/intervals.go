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
	WaitLastProof     = "wait-last-proof"
	WaitRecovery      = "wait-cluster-recovery"
	WaitHold          = "wait-hold"
	WaitMove          = "wait-clusterctl-move"
	WaitSettle        = "wait-writes-stop"
	WaitLate          = "wait-late-leftovers"
	WaitTrailing      = "wait-trailing-writes"
	// WaitInventory has a default only for a real cloud.
	WaitInventory = "wait-between-inventories"
)

const (
	defaultSpec = "default"
	// maxTypoEdits is how far a name can be from one of ours and still be taken for a typo.
	maxTypoEdits = 2
)

// Intervals are those of an e2e config: SPEC/KEY to [timeout, poll]. Capsize waits
// on events, so it reads only the timeout.
type Intervals map[string][]string

// Bound finds a key's timeout for a scenario: under its name, the name that it is a variant of,
// its group, and then default.
func (i Intervals) Bound(scenario, key string) (time.Duration, error) {
	var specs []string
	for spec := scenario; spec != "." && spec != "/"; spec = path.Dir(spec) {
		specs = append(specs, spec)
	}
	specs = append(specs, defaultSpec)

	for _, spec := range specs {
		if values := i[spec+"/"+key]; len(values) > 0 {
			return parseDuration(values[0])
		}
	}
	return 0, yamlfile.Unknown("interval key", key, i.keys())
}

// Setup returns how long a scenario's cluster may take to become ready. In Cluster API's own suites,
// wait-cluster covers only the infrastructure, and two more intervals follow it.
func (i Intervals) Setup(scenario string) time.Duration {
	var total time.Duration
	for _, key := range []string{WaitCluster, "wait-control-plane", "wait-worker-nodes"} {
		bound, _ := i.Bound(scenario, key) // One that is absent adds nothing.
		total += bound
	}
	return total
}

func (i Intervals) keys() []string {
	var keys []string
	for _, name := range slices.Sorted(maps.Keys(i)) {
		keys = append(keys, path.Base(name))
	}
	return keys
}

// Validate checks the values, and refuses a name that is a typo away from one of ours, since
// the default would silently take its place. Other names may serve a provider's own suite.
func (i Intervals) Validate(ours Intervals, scenarios []string) error {
	keys := ours.keys()
	specs := append(slices.Clone(scenarios), defaultSpec)
	for _, name := range slices.Sorted(maps.Keys(i)) {
		if err := validateName(name, specs, keys); err != nil {
			return yamlfile.At(err, "intervals", name)
		}
		if err := validateValues(i[name]); err != nil {
			return yamlfile.At(err, "intervals", name)
		}
	}
	return nil
}

func validateName(name string, specs, keys []string) error {
	if !strings.Contains(name, "/") {
		return fmt.Errorf("the interval %q needs a prefix; the nearest is %q", name, defaultSpec+"/"+name)
	}
	if err := refuseTypo("interval key", path.Base(name), keys); err != nil {
		return err
	}
	return refuseTypo("scenario", path.Dir(name), specs)
}

func refuseTypo(what, name string, valid []string) error {
	if len(valid) == 0 {
		return nil
	}
	nearest, edits := yamlfile.Nearest(name, valid)
	// Configs had keys of their own that are close to this one before Capsize had it.
	const newerThanConfigs = "wait-upgrade"
	if nearest == name || edits > maxTypoEdits || nearest == newerThanConfigs {
		return nil
	}
	return yamlfile.Unknown(what, name, valid)
}

func validateValues(values []string) error {
	if len(values) == 0 || len(values) > 2 {
		return errors.New(`want [timeout] or [timeout, poll], such as ["3m", "10s"]`)
	}
	for n, value := range values {
		if _, err := parseDuration(value); err != nil {
			return yamlfile.At(err, strconv.Itoa(n))
		}
	}
	return nil
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf(`malformed duration %q; want a positive one with a unit, such as "90s" or "5m"`, text)
	}
	return d, nil
}
