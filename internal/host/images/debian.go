package images

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/capsize-e2e/capsize/internal/sys/process"
)

// suite is the release of Debian.
const suite = "bookworm"

// debian makes a root file system as a tar file. The options are mmdebstrap's.
func debian(ctx context.Context, out string, env []string, options ...string) error {
	if _, err := exec.LookPath("mmdebstrap"); err != nil {
		return errors.New("mmdebstrap is missing: apt-get install mmdebstrap")
	}
	args := slices.Concat(options, []string{
		"--dpkgopt=path-exclude=/usr/share/doc/*",
		"--dpkgopt=path-exclude=/usr/share/man/*",
		"--dpkgopt=path-exclude=/usr/share/locale/*",
		suite,
		out,
	})
	cmd := process.Command(ctx, "mmdebstrap", args...)
	// SIGTERM lets it unmount what it has mounted.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = time.Minute
	cmd.Env = append(os.Environ(), env...)
	_, err := process.Output(cmd)
	return err
}
