//go:build e2e && linux

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capsize-e2e/capsize/internal/report"
)

// A usage is what one `capsize run` took.
type usage struct {
	took time.Duration
	// runner is the CPU time of the command's own process, and all includes what it started.
	runner, all time.Duration
	peakMiB     int
}

func (u usage) String() string {
	return fmt.Sprintf("%.0fs; the runner had %.1f%% of %.0f CPU-seconds, and at most %d MiB", u.took.Seconds(), 100*u.runner.Seconds()/u.all.Seconds(), u.all.Seconds(), u.peakMiB)
}

func withCapsize(ctx context.Context, count, width int) (u usage) {
	dir := GinkgoT().TempDir()
	cmd := exec.CommandContext(ctx, executable, "run", "teardown/clean/plain", "--artifacts="+dir, fmt.Sprint("--repeat=", count), fmt.Sprint("--parallel=", width))
	cmd.Stdout = GinkgoWriter
	started := time.Now()
	Expect(cmd.Start()).To(Succeed())
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	// What the kernel reports of an ended process includes its children, so its own share is read while it lives.
	for {
		select {
		case <-time.After(200 * time.Millisecond):
			u.sample(cmd.Process.Pid)
		case err := <-exited:
			Expect(err).NotTo(HaveOccurred())
			var r report.Report
			data, _ := os.ReadFile(filepath.Join(dir, "report.json"))
			Expect(json.Unmarshal(data, &r)).To(Succeed())
			u.took, u.all = time.Since(started)-time.Duration(r.StartSeconds*float64(time.Second)), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			return u
		}
	}
}

func (u *usage) sample(pid int) {
	const ticksPerSecond, userField, systemField = 100, 13, 14
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(string(stat)); len(fields) > systemField {
		user, _ := strconv.Atoi(fields[userField])
		system, _ := strconv.Atoi(fields[systemField])
		u.runner = time.Duration(user+system) * time.Second / ticksPerSecond
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, _ = fmt.Sscan(peak, &kib)
	u.peakMiB = max(u.peakMiB, kib>>10)
}
