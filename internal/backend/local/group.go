package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/capsize-e2e/capsize/internal/input"
	"github.com/capsize-e2e/capsize/internal/process"
	"github.com/capsize-e2e/capsize/internal/redact"
)

const (
	maxCrashes   = 3
	restartDelay = time.Second
)

// A program is one long-running process.
type program struct {
	name, log, path, dir string
	args, env            []string
	// restart marks a controller, which is started again when it exits, as its pod would be.
	restart bool
}

// A group runs programs. Its context ends, with the cause, when one is lost for good.
type group struct {
	ctx      context.Context
	fail     context.CancelCauseFunc
	running  sync.WaitGroup
	redactor *redact.Redactor

	mu      sync.Mutex
	kills   map[string]chan chan struct{}
	crashes []string
}

func newGroup(ctx context.Context, redactor *redact.Redactor) *group {
	g := &group{redactor: redactor, kills: map[string]chan chan struct{}{}}
	g.ctx, g.fail = context.WithCancelCause(ctx)
	return g
}

func (g *group) start(p program) {
	kills := make(chan chan struct{})
	if p.restart {
		g.mu.Lock()
		g.kills[p.name] = kills
		g.mu.Unlock()
	}
	g.running.Go(func() { g.fail(g.keepRunning(p, kills)) })
}

func (g *group) keepRunning(p program, kills <-chan chan struct{}) error {
	if err := os.MkdirAll(filepath.Dir(p.log), 0o755); err != nil {
		return fmt.Errorf("making the log folder of %s: %w", p.name, err)
	}
	file, err := os.Create(p.log)
	if err != nil {
		return fmt.Errorf("making the log of %s: %w", p.name, err)
	}
	defer file.Close()
	log := g.redactor.Writer(file)
	for crashes := 0; ; {
		cmd := process.Command(g.ctx, p.path, p.args...)
		// A fresh environment keeps the user's kubeconfig, proxies and credentials out.
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, p.env, log, log
		if err := cmd.Start(); err != nil {
			return fmt.Errorf("starting %s: %w", p.name, err)
		}
		exited := make(chan struct{})
		go func() { _ = cmd.Wait(); _ = log.Flush(); close(exited) }()
		select {
		case dead := <-kills:
			_ = cmd.Process.Kill()
			<-exited
			close(dead)
		case <-exited:
			if crashes++; !p.restart || crashes > maxCrashes || g.ctx.Err() != nil {
				return fmt.Errorf("%s died (%s); its log, %s, ends:\n%s", p.name, cmd.ProcessState, p.log, process.TailFile(p.log))
			}
			g.mu.Lock()
			g.crashes = append(g.crashes, p.name)
			g.mu.Unlock()
		}
		select {
		case <-time.After(restartDelay):
		case <-g.ctx.Done():
			return nil
		}
	}
}

func (g *group) stop() {
	g.fail(errors.New("the management cluster was stopped"))
	g.running.Wait()
}

// Kill implements control.Cluster.
func (g *group) Kill(ctx context.Context, name string) error {
	g.mu.Lock()
	kills, names := g.kills[name], input.Keys(g.kills)
	g.mu.Unlock()
	if kills == nil {
		return input.Unknown("controller", name, names)
	}
	dead := make(chan struct{})
	select {
	case kills <- dead:
		<-dead
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Crashes implements control.Cluster.
func (g *group) Crashes(context.Context) ([]string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.crashes), nil
}

// Wait implements control.Cluster.
func (g *group) Wait(ctx context.Context) error {
	select {
	case <-g.ctx.Done():
		return context.Cause(g.ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
