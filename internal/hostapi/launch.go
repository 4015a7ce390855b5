package hostapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
)

// A Child is a host that this process started.
type Child struct {
	cmd *exec.Cmd
	// stdin keeps the host alive: it stops when that closes.
	stdin    io.WriteCloser
	messages *json.Decoder
	stderr   bytes.Buffer
}

// Launch starts a host, sends it its spec and waits for the path of its kubeconfig.
func Launch[S any](ctx context.Context, cmd *exec.Cmd, spec S, progress func(string)) (*Child, string, error) {
	child, err := startChild(cmd)
	if err != nil {
		return nil, "", fmt.Errorf("starting %s: %w", cmd.Path, err)
	}
	stop := context.AfterFunc(ctx, func() { _ = child.stdin.Close() })
	defer stop()

	if err := json.NewEncoder(child.stdin).Encode(spec); err != nil {
		return nil, "", child.endedEarly(ctx, err)
	}
	for {
		var message Message
		if err := child.messages.Decode(&message); err != nil {
			return nil, "", child.endedEarly(ctx, err)
		}
		switch {
		case message.Kubeconfig != "":
			return child, message.Kubeconfig, nil
		case message.Error != "":
			_ = child.Stop()
			return nil, "", cmp.Or(context.Cause(ctx), errors.New(message.Error))
		default:
			progress(message.Progress)
		}
	}
}

func startChild(cmd *exec.Cmd) (*Child, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	// In a group of its own it outlives Ctrl-C long enough to clean up.
	cmd.SysProcAttr.Setpgid = true

	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	child := &Child{cmd: cmd, stdin: stdin, messages: json.NewDecoder(stdout)}
	cmd.Stderr = &child.stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return child, nil
}

// endedEarly stops a host whose pipes have failed, and returns the most telling reason.
func (c *Child) endedEarly(ctx context.Context, pipeErr error) error {
	stopErr := c.Stop()
	return cmp.Or(context.Cause(ctx), stopErr, fmt.Errorf("the host ended early: %w", pipeErr))
}

// Stop tells the host to take everything down, and waits until it has.
func (c *Child) Stop() error {
	_ = c.stdin.Close()
	return c.Wait()
}

// Wait blocks until the host exits.
func (c *Child) Wait() error {
	reported := c.readErrors()
	exitErr := c.cmd.Wait()
	if reported != nil {
		return reported
	}
	if exitErr != nil {
		return fmt.Errorf("the management cluster's host: %w: %s", exitErr, strings.TrimSpace(c.stderr.String()))
	}
	return nil
}

// readErrors reads the host's messages to their end, and returns the errors among them.
func (c *Child) readErrors() error {
	var errs []error
	for {
		var message Message
		if err := c.messages.Decode(&message); err != nil {
			return errors.Join(errs...)
		}
		if message.Error != "" {
			errs = append(errs, errors.New(message.Error))
		}
	}
}

// Serve is the other side of Launch. It reads a spec and calls run, with a context
// that ends when the launcher stops it or dies.
func Serve[S any](
	ctx context.Context, in io.Reader, out io.Writer,
	run func(ctx context.Context, spec S, send func(Message)) error,
) error {
	var spec S
	if err := json.NewDecoder(in).Decode(&spec); err != nil {
		return fmt.Errorf("reading the host's spec: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, in)
		cancel()
	}()

	var mu sync.Mutex
	send := func(message Message) {
		mu.Lock()
		defer mu.Unlock()
		_ = json.NewEncoder(out).Encode(message) // With the launcher dead there is nobody to tell.
	}
	err := run(ctx, spec, send)
	if err != nil {
		send(Message{Error: err.Error()})
	}
	return err
}
