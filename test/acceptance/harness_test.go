//go:build e2e && linux

package acceptance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/report"
)

const patience = 10 * time.Minute

// An invocation is bin/capsize, running in a folder of its own, which is also its TMPDIR.
type invocation struct {
	*testing.T
	cmd *exec.Cmd
	dir string

	mu     sync.Mutex
	output bytes.Buffer
}

func binary(t *testing.T) string {
	path, err := filepath.Abs("../../bin/capsize")
	check(t, err)
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// prepare makes an invocation with some files beside it.
func prepare(t *testing.T, files map[string]string, args ...string) *invocation {
	r := &invocation{T: t, dir: t.TempDir(), cmd: exec.CommandContext(t.Context(), binary(t), args...)}
	for name, content := range files {
		check(t, os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o700))
	}
	// Whatever opened the user's kubeconfig would block on this pipe for ever.
	trap := filepath.Join(t.TempDir(), "kubeconfig")
	check(t, syscall.Mkfifo(trap, 0o600))
	r.cmd.Dir, r.cmd.Env = r.dir, append(os.Environ(), "TMPDIR="+r.dir, "KUBECONFIG="+trap)
	r.cmd.Stdout, r.cmd.Stderr, r.cmd.WaitDelay = r, r, time.Second
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(r.text())
		}
	})
	return r
}

func (r *invocation) start(env ...string) *invocation {
	r.cmd.Env = append(r.cmd.Env, env...)
	check(r.T, r.cmd.Start())
	return r
}

func (r *invocation) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.Write(p)
}

func (r *invocation) text() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.String()
}

func eventually(t *testing.T, limit time.Duration, attempt func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	check(t, kube.Poll(ctx, 50*time.Millisecond, func(context.Context) error { return attempt() }))
}

func (r *invocation) awaitOutput(text string) {
	r.Helper()
	eventually(r.T, patience, func() error {
		if strings.Contains(r.text(), text) {
			return nil
		}
		if !alive(r.cmd.Process.Pid) && !strings.Contains(r.text(), text) {
			r.Fatalf("it ended without printing %q", text)
		}
		return fmt.Errorf("%q was not printed", text)
	})
}

func (r *invocation) expectExit(status int) {
	r.Helper()
	_ = r.cmd.Wait()
	if got := r.cmd.ProcessState.ExitCode(); got != status {
		r.Fatalf("exit status %d, want %d", got, status)
	}
}

func (r *invocation) report() (saved report.Report) {
	r.Helper()
	data, err := os.ReadFile(filepath.Join(r.dir, "_artifacts", "report.json"))
	check(r.T, err)
	check(r.T, json.Unmarshal(data, &saved))
	return saved
}

// descendants maps the IDs of all that the runner started to their programs' names.
func (r *invocation) descendants() map[int]string {
	found := map[int]string{}
	for queue := []int{r.cmd.Process.Pid}; len(queue) > 0; queue = queue[1:] {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", queue[0]))
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for field := range strings.FieldsSeq(string(children)) {
				pid, _ := strconv.Atoi(field)
				program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
				found[pid], queue = filepath.Base(program), append(queue, pid)
			}
		}
	}
	return found
}

func (r *invocation) signal(program string, signal syscall.Signal) {
	r.Helper()
	for pid, name := range r.descendants() {
		if name == program {
			check(r.T, syscall.Kill(pid, signal))
			return
		}
	}
	r.Fatalf("%s is not running", program)
}

func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func (r *invocation) expectGone(processes map[int]string) {
	r.Helper()
	if len(processes) < 9 {
		r.Fatalf("too few processes were running: %v", processes)
	}
	eventually(r.T, 30*time.Second, func() error {
		var errs []error
		for pid, name := range processes {
			if alive(pid) {
				errs = append(errs, fmt.Errorf("%s is still running", name))
			}
		}
		if left, _ := filepath.Glob(filepath.Join(r.dir, "capsize-*", "kubeconfig")); len(left) > 0 {
			errs = append(errs, fmt.Errorf("%s is still there", left))
		}
		return errors.Join(errs...)
	})
}
