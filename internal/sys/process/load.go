package process

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// Only Linux reports these. Elsewhere they are zero, and so no load ever earns a scenario more time.

// CPUWaited returns for how long, so far, some task has waited for a CPU.
// In a container it does not fall back on the host's figure.
func CPUWaited(inContainer bool) time.Duration {
	if waited, ok := cgroupCPUWaited(); ok || inContainer {
		return waited
	}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0
	}
	pressure, err := proc.PSIStatsForResource("cpu")
	if err != nil || pressure.Some == nil {
		return 0
	}
	return time.Duration(pressure.Some.Total) * time.Microsecond
}

// cgroupCPUWaited also counts the time that a container was held to its CPU limit. procfs does not read it.
func cgroupCPUWaited() (waited time.Duration, ok bool) {
	text, err := os.ReadFile("/sys/fs/cgroup/cpu.pressure")
	if err != nil {
		return 0, false
	}
	_, total, _ := strings.Cut(string(text), "total=")
	var microseconds int64
	if _, err := fmt.Sscanf(total, "%d", &microseconds); err != nil {
		return 0, false
	}
	return time.Duration(microseconds) * time.Microsecond, true
}

// InContainer reports whether the control groups under a root are only a part of the machine's.
func InContainer(root fs.FS) bool {
	// Each of these is in every group but the machine's own root. The second is for version 1.
	for _, file := range []string{"sys/fs/cgroup/cgroup.type", "sys/fs/cgroup/pids/pids.max"} {
		if _, err := fs.Stat(root, file); err == nil {
			return true
		}
	}
	return false
}

// RunnableThreads counts those of the whole machine.
func RunnableThreads() int { return int(kernelStat().ProcessesRunning) }

// MachineCores counts all the machine's CPUs, as RunnableThreads does, and not only those that this process may use.
func MachineCores() int { return len(kernelStat().CPU) }

func kernelStat() procfs.Stat {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return procfs.Stat{}
	}
	stat, _ := proc.Stat()
	return stat
}

// BootID identifies the running kernel. Containers on one machine have the same.
func BootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}
