//go:build e2e && linux

package acceptance

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// descendants maps the IDs of all that the runner started to their programs' names.
func (r *invocation) descendants() map[int]string {
	found := map[int]string{}
	for queue := []int{r.cmd.Process.Pid}; len(queue) > 0; queue = queue[1:] {
		for _, pid := range childrenOf(queue[0]) {
			program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
			found[pid] = filepath.Base(program)
			queue = append(queue, pid)
		}
	}
	return found
}

// childrenOf ignores errors, since a process may end at any moment.
func childrenOf(parent int) []int {
	var pids []int
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(field)
			pids = append(pids, pid)
		}
	}
	return pids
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
