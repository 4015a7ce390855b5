package e2e

import (
	"context"
	"errors"
	"maps"
	"os"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// followHook has clusterctl's config read again for each cluster. CAPV's PostNamespaceCreated claims an
// address, and hands it on by rewriting that file.
func (in ChaosSpecInput) followHook(options framework.Options, s chaos.Scenario) {
	if in.PostNamespaceCreated == nil || in.ClusterctlConfigPath == "" || in.hasClaim() {
		return
	}
	claim := &framework.Claim{}
	// What has no value yet is the hook's to give. Any other error comes again when the scenario is selected.
	_, err := framework.Cases(options, s)
	if missing, ok := errors.AsType[*yamlfile.Missing](err); ok {
		claim.Variables = missing.Variables
	}
	claim.Make = func(context.Context, types.NamespacedName) (map[string]string, error) {
		config, err := readClusterctlConfig(in.ClusterctlConfigPath)
		variables := config.variables()
		// As for clusterctl, the environment wins over the file.
		maps.DeleteFunc(variables, func(name, value string) bool {
			_, inEnvironment := os.LookupEnv(name)
			before, wasSet := options.Config.Variables[name]
			return inEnvironment || (wasSet && value == before)
		})
		return variables, err
	}
	options.Providers[0].Claim = claim
}

func (in ChaosSpecInput) hasClaim() bool {
	if in.Claim != nil || in.Profile == "" {
		return in.Claim != nil
	}
	p, err := profile.Load(in.Profile)
	return err == nil && p.HasClaim()
}
