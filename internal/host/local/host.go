// Package local runs a management cluster as processes.
//
// Host, on the machine's network, fetches the programs and opens loopback listeners:
// one for each API server, one for its own commands, and one for each helper. It hands those to
// Supervise, a child in namespaces of its own, which runs everything else. They are the only ways in.
package local

import (
	"context"
	"os"
	"os/exec"

	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// The descriptors under which Supervise inherits the listeners.
const (
	apiFD         = 3
	commandsFD    = 4
	secondAPIFD   = 5
	firstHelperFD = 6
)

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

	cloudProxyPort int
}

// Host runs a management cluster until ctx ends. supervisor is the command line that runs Supervise.
func Host(
	ctx context.Context, layout Layout, store *assets.Store, supervisor []string, send func(hostapi.Message),
) error {
	if err := layout.findControlPlane(ctx, store); err != nil {
		return err
	}
	attributes, warning := layout.containment(ctx, supervisor)
	layout.Contained = warning == ""
	if !layout.Contained {
		store.Progress(warning)
		lock, err := claimFixedPorts(ctx)
		if err != nil {
			return err
		}
		defer lock.Close()
	}

	cmd := exec.Command(supervisor[0], supervisor[1:]...) //nolint:noctx // It stops when its input closes.
	cmd.SysProcAttr = attributes
	child, kubeconfig, err := launchSupervisor(ctx, cmd, layout, store.Progress)
	if err != nil {
		return err
	}
	send(hostapi.Message{Kubeconfig: kubeconfig})
	<-ctx.Done()
	return child.Stop()
}

// findControlPlane fills in the paths of the control plane's programs, fetching those that the cache lacks.
func (l *Layout) findControlPlane(ctx context.Context, store *assets.Store) error {
	var err error
	l.Etcd, err = store.Path(ctx, assets.Etcd())
	if err != nil {
		return err
	}
	l.APIServer, err = store.Path(ctx, assets.Kubernetes("kube-apiserver"))
	if err != nil {
		return err
	}
	l.ControllerManager, err = store.Path(ctx, assets.Kubernetes("kube-controller-manager"))
	return err
}

// launchSupervisor hands over the listeners. It closes its own copies,
// which would accept connections after the supervisor died.
func launchSupervisor(
	ctx context.Context, cmd *exec.Cmd, layout Layout, progress func(string),
) (*hostapi.Child, string, error) {
	api, err := loopbackListener()
	if err != nil {
		return nil, "", err
	}
	defer api.Close()
	commands, err := loopbackListener()
	if err != nil {
		return nil, "", err
	}
	defer commands.Close()
	secondAPI, err := loopbackListener()
	if err != nil {
		return nil, "", err
	}
	defer secondAPI.Close()
	cmd.ExtraFiles = []*os.File{api, commands, secondAPI}

	helpers, err := layout.reserveHelperPorts()
	defer closeAll(helpers)
	if err != nil {
		return nil, "", err
	}
	if layout.Contained {
		cmd.ExtraFiles = append(cmd.ExtraFiles, helpers...)
	} else {
		closeAll(helpers)
	}
	return hostapi.Launch(ctx, cmd, layout, progress)
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

func loopbackListener() (*os.File, error) {
	listener, err := install.ListenOnLoopback()
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	return listener.File()
}
