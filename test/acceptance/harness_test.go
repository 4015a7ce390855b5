//go:build e2e && linux

package acceptance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
)

// An invocation is bin/capsize, running in a folder of its own, which is also its TMPDIR.
type invocation struct {
	*testing.T
	cmd *exec.Cmd
	dir string

	mu     sync.Mutex
	output bytes.Buffer
}

// prepare makes an invocation with some files beside it.
func prepare(t *testing.T, files map[string]string, args ...string) *invocation {
	if len(args) > 0 && args[0] == "run" {
		args = append([]string{"run", "-v"}, args[1:]...) // Tests wait for its steps.
	}
	r := &invocation{T: t, dir: t.TempDir(), cmd: exec.CommandContext(t.Context(), binary(t), args...)}
	for name, content := range files {
		check(t, os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o700))
	}
	// Whatever opened the user's kubeconfig would block on this pipe for ever.
	trap := filepath.Join(t.TempDir(), "kubeconfig")
	check(t, syscall.Mkfifo(trap, 0o600))
	r.cmd.Dir = r.dir
	r.cmd.Env = append(os.Environ(), "TMPDIR="+r.dir, "KUBECONFIG="+trap)
	r.cmd.Stdout = r
	r.cmd.Stderr = r
	r.cmd.WaitDelay = time.Second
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

func (r *invocation) awaitOutput(text string) {
	r.Helper()
	eventually(r.T, patience, func() error {
		if strings.Contains(r.text(), text) {
			return nil
		}
		// It may have printed the text, and ended, since the look above.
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

// kubeconfig is the file that `up --kubeconfig-out=out` writes.
func (r *invocation) kubeconfig() string { return filepath.Join(r.dir, "out") }

// client waits for the cluster of `up`, and connects to it.
func (r *invocation) client() client.Client {
	r.awaitOutput("ready;")
	config, err := clientcmd.BuildConfigFromFlags("", r.kubeconfig())
	check(r.T, err)
	config.WarningHandler = rest.NoWarnings{}
	c, err := client.New(config, client.Options{})
	check(r.T, err)
	return client.WithFieldValidation(c, metav1.FieldValidationStrict)
}

func (r *invocation) interrupt() {
	check(r.T, r.cmd.Process.Signal(os.Interrupt))
	r.expectExit(0)
}

// terminate sends SIGTERM. The limit is loose, since a run that ignores it goes on for minutes.
func (r *invocation) terminate() {
	r.Helper()
	check(r.T, r.cmd.Process.Signal(syscall.SIGTERM))
	kill := time.AfterFunc(20*time.Second, func() { _ = r.cmd.Process.Kill() })
	defer kill.Stop()
	r.expectExit(3)
}

func (r *invocation) expectOutput(texts ...string) {
	r.Helper()
	for _, text := range texts {
		if !strings.Contains(r.text(), text) {
			r.Errorf("%q was not printed", text)
		}
	}
}

// result returns the first result of a scenario, with any provider unless one is named.
func (r *invocation) result(scenario string, provider ...string) framework.Result {
	r.Helper()
	for _, result := range r.report().Results {
		if result.Scenario == scenario && (len(provider) == 0 || result.Provider == provider[0]) {
			return result
		}
	}
	r.Fatalf("%s has no result", scenario)
	return framework.Result{}
}

// expectVerdicts is given, for each scenario, how its "VERDICT REASON" must begin.
func (r *invocation) expectVerdicts(want map[string]string) {
	r.Helper()
	for scenario, text := range want {
		result := r.result(scenario)
		if !strings.HasPrefix(string(result.Verdict)+" "+result.Reason, text) {
			r.Errorf("want %q, got %s", text, report.Details(result))
		}
	}
}
