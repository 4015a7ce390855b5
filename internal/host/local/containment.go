package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

// capdPort is the first of the fixed ports of CAPD's in-memory backend.
const capdPort = "19000"

// Containment finds attributes under which the supervisor gets a network of its own, or says why there are none.
// Only a trial can tell: some systems let a namespace be made and then refuse to configure it.
func Containment(ctx context.Context, supervisor []string) (*syscall.SysProcAttr, error) {
	if os.Getenv("CAPSIZE_CONTAINMENT") == "off" {
		return nil, errors.New("CAPSIZE_CONTAINMENT is off")
	}
	err := errors.New("this system has no namespaces")
	for _, attributes := range containments() {
		trial := exec.CommandContext(ctx, supervisor[0], supervisor[1:]...)
		trial.SysProcAttr = attributes
		trial.Stdin = strings.NewReader(`{"Trial": true}`)
		err = trial.Run()
		if err == nil {
			return attributes, nil
		}
	}
	return nil, err
}

// containment returns the supervisor's attributes or, if it is to share this machine's network, a warning.
func (l *Layout) containment(ctx context.Context, supervisor []string) (_ *syscall.SysProcAttr, warning string) {
	const exposed = "While this runs, the managers' webhooks, and CAPD's in-memory clusters on ports " + capdPort +
		" and 20000 up, listen on every interface of this machine."
	if l.RealCloud {
		return nil, "warning: with --real-cloud the managers share this machine's network. " + exposed
	}
	attributes, err := Containment(ctx, supervisor)
	if err != nil {
		return nil, fmt.Sprintf("warning: no network namespace is to be had here (%v). %s", err, exposed)
	}
	return attributes, ""
}

// claimFixedPorts fails if another run has CAPD's ports, or is starting and soon will. Closing the lock frees them.
func claimFixedPorts(ctx context.Context) (*flock.Flock, error) {
	name := fmt.Sprintf("capsize-%d-port-%s.lock", os.Getuid(), capdPort)
	lock := flock.New(filepath.Join(os.TempDir(), name))
	if err := lockFreePort(ctx, lock); err != nil {
		_ = lock.Close()
		return nil, fmt.Errorf("port %s is in use, and without network namespaces "+
			"only one run at a time can have it: %w", capdPort, err)
	}
	return lock, nil
}

func lockFreePort(ctx context.Context, lock *flock.Flock) error {
	locked, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return errors.New("another run has claimed it")
	}
	var config net.ListenConfig
	listener, err := config.Listen(ctx, "tcp", "127.0.0.1:"+capdPort)
	if err != nil {
		return err
	}
	return listener.Close()
}
