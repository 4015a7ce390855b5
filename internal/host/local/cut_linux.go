package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// voidTable routes to a gateway that does not exist. A blackhole route would not do: it fails a new connection
// at once, and a partition makes it hang.
const voidTable = 77

// cut makes the manager's packets to an endpoint vanish.
func (n *network) cut(ctx context.Context, endpoint netip.AddrPort) error {
	return n.do(ctx, func() error {
		link, err := netlink.LinkByName(innerLink)
		if err != nil {
			return fmt.Errorf("finding the link %s: %w", innerLink, err)
		}
		gateway := net.IPv4(169, 254, 77, 1)
		index := link.Attrs().Index
		nobody := net.HardwareAddr{2, 0, 0, 0, 0, 77}
		neighbor := &netlink.Neigh{LinkIndex: index, IP: gateway, HardwareAddr: nobody, State: netlink.NUD_PERMANENT}
		route := &netlink.Route{LinkIndex: index, Gw: gateway, Flags: unix.RTNH_F_ONLINK, Table: voidTable}
		return errors.Join(
			netlink.NeighSet(neighbor),
			netlink.RouteReplace(route),
			netlink.RuleAdd(cutRule(endpoint)),
		)
	})
}

// restore undoes cut.
func (n *network) restore(ctx context.Context, endpoint netip.AddrPort) error {
	return n.do(ctx, func() error { return netlink.RuleDel(cutRule(endpoint)) })
}

func cutRule(endpoint netip.AddrPort) *netlink.Rule {
	rule := newRule(cutsFirst, voidTable)
	rule.Dst = netlink.NewIPNet(endpoint.Addr().AsSlice())
	rule.Dport = netlink.NewRulePortRange(endpoint.Port(), endpoint.Port())
	return rule
}

// hangsOn reports whether a connection to an endpoint is sending again what got no answer.
func (n *network) hangsOn(ctx context.Context, endpoint netip.AddrPort) (hangs bool, err error) {
	err = n.do(ctx, func() error {
		sockets, err := netlink.SocketDiagTCP(unix.AF_INET)
		for _, s := range sockets {
			toEndpoint := s.ID.Destination.Equal(endpoint.Addr().AsSlice()) && s.ID.DestinationPort == endpoint.Port()
			hangs = hangs || (toEndpoint && s.Retrans > 0)
		}
		return err
	})
	return hangs, err
}
