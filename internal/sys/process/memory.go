package process

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// AvailableMiB is how much memory new processes could have. It is 0 where that cannot be told, as on macOS.
func AvailableMiB() int {
	available, err := availableBytes(procfs.DefaultMountPoint, "/sys/fs/cgroup")
	if err != nil {
		return 0
	}
	return int(available >> 20)
}

func availableBytes(procDir, cgroupDir string) (uint64, error) {
	proc, err := procfs.NewFS(procDir)
	if err != nil {
		return 0, fmt.Errorf("opening %s: %w", procDir, err)
	}
	meminfo, err := proc.Meminfo()
	if err != nil {
		return 0, fmt.Errorf("reading meminfo: %w", err)
	}
	if meminfo.MemAvailableBytes == nil {
		return 0, errors.New("meminfo has no MemAvailable")
	}
	available := *meminfo.MemAvailableBytes

	// In a container, meminfo is still the whole machine's. These are the limits of cgroup v2 and v1.
	for _, file := range []string{"memory.max", "memory/memory.limit_in_bytes"} {
		if limit, ok := cgroupLimit(filepath.Join(cgroupDir, file)); ok {
			available = min(available, limit)
		}
	}
	return available, nil
}

// cgroupLimit returns false if there is no limit: the file is absent, or it says "max".
func cgroupLimit(path string) (uint64, bool) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, false
	}
	limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
	return limit, err == nil
}
