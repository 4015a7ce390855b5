package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/capsize-e2e/capsize/internal/crashes"
	"github.com/capsize-e2e/capsize/internal/sys/process"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

const (
	// A manager is in a crash loop after loopExits exits in a row, each within shortLife of its start.
	loopExits = 4
	shortLife = 10 * time.Second

	restartDelay = time.Second
)

// A program is one long-running process.
type program struct {
	name, log, path, dir string
	args, env            []string
	// site is empty in the first management cluster, and install.SecondPrefix in the second.
	site string
	// restart marks a controller, which is started again when it exits, as its pod would be.
	restart bool
	// watched is set for a provider's program, whose crashes are listed.
	watched *crashes.Manager
	// network and started are optional.
	network *network
	started *startTime
}

func (p program) launch(ctx context.Context, cmd *exec.Cmd) error {
	if p.started != nil {
		p.started.Store(new(time.Now()))
	}
	if p.network != nil {
		return p.network.do(ctx, cmd.Start)
	}
	return cmd.Start()
}

// key tells a program from its namesake in the other management cluster.
func (p program) key() string { return p.site + p.name }

// A killRequest asks for a program's death.
type killRequest struct {
	// dead is closed once it has died.
	dead chan struct{}
	// resume, if set, keeps it down until that is closed.
	resume <-chan struct{}
}

// A group runs programs. Its context ends, with the cause, when one is lost for good.
type group struct {
	ctx      context.Context
	fail     context.CancelCauseFunc
	running  sync.WaitGroup
	redactor *redact.Redactor
	// opened holds the paths of the logs so far.
	opened sync.Map
	// Tests shorten these.
	shortLife, restartDelay time.Duration

	mu sync.Mutex
	// kills reaches the programs that may be killed, by name.
	kills map[string]chan killRequest
	// logs are those of the managers that run, by path. crashes are of the ones that have ended.
	logs    map[string]*crashes.Log
	crashes []timeline.Crash
}

func newGroup(ctx context.Context, redactor *redact.Redactor) *group {
	g := &group{
		redactor:     redactor,
		shortLife:    shortLife,
		restartDelay: restartDelay,
		kills:        map[string]chan killRequest{},
		logs:         map[string]*crashes.Log{},
	}
	g.ctx, g.fail = context.WithCancelCause(ctx)
	return g
}

func (g *group) start(p program) {
	kills := make(chan killRequest)
	if p.restart {
		g.mu.Lock()
		g.kills[p.key()] = kills
		g.mu.Unlock()
	}
	g.running.Go(func() { g.fail(g.keepRunning(p, kills)) })
}

func (g *group) keepRunning(p program, kills <-chan killRequest) error {
	file, err := g.openLogOf(p)
	if err != nil {
		return fmt.Errorf("making the log of %s: %w", p.key(), err)
	}
	defer file.Close()
	quickExits := 0
	for {
		started := time.Now()
		exit, resume, err := g.runOnce(p, file, kills)
		if err != nil {
			return err
		}
		quickExits++
		if exit.Killed || exit.At.Sub(started) > g.shortLife {
			quickExits = 0
		}
		if !p.restart || quickExits == loopExits {
			return fmt.Errorf("%s died (%s); %s", p.key(), exit.How, describeLog(p.log))
		}
		if resume != nil {
			select {
			case <-resume:
				continue
			case <-g.ctx.Done():
				return nil
			}
		}
		select {
		case <-time.After(g.restartDelay):
		case <-g.ctx.Done():
			return nil
		}
	}
}

// openLogOf empties an earlier run's log. A program that takes another's place in this run adds to that one's.
func (g *group) openLogOf(p program) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(p.log), 0o755); err != nil {
		return nil, err
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if _, opened := g.opened.LoadOrStore(p.log, true); !opened {
		flags |= os.O_TRUNC
	}
	return os.OpenFile(p.log, flags, 0o666)
}

// runOnce runs a program until it exits or is killed. resume is that of the request that killed it.
func (g *group) runOnce(
	p program, file io.Writer, kills <-chan killRequest,
) (exit crashes.Exit, resume <-chan struct{}, err error) {
	log := g.redactor.Writer(io.MultiWriter(g.watch(p), file))
	cmd := process.Command(g.ctx, p.path, p.args...)
	// A fresh environment keeps the user's kubeconfig, proxies and credentials out.
	cmd.Env = p.env
	cmd.Dir = p.dir
	cmd.Stdout = log
	cmd.Stderr = log
	if err := p.launch(g.ctx, cmd); err != nil {
		return exit, nil, fmt.Errorf("starting %s: %w", p.key(), err)
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		_ = log.Flush()
		close(exited)
	}()

	var intended bool
	select {
	case request := <-kills:
		defer close(request.dead)
		resume = request.resume
		intended = true
		_ = cmd.Process.Kill()
		<-exited
	case <-exited:
		intended = g.ctx.Err() != nil
	}
	// It may have exited by itself just before the signal.
	status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
	killed := intended && status.Signal() == syscall.SIGKILL
	exit = crashes.Exit{At: time.Now(), How: cmd.ProcessState.String(), Killed: killed}
	g.recordExit(p, exit)
	return exit, resume, nil
}

// watch returns the writer that looks for panics in a program that is about to start.
func (g *group) watch(p program) io.Writer {
	if p.watched == nil {
		return io.Discard
	}
	manager := *p.watched
	manager.Instance = fmt.Sprint(time.Now().UnixNano())
	log := crashes.NewLog(manager, g.redactor.Text)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.logs[p.log] = log
	return log
}

func (g *group) recordExit(p program, exit crashes.Exit) {
	if p.watched == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.crashes = append(g.crashes, g.logs[p.log].Ended(exit)...)
	delete(g.logs, p.log)
}

func (g *group) stop() {
	g.fail(errors.New("the management cluster was stopped"))
	g.running.Wait()
}

// kill returns once the program with a key is dead. It is started again soon or, given resume, when that is closed.
func (g *group) kill(ctx context.Context, key string, resume <-chan struct{}) error {
	g.mu.Lock()
	kills := g.kills[key]
	g.mu.Unlock()
	request := killRequest{dead: make(chan struct{}), resume: resume}
	select {
	case kills <- request:
		<-request.dead
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Crashes implements hostapi.Cluster.
func (g *group) Crashes(_ context.Context, since time.Time) ([]timeline.Crash, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	all := crashes.Since(g.crashes, since)
	for _, log := range g.logs {
		all = append(all, log.Panics()...)
	}
	return crashes.Since(all, since), nil
}

// Wait implements hostapi.Cluster.
func (g *group) Wait(ctx context.Context) error {
	select {
	case <-g.ctx.Done():
		return context.Cause(g.ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
