package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
	"github.com/capsize-e2e/capsize/internal/sys/relay"
)

const startLimit = 4 * time.Minute

// Supervise starts the cluster's processes and keeps them until ctx ends.
func Supervise(ctx context.Context, layout Layout, send func(hostapi.Message)) error {
	if layout.Contained || layout.Trial {
		if err := raiseLoopback(); err != nil || layout.Trial {
			return err
		}
	}
	api, apiErr := inheritedListener(3)
	commands, commandsErr := inheritedListener(4)
	if err := errors.Join(apiErr, commandsErr); err != nil {
		return err
	}

	c := &cluster{layout: layout, group: newGroup(ctx, redact.New(layout.Credentials...))}
	defer c.stop()
	starting, cancel := context.WithTimeout(c.ctx, startLimit)
	defer cancel()
	err := install.RunSteps(starting, send,
		install.Step{Doing: "starting etcd and the API server", Do: c.startControlPlane},
		install.Step{Doing: "installing CRDs, roles and webhooks", Do: c.install},
		install.Step{Doing: "starting the controllers", Do: c.startControllers},
	)
	if err != nil {
		return cmp.Or(context.Cause(c.ctx), err)
	}
	go relay.Serve(ctx, api, func(ctx context.Context) (net.Conn, error) { return c.Dial(ctx, c.apiAddress) })
	host := install.Describe(layout.Install)
	return hostapi.Offer(ctx, commands, c, host, c.kubeconfig(api.Addr().String(), c.admin), c.file("kubeconfig"), send)
}

func inheritedListener(fd uintptr) (net.Listener, error) {
	file := os.NewFile(fd, "listener")
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, fmt.Errorf("taking over the host's listener: %w", err)
	}
	return listener, nil
}

// Dial connects to loopback, which is all that this cluster's programs can reach.
func (*cluster) Dial(ctx context.Context, address string) (net.Conn, error) {
	if target, err := netip.ParseAddrPort(address); err != nil || !target.Addr().IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address", address)
	}
	return (&net.Dialer{}).DialContext(ctx, "tcp", address)
}

// Announce has nothing to write down: all that a cluster has here ends with these processes.
func (*cluster) Announce(string) error { return nil }
