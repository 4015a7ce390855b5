package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const innerLink = "eth0"

// newNetwork makes the cluster's nth network, joined to this one by a veth pair. It lasts until ctx ends.
func newNetwork(ctx context.Context, n int) (*network, error) {
	outerIP := net.IPv4(10, 77, byte(n), 1)
	innerIP := net.IPv4(10, 77, byte(n), 2)
	nw := &network{ip: innerIP.String(), calls: make(chan func())}
	go nw.serve(ctx)

	var namespace *os.File
	err := nw.do(ctx, func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return err
		}
		namespace, err = os.Open("/proc/thread-self/ns/net")
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("making a network namespace: %w", err)
	}
	defer namespace.Close()

	outerLink := fmt.Sprintf("manager%d", n)
	pair := netlink.NewVeth(netlink.NewLinkAttrs())
	pair.Name = outerLink
	pair.PeerName = innerLink
	pair.PeerNamespace = netlink.NsFd(namespace.Fd())
	if err := netlink.LinkAdd(pair); err != nil {
		return nil, fmt.Errorf("making a veth pair: %w", err)
	}
	if err := raiseLink(outerLink, outerIP); err != nil {
		return nil, err
	}
	if err := nw.do(ctx, func() error { return configureInside(innerIP, outerIP) }); err != nil {
		return nil, err
	}
	return nw, nil
}

// serve keeps its thread locked to the end, so that no other goroutine ever runs in the namespace.
func (n *network) serve(ctx context.Context) {
	runtime.LockOSThread()
	for {
		select {
		case call := <-n.calls:
			call()
		case <-ctx.Done():
			return
		}
	}
}

// raiseLink brings up one end of the pair, and lets it carry traffic for loopback addresses.
func raiseLink(name string, ip net.IP) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return fmt.Errorf("finding the link %s: %w", name, err)
	}
	address := &netlink.Addr{IPNet: &net.IPNet{IP: ip, Mask: net.CIDRMask(30, 32)}}
	err = errors.Join(
		netlink.AddrAdd(link, address),
		netlink.LinkSetUp(link),
		switchOn("conf/"+name+"/route_localnet"),
	)
	if err != nil {
		return fmt.Errorf("bringing up the link %s: %w", name, err)
	}
	return nil
}

// The priorities of a manager's routing rules. The kernel's own rule for local addresses is moved to the last.
const (
	cutsFirst = 10 + iota
	ownPortsNext
	clusterLoopbackThen
	localAddressesLast
)

// configureInside has 127.0.0.0/8 lead to the cluster's loopback, and not to the namespace's own.
func configureInside(ip, gateway net.IP) error {
	if err := errors.Join(raiseLoopback(), raiseLink(innerLink, ip)); err != nil {
		return err
	}
	toCluster := newRule(clusterLoopbackThen, unix.RT_TABLE_MAIN)
	toCluster.Dst = &net.IPNet{IP: net.IPv4(127, 0, 0, 0).To4(), Mask: net.CIDRMask(8, 32)}
	err := errors.Join(
		netlink.RouteAdd(&netlink.Route{Gw: gateway}),
		netlink.RuleAdd(toCluster),
		netlink.RuleAdd(newRule(localAddressesLast, unix.RT_TABLE_LOCAL)),
		netlink.RuleDel(newRule(0, unix.RT_TABLE_LOCAL)),
		switchOn("conf/"+innerLink+"/accept_local"), // Replies come from addresses that this namespace has too.
	)
	if err != nil {
		return fmt.Errorf("routing loopback to the cluster: %w", err)
	}
	return nil
}

// keepPort lets a manager reach a port of its own on loopback, as controller-runtime's check of its webhooks does.
func (n *network) keepPort(ctx context.Context, port int) error {
	ports := netlink.NewRulePortRange(uint16(port), uint16(port))
	requests := newRule(ownPortsNext, unix.RT_TABLE_LOCAL)
	requests.Dport = ports
	replies := newRule(ownPortsNext, unix.RT_TABLE_LOCAL)
	replies.Sport = ports
	return n.do(ctx, func() error { return errors.Join(netlink.RuleAdd(requests), netlink.RuleAdd(replies)) })
}

func newRule(priority, table int) *netlink.Rule {
	rule := netlink.NewRule()
	rule.Priority = priority
	rule.Table = table
	return rule
}

// addLocalAddress gives this namespace an address, so that a program can listen on it.
func addLocalAddress(address netip.Addr) error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return fmt.Errorf("finding loopback: %w", err)
	}
	single := &netlink.Addr{IPNet: netlink.NewIPNet(address.AsSlice()), Flags: unix.IFA_F_NODAD}
	if err := netlink.AddrReplace(loopback, single); err != nil {
		return fmt.Errorf("adding the address %s: %w", address, err)
	}
	return nil
}

// switchOn sets an IPv4 setting of the calling thread's namespace.
func switchOn(setting string) error {
	return os.WriteFile("/proc/sys/net/ipv4/"+setting, []byte("1"), 0o600)
}
