package local

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/host/local/pod"
	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// placeListeners decides where a manager serves its health check and webhooks, and returns the
// arguments that tell it so. In a cluster each manager has an address of its own. Here they share
// loopback, so a port is either moved with a flag or claimed, and a manager whose port is taken gets
// a network of its own.
func (c *cluster) placeListeners(
	m *manager, p install.Provider, po *pod.Pod, flags hostapi.ManagerFlags,
) (args []string, err error) {
	var webhooks pod.Webhooks
	if po.IsManager() {
		webhooks, err = po.Webhooks()
		if err != nil {
			return nil, err
		}
	}
	probe := po.Probe()

	var fixed []int
	if flags.Health != "" {
		probe.Port, err = c.freePortNumber()
	} else if probe.Port != 0 {
		fixed = append(fixed, probe.Port)
	}
	if err != nil {
		return nil, err
	}
	if webhooks.Port != 0 && c.movesWebhooks(p, flags, webhooks.Port) {
		webhooks.Port, err = c.freePortNumber()
	} else if webhooks.Port != 0 {
		fixed = append(fixed, webhooks.Port)
	}
	if err != nil {
		return nil, err
	}
	if err := c.claimOrIsolate(m, p, fixed); err != nil {
		return nil, err
	}

	if m.network != nil && webhooks.Port != 0 {
		if err := m.network.keepPort(c.ctx, webhooks.Port); err != nil {
			return nil, fmt.Errorf("routing the webhook port of %s: %w", m.name, err)
		}
	}

	if probe.Port != 0 {
		address := m.address(probe.Port)
		m.healthURL = "http://" + address + cmp.Or(probe.Path, "/readyz")
		m.healthPathGuessed = probe.Path == ""
		args = appendFlag(args, flags.Health, address)
	}
	if webhooks.Port != 0 {
		args = appendFlag(args, flags.WebhookPort, strconv.Itoa(webhooks.Port))
		args = appendFlag(args, flags.WebhookCertDir, filepath.Join(m.root, defaultCertDir))
	}
	if webhooks.Called {
		m.webhookAddress = m.address(webhooks.Port)
	}
	return args, nil
}

func appendFlag(args []string, flag, value string) []string {
	if flag == "" {
		return args
	}
	return append(args, flag+"="+value)
}

// movesWebhooks reports whether to rely on the flag for the webhook port. Some managers list that flag and
// ignore it, so one that was only found in the help is the last resort.
func (c *cluster) movesWebhooks(p install.Provider, flags hostapi.ManagerFlags, port int) bool {
	if p.Own == nil || p.Own.Flags.WebhookPort != "" {
		return true
	}
	// Clusters in a manager's memory could not be reached in a network of its own.
	mayIsolate := c.layout.Contained && !p.Own.HoldsState
	return flags.WebhookPort != "" && c.isTaken(port) && !mayIsolate
}

func (c *cluster) claimOrIsolate(m *manager, p install.Provider, ports []int) error {
	// Only in a network of its own can a manager be cut off from a workload cluster. Ours are known to work in one.
	if p.Own == nil && m.restart && !m.holdsState && c.layout.Contained {
		c.networks++
		if own, err := newNetwork(c.ctx, c.networks); err == nil {
			m.network = own
			return nil
		}
	}
	asked := p.Own != nil && p.Own.OwnNetwork
	taken := slices.IndexFunc(ports, c.isTaken)
	if !asked && taken < 0 {
		c.claimed = append(c.claimed, ports...)
		m.fixedPorts = ports
		return nil
	}
	why := "its profile sets ownNetwork"
	if !asked {
		why = fmt.Sprintf("its port %d is taken", ports[taken])
	}
	err := errors.New("this run has no network namespaces")
	if c.layout.Contained {
		c.networks++
		m.network, err = newNetwork(c.ctx, c.networks)
	}
	if err != nil {
		return fmt.Errorf("%s needs a network of its own, since %s: %w", m.name, why, err)
	}
	return nil
}

// isTaken holds for a port that a program has, or is going to have.
func (c *cluster) isTaken(port int) bool {
	if slices.Contains(c.claimed, port) {
		return true
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return true
	}
	_ = listener.Close()
	return false
}

// freePortNumber picks below the range of outgoing connections, one of which could otherwise
// take a controller's port while it restarts.
func (c *cluster) freePortNumber() (int, error) {
	const first, last = 18000, 18999
	for port := first; port <= last; port++ {
		if !c.isTaken(port) {
			c.claimed = append(c.claimed, port)
			return port, nil
		}
	}
	return 0, fmt.Errorf("no port from %d to %d is free", first, last)
}

func (c *cluster) freePort() (string, error) {
	port, err := c.freePortNumber()
	return strconv.Itoa(port), err
}
