package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/capsize-e2e/capsize/internal/backend"
	"github.com/capsize-e2e/capsize/internal/control"
	"github.com/capsize-e2e/capsize/internal/relay"
)

const startLimit = 4 * time.Minute

// Supervise starts the cluster's processes and keeps them until ctx ends.
func Supervise(ctx context.Context, layout Layout, send func(control.Message)) error {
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

	c := &cluster{layout: layout, group: newGroup(ctx)}
	defer c.stop()
	starting, cancel := context.WithTimeout(c.ctx, startLimit)
	defer cancel()
	for _, step := range []struct {
		doing string
		do    func(context.Context) error
	}{
		{"starting etcd and the API server", c.startControlPlane},
		{"installing CRDs, roles and webhooks", c.install},
		{"starting the controllers", c.startControllers},
	} {
		send(control.Message{Progress: step.doing})
		if err := step.do(starting); err != nil {
			return fmt.Errorf("%s: %w", step.doing, cmp.Or(context.Cause(c.ctx), err))
		}
	}

	go relay.Serve(ctx, api, func(ctx context.Context) (net.Conn, error) { return c.Dial(ctx, c.apiAddress) })
	host := control.Host{Address: commands.Addr().String(), Token: rand.Text(), Versions: backend.Versions(layout.Install)}
	server := &http.Server{Handler: control.Handler(host.Token, c), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(commands) }()
	defer server.Close()

	config, path := c.kubeconfig(api.Addr().String(), c.admin), filepath.Join(layout.Dir, "kubeconfig")
	if err := errors.Join(host.AttachTo(config), clientcmd.WriteToFile(*config, path)); err != nil {
		return fmt.Errorf("writing the kubeconfig: %w", err)
	}
	send(control.Message{Kubeconfig: path})
	// A dead cluster is not the end: runners still have to learn why it died.
	<-ctx.Done()
	return nil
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
