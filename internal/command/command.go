// Package command runs users' programs: a profile's inventory and faults, and a scenario's run steps.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/internal/sys/process"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

const defaultTimeout = time.Minute

var placeholder = regexp.MustCompile(`\{(namespace|cluster|machine|node|kubeconfig)\}`)

// A Command is a program and its arguments. No shell reads them.
type Command struct {
	Command []string `yaml:"command"`
	// Undo is for a fault.
	Undo    []string `yaml:"undo"`
	Timeout string   `yaml:"timeout"`
	// Quiet drops what it writes to standard error.
	Quiet bool `yaml:"-"`
}

// Validate returns the first mistake as a *yamlfile.FieldError. Names are the placeholders that have values.
func (c Command) Validate(names ...string) error {
	if len(c.Command) == 0 {
		return errors.New("command is required: a list of a program and its arguments")
	}
	if _, err := c.timeout(); err != nil {
		return yamlfile.At(err, "timeout")
	}
	if err := ValidateArgs(c.Command, names); err != nil {
		return yamlfile.At(err, "command")
	}
	if err := ValidateArgs(c.Undo, names); err != nil {
		return yamlfile.At(err, "undo")
	}
	return nil
}

// ValidateArgs is Validate for one list of a program and its arguments.
func ValidateArgs(args, names []string) error {
	for i, arg := range args {
		match := placeholder.FindStringSubmatch(arg)
		if match == nil {
			continue
		}
		// Inside a longer argument a name could end up in a script, and be read as one.
		if match[0] != arg || i == 0 {
			return yamlfile.At(fmt.Errorf("%s must be an argument of its own", match[0]), strconv.Itoa(i))
		}
		if err := yamlfile.OneOf("placeholder", match[1], names...); err != nil {
			return yamlfile.At(err, strconv.Itoa(i))
		}
	}
	return nil
}

func (c Command) timeout() (time.Duration, error) {
	if c.Timeout == "" {
		return defaultTimeout, nil
	}
	timeout, err := time.ParseDuration(c.Timeout)
	if err != nil || timeout <= 0 {
		return 0, fmt.Errorf(`malformed duration %q; want one such as "90s"`, c.Timeout)
	}
	return timeout, nil
}

// Run runs Command or Undo in a folder, with values in place of the placeholders.
func (c Command) Run(ctx context.Context, dir string, args []string, values map[string]string, out io.Writer) error {
	timeout, err := c.timeout()
	if err != nil {
		return err
	}
	program := args[0]
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%s ran for over %s", program, timeout))
	defer cancel()

	cmd := process.Command(ctx, program, fill(args[1:], values)...)
	cmd.Dir = dir
	cmd.Env = environment(ctx)
	cmd.Stdout = out
	// What it writes there may hold credentials, so it goes to the terminal and not into a report.
	if !c.Quiet {
		cmd.Stderr = os.Stderr
	}
	err = cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = errors.New("it ended, but left a process running that holds its standard output; redirect that")
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("%s: %w", program, err))
	}
	return nil
}

func fill(args []string, values map[string]string) []string {
	valueOf := func(match string) string { return values[strings.Trim(match, "{}")] }
	var filled []string
	for _, arg := range args {
		filled = append(filled, placeholder.ReplaceAllStringFunc(arg, valueOf))
	}
	return filled
}
