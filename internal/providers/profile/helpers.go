package profile

import (
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

const maxPort = 65535

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// helperPlaceholder leaves out a shell's ${name}.
	helperPlaceholder = regexp.MustCompile(`(?:^|[^$])\{([a-z]+)\}`)
)

// addHelpers gives a profile the programs that the local backend runs beside its managers, in dir.
func (f *File) addHelpers(p *Profile, dir string) error {
	for i, helper := range f.Helpers {
		if err := validateHelper(helper, p.Helpers); err != nil {
			return yamlfile.At(err, "helpers", strconv.Itoa(i))
		}
		helper.Dir = dir
		helper.Command = slices.Clone(helper.Command)
		if strings.Contains(helper.Command[0], "/") {
			helper.Command[0] = yamlfile.Beside(dir+"/", helper.Command[0])
		}
		p.Helpers = append(p.Helpers, helper)
	}
	return nil
}

func validateHelper(helper hostapi.Helper, earlier []hostapi.Helper) error {
	if helper.Name == "" || len(helper.Command) == 0 {
		return errors.New("a helper needs name and command")
	}
	if err := validateName(helper.Name); err != nil {
		return yamlfile.At(err, "name")
	}
	if helper.Port < 0 || helper.Port > maxPort {
		return yamlfile.At(fmt.Errorf("%d is not a port", helper.Port), "port")
	}
	if helper.Ready != "" && !strings.HasPrefix(helper.Ready, "/") {
		return yamlfile.At(fmt.Errorf(`%q is not a path; want one such as "/healthz"`, helper.Ready), "ready")
	}
	for i, name := range helper.Env {
		if !variableName.MatchString(name) {
			err := fmt.Errorf("%q is not a variable's name; give the value under variables", name)
			return yamlfile.At(err, "env", strconv.Itoa(i))
		}
	}
	return yamlfile.First(
		validateExports(helper.Exports),
		validateHelperCommand(helper),
		checkBeside(helper, earlier),
	)
}

func validateExports(exports map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(exports)) {
		if !variableName.MatchString(name) {
			return yamlfile.At(fmt.Errorf("%q is not a variable's name", name), "exports", name)
		}
		if err := validatePlaceholders(exports[name]); err != nil {
			return yamlfile.At(err, "exports", name)
		}
	}
	return nil
}

func validateHelperCommand(helper hostapi.Helper) error {
	for i, arg := range helper.Command {
		if err := validatePlaceholders(arg); err != nil {
			return yamlfile.At(err, "command", strconv.Itoa(i))
		}
	}
	given := slices.Concat(helper.Command, slices.Collect(maps.Values(helper.Exports)))
	isToldItsPort := slices.ContainsFunc(given, func(text string) bool { return helper.Fill(text) != text })
	if helper.Port == 0 && !isToldItsPort {
		return errors.New("a helper must be told where to listen, with {address} or {port}, or else have a port")
	}
	return nil
}

func validatePlaceholders(text string) error {
	for _, match := range helperPlaceholder.FindAllStringSubmatch(text, -1) {
		if err := yamlfile.OneOf("placeholder", match[1], "address", "port"); err != nil {
			return err
		}
	}
	return nil
}

// checkBeside returns an error if a helper cannot run beside some others.
func checkBeside(helper hostapi.Helper, others []hostapi.Helper) error {
	for _, other := range others {
		if other.Name == helper.Name {
			return fmt.Errorf("two helpers have the name %s", helper.Name)
		}
		if helper.Port != 0 && other.Port == helper.Port {
			return fmt.Errorf("the helpers %s and %s both have the port %d", other.Name, helper.Name, helper.Port)
		}
		for _, name := range slices.Sorted(maps.Keys(helper.Exports)) {
			if _, taken := other.Exports[name]; taken {
				return fmt.Errorf("the helpers %s and %s both export %s", other.Name, helper.Name, name)
			}
		}
	}
	return nil
}

// Exports returns those of the helpers and the cloud proxy, as they are written. Only a host knows their ports.
func (s Settings) Exports() map[string]string {
	exports := map[string]string{}
	for _, helper := range s.Helpers {
		maps.Copy(exports, helper.Exports)
	}
	if s.CloudProxy != nil {
		maps.Copy(exports, s.CloudProxy.Exports)
	}
	return exports
}

// addMissingOfHelpers notes the programs and variables that the helpers lack.
func (p *Profile) addMissingOfHelpers(missing *yamlfile.Missing, variables template.Variables) {
	for _, helper := range p.Helpers {
		if _, err := exec.LookPath(helper.Command[0]); err != nil {
			missing.Files = append(missing.Files, helper.Command[0])
		}
		for _, name := range helper.Env {
			if _, isSet := variables.Lookup(name); !isSet {
				missing.Variables = append(missing.Variables, name)
			}
		}
	}
}
