//go:build e2e && linux

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/procfs"

	"github.com/capsize-e2e/capsize/internal/report"
)

// A usage is what one `capsize run` took.
type usage struct {
	took time.Duration
	// runner is the CPU time of the command's own process, and all includes what it started.
	runner, all  time.Duration
	peakMiB      int
	inconclusive bool
}

func (u usage) String() string {
	if u.inconclusive {
		return "inconclusive"
	}
	share := 100 * u.runner.Seconds() / u.all.Seconds()
	const format = "%.0fs; the runner had %.1f%% of %.0f CPU-seconds, and at most %d MiB"
	return fmt.Sprintf(format, u.took.Seconds(), share, u.all.Seconds(), u.peakMiB)
}

func withCapsize(ctx context.Context, count, width int) usage {
	dir := GinkgoT().TempDir()
	cmd := exec.CommandContext(ctx, executable, "run", "teardown/clean/plain",
		"--artifacts="+dir, fmt.Sprint("--repeat=", count), fmt.Sprint("--parallel=", width))
	cmd.Stdout = GinkgoWriter
	started := time.Now()
	Expect(cmd.Start()).To(Succeed())
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()

	var u usage
	// What the kernel reports of an ended process includes its children, so its own share is read while it lives.
	for {
		select {
		case <-time.After(200 * time.Millisecond):
			u.sample(cmd.Process.Pid)
		case err := <-exited:
			u.inconclusive = cmd.ProcessState.ExitCode() == report.ExitInconclusive
			if !u.inconclusive {
				Expect(err).NotTo(HaveOccurred())
			}
			u.took = time.Since(started) - startTime(dir)
			u.all = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			return u
		}
	}
}

// startTime reads from a run's report how long its management cluster took to start.
func startTime(dir string) time.Duration {
	data, err := os.ReadFile(filepath.Join(dir, "report.json"))
	Expect(err).NotTo(HaveOccurred())
	var r report.Report
	Expect(json.Unmarshal(data, &r)).To(Succeed())
	return time.Duration(r.StartSeconds * float64(time.Second))
}

// sample keeps the last figures if the process has just ended.
func (u *usage) sample(pid int) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return
	}
	if stat, err := proc.Stat(); err == nil {
		u.runner = time.Duration(stat.CPUTime() * float64(time.Second))
	}
	if status, err := proc.NewStatus(); err == nil {
		u.peakMiB = max(u.peakMiB, int(status.VmHWM>>20))
	}
}
