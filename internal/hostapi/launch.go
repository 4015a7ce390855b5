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
	cmd      *exec.Cmd
	lifeline io.Closer
	messages *json.Decoder
	stderr   bytes.Buffer
}

// Launch starts a host, sends it its spec and waits for the path of its kubeconfig.
func Launch[S any](ctx context.Context, cmd *exec.Cmd, spec S, progress func(string)) (*Child, string, error) {
	c := &Child{cmd: cmd}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	// In a group of its own it outlives Ctrl-C long enough to clean up.
	cmd.SysProcAttr.Setpgid = true
	cmd.Stderr = &c.stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, "", fmt.Errorf("starting %s: %w", cmd.Path, err)
	}
	if err := cmd.Start(); err != nil {
		return nil, "", fmt.Errorf("starting %s: %w", cmd.Path, err)
	}
	c.lifeline, c.messages = stdin, json.NewDecoder(stdout)
	defer context.AfterFunc(ctx, func() { _ = stdin.Close() })()

	err := json.NewEncoder(stdin).Encode(spec)
	for err == nil {
		var m Message
		if err = c.messages.Decode(&m); err != nil {
			break
		}
		switch {
		case m.Kubeconfig != "":
			return c, m.Kubeconfig, nil
		case m.Error != "":
			_ = c.Stop()
			return nil, "", cmp.Or(context.Cause(ctx), errors.New(m.Error))
		}
		progress(m.Progress)
	}
	stopErr := c.Stop()
	return nil, "", cmp.Or(context.Cause(ctx), stopErr, fmt.Errorf("the host ended early: %w", err))
}

// Stop tells the host to take everything down, and waits until it has.
func (c *Child) Stop() error {
	_ = c.lifeline.Close()
	return c.Wait()
}

// Wait blocks until the host exits.
func (c *Child) Wait() error {
	var errs []error
	for m := (Message{}); c.messages.Decode(&m) == nil; m = (Message{}) {
		if m.Error != "" {
			errs = append(errs, errors.New(m.Error))
		}
	}
	if err := c.cmd.Wait(); err != nil && len(errs) == 0 {
		return fmt.Errorf("the management cluster's host: %w: %s", err, strings.TrimSpace(c.stderr.String()))
	}
	return errors.Join(errs...)
}

// Serve is the other side of Launch. It reads a spec and calls run, with a context
// that ends when the launcher stops it or dies.
func Serve[S any](ctx context.Context, in io.Reader, out io.Writer, run func(ctx context.Context, spec S, send func(Message)) error) error {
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
	send := func(m Message) {
		mu.Lock()
		defer mu.Unlock()
		_ = json.NewEncoder(out).Encode(m) // With the launcher dead there is nobody to tell.
	}
	err := run(ctx, spec, send)
	if err != nil {
		send(Message{Error: err.Error()})
	}
	return err
}
