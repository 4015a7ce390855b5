package validate

import (
	"context"
	"maps"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
)

func checkConfig(path string) (Finding, error) {
	config, err := profile.LoadConfig(path)
	if err != nil {
		return Finding{}, err
	}
	installation, err := config.Installation()
	if err != nil {
		return Finding{}, err
	}
	if len(installation.Providers) == 0 {
		return Finding{Kind: "fragment of an e2e config: it lists no providers"}, nil
	}
	return Finding{Kind: "e2e config", Warnings: warnOf(absentFiles, installation.AbsentFiles())}, nil
}

// Needs returns a *yamlfile.Missing if the providers of an e2e config cannot be installed, beside some profiles.
func Needs(ctx context.Context, configPath string, profiles []string) error {
	config, err := profile.LoadConfig(configPath)
	if err != nil {
		return err
	}
	installation, err := config.Installation()
	if err != nil {
		return err
	}
	variables := template.Variables{}
	for _, nameOrFile := range profiles {
		p, err := profile.Load(nameOrFile)
		if err != nil {
			return err
		}
		maps.Copy(variables, p.Written.Variables)
	}
	maps.Copy(variables, config.Variables)
	return install.CheckConfigured(ctx, installation, variables)
}
