//go:build e2e && linux

package acceptance

import (
	"os"
	"testing"

	"github.com/capsize-e2e/capsize/internal/sys/process"
)

// A shell runs programs to their end, in one folder and environment.
type shell struct {
	*testing.T
	dir string
	env []string
}

func (s shell) try(args ...string) (string, error) {
	cmd := process.Command(s.Context(), "env", args...) // So that the program is looked for on s.env's PATH.
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), s.env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s shell) run(args ...string) string {
	s.Helper()
	out, err := s.try(args...)
	if err != nil {
		s.Fatalf("%s: %v\n%s", args, err, out)
	}
	return out
}
