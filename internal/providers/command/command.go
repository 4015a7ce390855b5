// Package command lets a profile give its inventory and its faults as programs.
package command

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/sys/process"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

const (
	defaultTimeout = time.Minute
	maxListingMiB  = 16
)

// ErrTooLarge marks an inventory that is past a limit.
var ErrTooLarge = errors.New("the inventory is too large")

var placeholder = regexp.MustCompile(`\{(namespace|cluster|machine|node|kubeconfig)\}`)

// A Command is a program and its arguments. No shell reads them.
type Command struct {
	Command []string `yaml:"command"`
	// Undo is for a fault.
	Undo    []string `yaml:"undo"`
	Timeout string   `yaml:"timeout"`
}

// Validate returns the first mistake as an yamlfile.FieldError. Names are the placeholders that have values.
func (c Command) Validate(names ...string) error {
	if len(c.Command) == 0 {
		return errors.New("command is required: a list of a program and its arguments")
	}
	if limit, err := time.ParseDuration(c.Timeout); c.Timeout != "" && (err != nil || limit <= 0) {
		return yamlfile.At(fmt.Errorf("malformed duration %q; want one such as \"90s\"", c.Timeout), "timeout")
	}
	for field, args := range map[string][]string{"command": c.Command, "undo": c.Undo} {
		for i, arg := range args {
			match := placeholder.FindStringSubmatch(arg)
			if match == nil {
				continue
			}
			// Inside a longer argument a name could end up in a script, and be read as one.
			err := yamlfile.OneOf("placeholder", match[1], names...)
			if match[0] != arg || i == 0 {
				err = fmt.Errorf("%s must be an argument of its own", match[0])
			}
			if err != nil {
				return yamlfile.At(err, field, strconv.Itoa(i))
			}
		}
	}
	return nil
}

func (c Command) run(ctx context.Context, dir string, args []string, values map[string]string, out io.Writer) error {
	limit, err := time.ParseDuration(c.Timeout)
	if err != nil {
		limit = defaultTimeout
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("%s ran for over %s", args[0], limit))
	defer cancel()
	var filled []string
	for _, arg := range args[1:] {
		filled = append(filled, placeholder.ReplaceAllStringFunc(arg, func(name string) string { return values[name[1:len(name)-1]] }))
	}
	cmd := process.Command(ctx, args[0], filled...)
	// What it writes there may hold credentials, so it goes to the terminal and not into a report.
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, out, os.Stderr
	if err := cmd.Run(); err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("%s: %w", args[0], err))
	}
	return nil
}

// A listing collects what an inventory prints, and calls stop if that is too much.
type listing struct {
	data []byte
	stop context.CancelCauseFunc
}

func (l *listing) Write(p []byte) (int, error) {
	if len(l.data)+len(p) > maxListingMiB<<20 {
		err := fmt.Errorf("%w: its output is over the limit of %d MiB", ErrTooLarge, maxListingMiB)
		l.stop(err)
		return 0, err
	}
	l.data = append(l.data, p...)
	return len(p), nil
}

// Inventory runs the command in a folder and reads a JSON list of resources from its output.
func (c Command) Inventory(dir string) func(context.Context) ([]chaos.Resource, error) {
	return func(ctx context.Context) ([]chaos.Resource, error) {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		out := &listing{stop: stop}
		if err := c.run(ctx, dir, c.Command, nil, out); err != nil {
			return nil, err
		}
		var resources []chaos.Resource
		decoder := json.NewDecoder(bytes.NewReader(out.data))
		decoder.DisallowUnknownFields() // A misspelt "cluster" would hide every leak.
		if err := decoder.Decode(&resources); err != nil || resources == nil || decoder.More() {
			return nil, errors.Join(fmt.Errorf("%s must print one JSON list, and [] for no resources", c.Command[0]), err)
		}
		for i, r := range resources {
			if r.Kind == "" || r.ID == "" {
				return nil, fmt.Errorf("%s printed a resource, number %d, with no kind or id", c.Command[0], i+1)
			}
		}
		return resources, nil
	}
}

// Fault runs the command in a folder as the provider's part of a fault. The runner has its own proof of the effect.
func (c Command) Fault(name, dir string) chaos.Definition {
	return chaos.Definition{Name: name, New: func(params map[string]string) chaos.Fault {
		step := func(args []string) func(context.Context, chaos.Target) error {
			return func(ctx context.Context, t chaos.Target) (err error) {
				if cluster := t.Clusters()[0]; len(args) > 0 {
					values := map[string]string{"namespace": cluster.Namespace, "cluster": cluster.Name, "machine": params[faults.MachineParam], "node": params[faults.NodeParam]}
					if slices.Contains(args, "{kubeconfig}") {
						values["kubeconfig"] = faults.AccessOf(t).Kubeconfig()
					}
					err = c.run(ctx, dir, args, values, io.Discard)
				}
				return err
			}
		}
		return faults.Funcs{OnInject: step(c.Command), OnUndo: step(c.Undo)}
	}}
}
