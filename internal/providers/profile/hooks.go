package profile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/internal/command"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// Hooks are the commands that a profile has for what its clusters need beside a template. Each may be nil.
type Hooks struct {
	Namespace  *command.Command `yaml:"namespace"`
	Claim      *ClaimHook       `yaml:"claim"`
	KubeletLog *command.Command `yaml:"kubeletLog"`

	// dir is where they run.
	dir string
}

// A ClaimHook prints a cluster's variables as a JSON object. Its undo releases them.
type ClaimHook struct {
	command.Command `yaml:",inline"`
	Variables       []string `yaml:"variables"`
}

func (f *File) addHooks(p *Profile, dir string) error {
	if err := f.Hooks.validate(); err != nil {
		return yamlfile.At(err, "hooks")
	}
	p.Hooks = f.Hooks
	p.Hooks.dir = dir
	return nil
}

func (h Hooks) validate() error {
	logErr := validateOneWay(h.KubeletLog, "namespace", "cluster", "machine", "node", "kubeconfig")
	return yamlfile.First(
		yamlfile.At(validateOneWay(h.Namespace, "namespace", "kubeconfig"), "namespace"),
		yamlfile.At(h.Claim.validate(), "claim"),
		yamlfile.At(logErr, "kubeletLog"),
	)
}

func validateOneWay(c *command.Command, placeholders ...string) error {
	if c == nil {
		return nil
	}
	if len(c.Undo) > 0 {
		return yamlfile.At(errors.New("of the hooks, only claim has an undo"), "undo")
	}
	return c.Validate(placeholders...)
}

func (c *ClaimHook) validate() error {
	if c == nil {
		return nil
	}
	return c.Validate("namespace", "cluster", "kubeconfig")
}

func (h Hooks) commands() [][]string {
	var commands [][]string
	for _, c := range []*command.Command{h.Namespace, h.KubeletLog} {
		if c != nil {
			commands = append(commands, c.Command)
		}
	}
	if h.Claim != nil {
		commands = append(commands, h.Claim.Command.Command)
	}
	if h.Claim != nil && len(h.Claim.Undo) > 0 {
		commands = append(commands, h.Claim.Undo)
	}
	return commands
}

// HasClaim holds for one from a file or from Go.
func (p *Profile) HasClaim() bool { return p.Claim != nil || p.Hooks.Claim != nil }

// addTo gives a provider the hooks. env is nil when nothing is to run.
func (h Hooks) addTo(prepared *runner.Provider, env *runner.Env) {
	caller := hookCaller{dir: h.dir, env: env}
	if h.Namespace != nil {
		prepared.PrepareNamespace = func(ctx context.Context, namespace string) error {
			values := map[string]string{"namespace": namespace}
			return caller.run(ctx, *h.Namespace, h.Namespace.Command, values)
		}
	}
	if h.Claim != nil && prepared.Claim == nil {
		prepared.Claim = caller.claim(*h.Claim)
	}
	if h.KubeletLog != nil {
		prepared.KubeletLog = func(
			ctx context.Context, cluster types.NamespacedName, machine, node string,
		) ([]byte, error) {
			values := placeholdersOf(cluster)
			values["machine"] = machine
			values["node"] = node
			return caller.output(ctx, *h.KubeletLog, values)
		}
	}
}

type hookCaller struct {
	dir string
	env *runner.Env
}

func (c hookCaller) claim(hook ClaimHook) *runner.Claim {
	claim := &runner.Claim{Variables: hook.Variables}
	claim.Make = func(ctx context.Context, cluster types.NamespacedName) (map[string]string, error) {
		out, err := c.output(ctx, hook.Command, placeholdersOf(cluster))
		if err != nil {
			return nil, err
		}
		var values map[string]string
		if json.Unmarshal(out, &values) != nil || values == nil {
			// The cause is left out, since it could quote a credential.
			const format = `%s must print one JSON object of strings, such as {"NAME": "value"}`
			return nil, fmt.Errorf(format, hook.Command.Command[0])
		}
		return values, nil
	}
	if len(hook.Undo) > 0 {
		claim.Release = func(ctx context.Context, cluster types.NamespacedName) error {
			return c.run(ctx, hook.Command, hook.Undo, placeholdersOf(cluster))
		}
	}
	return claim
}

func placeholdersOf(cluster types.NamespacedName) map[string]string {
	return map[string]string{"namespace": cluster.Namespace, "cluster": cluster.Name}
}

func (c hookCaller) run(ctx context.Context, program command.Command, args []string, values map[string]string) error {
	values["kubeconfig"] = c.env.KubeconfigPath
	return program.Run(command.WithExports(ctx, c.env.Exports()), c.dir, args, values, io.Discard)
}

func (c hookCaller) output(ctx context.Context, program command.Command, values map[string]string) ([]byte, error) {
	values["kubeconfig"] = c.env.KubeconfigPath
	return program.Output(command.WithExports(ctx, c.env.Exports()), c.dir, values)
}
