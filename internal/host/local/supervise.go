package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
	"github.com/capsize-e2e/capsize/internal/sys/relay"
)

const startTimeout = 4 * time.Minute

// Supervise starts the cluster's processes and keeps them until ctx ends.
func Supervise(ctx context.Context, layout Layout, send func(hostapi.Message)) error {
	if layout.Trial {
		return raiseLoopback()
	}
	if layout.Contained {
		if err := raiseLoopback(); err != nil {
			return err
		}
	}
	api, apiErr := inheritedListener(apiFD)
	commands, commandsErr := inheritedListener(commandsFD)
	secondAPI, secondErr := inheritedListener(secondAPIFD)
	if err := errors.Join(apiErr, commandsErr, secondErr); err != nil {
		return err
	}
	// They are taken over before any program starts, which would else inherit them.
	helperListeners, err := inheritedHelperListeners(layout)
	if err != nil {
		return err
	}

	c := &cluster{layout: layout, group: newGroup(ctx, redact.New(layout.Credentials...)), ports: &ports{}}
	c.prepareSecond(secondAPI)
	c.relayToHelpers(helperListeners)
	c.progress = func(text string) { send(hostapi.Message{Progress: text}) }
	defer c.stop()
	starting, cancel := context.WithTimeout(c.ctx, startTimeout)
	defer cancel()
	if err := install.RunSteps(starting, send, c.startSteps()...); err != nil {
		return cmp.Or(context.Cause(c.ctx), err)
	}
	go relay.Serve(ctx, api, func(ctx context.Context) (net.Conn, error) { return c.Dial(ctx, c.apiAddress) })
	host := install.Describe(layout.Install)
	host.RealCloud = layout.RealCloud
	host.Exports = layout.exports()
	host.ProxyExports = c.layout.proxyExports()
	kubeconfig := c.kubeconfig(api.Addr().String(), c.admin)
	return hostapi.Offer(ctx, commands, c, host, kubeconfig, c.file("kubeconfig"), send)
}

func (c *cluster) startSteps() []install.Step {
	var steps []install.Step
	if len(c.layout.Helpers) > 0 {
		steps = append(steps, install.Step{Doing: "starting the helpers", Do: c.startHelpers})
	}
	if c.layout.CloudProxy != nil {
		steps = append(steps, install.Step{Doing: "starting the cloud proxy", Do: c.startCloudProxy})
	}
	steps = append(steps, c.clusterSteps()...)
	if len(c.layout.Inventories) > 0 {
		steps = append(steps, install.Step{Doing: "starting the simulated machines", Do: c.startMachines})
	}
	return steps
}

// clusterSteps are those that each management cluster takes for itself.
func (c *cluster) clusterSteps() []install.Step {
	return []install.Step{
		{Doing: "starting etcd and the API server", Do: c.startControlPlane},
		{Doing: "installing CRDs, roles and webhooks", Do: c.install},
		{Doing: "starting the controllers", Do: c.startControllers},
	}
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
