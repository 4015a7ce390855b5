package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/gofrs/flock"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// followHook has clusterctl's config read again for each namespace. CAPV's PostNamespaceCreated claims an
// address, and hands it on by rewriting that file.
func (in ChaosSpecInput) followHook(options *framework.Options, s chaos.Scenario) {
	if in.PostNamespaceCreated == nil || in.ClusterctlConfigPath == "" || in.hasClaim() {
		return
	}
	hook := &rewritingHook{
		path:   in.ClusterctlConfigPath,
		call:   options.NamespaceCreated,
		before: options.Config.Variables,
	}
	claim := &framework.Claim{Make: hook.take}
	// What has no value yet is the hook's to give. Any other error comes again when the scenario is selected.
	_, err := framework.Cases(*options, s)
	if missing, ok := errors.AsType[*yamlfile.Missing](err); ok {
		claim.Variables = missing.Variables
	}
	options.NamespaceCreated = hook.prepare
	options.Providers[0].Claim = claim
}

// A rewritingHook serves one spec, which makes its namespaces and their clusters one after another.
type rewritingHook struct {
	path   string
	call   func(ctx context.Context, namespace string) error
	before map[string]string
	// written holds what the last call changed, and taken says that a cluster has it.
	written map[string]string
	taken   bool
}

func (h *rewritingHook) prepare(ctx context.Context, namespace string) error {
	// A spec in another process must not rewrite the file before it has been read.
	lock := flock.New(h.path + ".capsize.lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, time.Second/10); err != nil {
		return fmt.Errorf("waiting for another spec's PostNamespaceCreated: %w", err)
	}
	if err := h.call(ctx, namespace); err != nil {
		return err
	}
	config, err := readClusterctlConfig(h.path)
	h.written = config.variables()
	h.taken = false
	// As for clusterctl, the environment wins over the file.
	maps.DeleteFunc(h.written, func(name, value string) bool {
		_, inEnvironment := os.LookupEnv(name)
		before, wasSet := h.before[name]
		return inEnvironment || (wasSet && value == before)
	})
	return err
}

func (h *rewritingHook) take(context.Context, types.NamespacedName) (map[string]string, error) {
	if h.taken && len(h.written) > 0 {
		return nil, errors.New("PostNamespaceCreated gives one set of variables to a namespace, " +
			"and this scenario has several clusters in one: set Claim in the input")
	}
	h.taken = true
	return h.written, nil
}

func (in ChaosSpecInput) hasClaim() bool {
	if in.Claim != nil || in.Profile == "" {
		return in.Claim != nil
	}
	p, err := profile.Load(in.Profile)
	return err == nil && p.HasClaim()
}
