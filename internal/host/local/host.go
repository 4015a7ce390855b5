// Package local runs a management cluster as processes.
//
// Host, on the machine's network, fetches the programs and opens two loopback
// listeners. It hands those to Supervise, a child in namespaces of its own,
// which runs everything else. They are the only ways in.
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

	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// capdPort is the first of the fixed ports of CAPD's in-memory backend.
const capdPort = "19000"

// A Layout is what Host tells Supervise.
type Layout struct {
	hostapi.Spec
	// Dir is private and holds the credentials and etcd's data.
	Dir       string
	Contained bool
	// Trial asks only whether containment works.
	Trial                              bool
	Etcd, APIServer, ControllerManager string
	Install                            []install.Provider
}

// Host runs a management cluster until ctx ends. supervisor is the command line that runs Supervise.
func Host(ctx context.Context, layout Layout, store *assets.Store, supervisor []string, send func(hostapi.Message)) (err error) {
	if layout.Etcd, err = store.Path(ctx, assets.Etcd()); err != nil {
		return err
	}
	if layout.APIServer, err = store.Path(ctx, assets.Kubernetes("kube-apiserver")); err != nil {
		return err
	}
	if layout.ControllerManager, err = store.Path(ctx, assets.Kubernetes("kube-controller-manager")); err != nil {
		return err
	}

	cmd := exec.Command(supervisor[0], supervisor[1:]...) //nolint:noctx // It stops when its input closes.
	var why error
	cmd.SysProcAttr, why = Containment(ctx, supervisor)
	if layout.Contained = why == nil; !layout.Contained {
		store.Progress("warning: no network namespace is to be had here (" + why.Error() + "). While this runs, the managers' webhooks, " +
			"and CAPD's in-memory clusters on ports " + capdPort + " and 20000 up, listen on every interface of this machine.")
		release, err := claimFixedPorts(ctx)
		if err != nil {
			return err
		}
		defer release()
	}
	for range 2 {
		file, err := loopbackListener()
		if err != nil {
			return err
		}
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	child, kubeconfig, err := hostapi.Launch(ctx, cmd, layout, store.Progress)
	for _, file := range cmd.ExtraFiles {
		_ = file.Close() // Left open here, they would accept connections after the supervisor died.
	}
	if err != nil {
		return err
	}
	send(hostapi.Message{Kubeconfig: kubeconfig})
	<-ctx.Done()
	return child.Stop()
}

// Containment finds attributes under which the supervisor gets a network of its own, or says why there are none.
// Only a trial can tell: some systems let a namespace be made and then refuse to configure it.
func Containment(ctx context.Context, supervisor []string) (*syscall.SysProcAttr, error) {
	if os.Getenv("CAPSIZE_CONTAINMENT") == "off" {
		return nil, errors.New("CAPSIZE_CONTAINMENT is off")
	}
	why := errors.New("this system has no namespaces")
	for _, attributes := range containments() {
		trial := exec.CommandContext(ctx, supervisor[0], supervisor[1:]...)
		trial.SysProcAttr, trial.Stdin = attributes, strings.NewReader(`{"Trial": true}`)
		if why = trial.Run(); why == nil {
			return attributes, nil
		}
	}
	return nil, why
}

// claimFixedPorts fails if another run has CAPD's ports, or is starting and soon will.
func claimFixedPorts(ctx context.Context) (release func(), err error) {
	lock := flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("capsize-%d-port-%s.lock", os.Getuid(), capdPort)))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = errors.New("another run has claimed it")
	}
	if err == nil {
		var listener net.Listener
		if listener, err = (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:"+capdPort); err == nil {
			return func() { _ = lock.Close() }, listener.Close()
		}
	}
	_ = lock.Close()
	return nil, fmt.Errorf("port %s is in use, and without network namespaces only one run at a time can have it: %w", capdPort, err)
}

func loopbackListener() (*os.File, error) {
	listener, err := install.ListenOnLoopback()
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	return listener.File()
}
