package console

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/sys/process"
)

// SocketVariable names the environment variable that tells a suite where to send its news. Ginkgo keeps what
// its parallel processes print until their specs end, so that cannot carry it.
const SocketVariable = "CAPSIZE_CONSOLE"

// News is one thing that a suite has to show.
type News struct {
	Planned int    `json:",omitempty"`
	Text    string `json:",omitempty"`
	// Step has only its provider and its scenario.
	Step   *framework.Result `json:",omitempty"`
	Result *framework.Result `json:",omitempty"`
	// Failure says why a spec or the suite fails, where no result does.
	Failure string `json:",omitempty"`
	// Report comes last, and Text with it.
	Report *report.Report `json:",omitempty"`
}

// Send returns once the news has been shown. It reports false if nobody listens.
func Send(ctx context.Context, news News) bool {
	socket := os.Getenv(SocketVariable)
	if socket == "" {
		return false
	}
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "unix", socket)
	if err != nil {
		return false
	}
	defer conn.Close()
	if err := json.NewEncoder(conn).Encode(news); err != nil {
		return false
	}
	_, err = io.Copy(io.Discard, conn)
	return err == nil
}

// A relay shows the news of a suite.
type relay struct {
	console *Console
	out     io.Writer

	mu sync.Mutex
	// explained means that something has been shown that would fail the suite.
	explained bool
}

// Follow runs Ginkgo with its own output in a log, and shows what the suite sends. The end of ctx interrupts Ginkgo.
func Follow(ctx context.Context, out io.Writer, logFile string, command []string) (exitStatus int, err error) {
	dir, err := os.MkdirTemp("", "capsize")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	var config net.ListenConfig
	listener, err := config.Listen(ctx, "unix", filepath.Join(dir, "console"))
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	if err := os.MkdirAll(filepath.Dir(logFile), 0o755); err != nil {
		return 0, err
	}
	log, err := os.Create(logFile)
	if err != nil {
		return 0, err
	}
	defer log.Close()

	r := &relay{console: New(out, false), out: out}
	go r.serve(listener)
	ginkgo := process.Command(ctx, command[0], command[1:]...)
	ginkgo.Env = append(os.Environ(), SocketVariable+"="+listener.Addr().String())
	ginkgo.Stdout, ginkgo.Stderr = log, log
	// As on Ctrl-C, all its processes are told, and take as long as they need to clean up.
	ginkgo.Cancel = func() error { return syscall.Kill(-ginkgo.Process.Pid, syscall.SIGINT) }
	ginkgo.WaitDelay = 0
	err = ginkgo.Run()
	r.console.Stop()
	if err == nil {
		return 0, nil
	}
	if ginkgo.ProcessState == nil {
		return 0, err
	}
	r.explainFailure(logFile)
	return max(ginkgo.ProcessState.ExitCode(), 1), nil
}

func (r *relay) serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		var news News
		if json.NewDecoder(conn).Decode(&news) == nil {
			r.show(news)
		}
		conn.Close()
	}
}

func (r *relay) show(news News) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case news.Report != nil:
		r.console.Stop()
		fmt.Fprint(r.out, "\n"+news.Report.Summary(r.console.style)+report.Plain(news.Text))
		r.explained = r.explained || news.Report.Error != "" || news.Report.Troubles(report.Style{}) != ""
	case news.Failure != "":
		r.console.Say(news.Failure)
		r.explained = true
	case news.Result != nil:
		r.console.Finish(*news.Result)
	case news.Step != nil:
		r.console.Step(news.Step.Provider, news.Step.Scenario, "")
	case news.Text != "":
		r.console.Say(news.Text)
	default:
		r.console.Plan(news.Planned)
	}
}

func (r *relay) explainFailure(logFile string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.explained {
		fmt.Fprintln(r.out, report.Plain(process.TailFile(logFile)))
	}
	fmt.Fprintln(r.out, "The suite failed. All that Ginkgo printed is in "+logFile)
}
