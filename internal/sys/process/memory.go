package process

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// AvailableMiB is how much memory new processes could have. It is 0 where that cannot be told.
func AvailableMiB() int {
	meminfo, _ := os.ReadFile("/proc/meminfo")
	_, available, _ := strings.Cut(string(meminfo), "MemAvailable:")
	var kib int
	_, _ = fmt.Sscan(available, &kib)
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(path)
		if limit, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			kib = min(kib, limit>>10)
		}
	}
	return kib >> 10
}
