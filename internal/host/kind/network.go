package kind

import (
	"context"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/capsize-e2e/capsize/internal/sys/docker"
)

// portShift moves the simulated cloud's listeners off 6443, which the node's own API server holds on every address.
const portShift = 10000

// routeSimulatedNetwork gives the node a block of the engine's own subnet for the simulated vSphere.
// The node then answers ARP for it, so pods and this machine both reach it with no route added here.
func (c *cluster) routeSimulatedNetwork(ctx context.Context) error {
	format := `{{with index .NetworkSettings.Networks "` + docker.Network + `"}}{{.IPAddress}}/{{.IPPrefixLen}}{{end}}`
	address, err := c.Engine.Run(ctx, "inspect", "--format", format, c.node.String())
	if err != nil {
		return err
	}
	block, err := simulatedBlock(address)
	if err != nil {
		return err
	}
	commands := []string{"ip route add local " + block + " dev lo"}
	const redirect = "iptables -t nat -A PREROUTING -d %s -p tcp --dport %d -j DNAT --to-destination :%d"
	for _, port := range []int{6443, 8080} {
		commands = append(commands, fmt.Sprintf(redirect, block, port, port+portShift))
	}
	for _, command := range commands {
		if _, err := c.onNode(ctx, strings.Fields(command)...); err != nil {
			return err
		}
	}
	c.Variables["VSPHERE_SIM_NETWORK"] = block
	c.Variables["VSPHERE_SIM_PORT_SHIFT"] = strconv.Itoa(portShift)
	return nil
}

// simulatedBlock picks from the top half of the subnet, which the engine reaches last,
// and by the node's address, so that two runs differ.
func simulatedBlock(node string) (string, error) {
	subnet, err := netip.ParsePrefix(node)
	if err != nil || !subnet.Addr().Is4() || subnet.Bits() > 16 {
		return "", fmt.Errorf("the simulated vSphere needs the engine's %s network to be an IPv4 /16, "+
			"and the node has %q", docker.Network, node)
	}
	octets := subnet.Addr().As4()
	// The top half of a /16 holds 32 blocks, each of four /24s.
	third := 128 + 4*(octets[3]%32)
	return fmt.Sprintf("%d.%d.%d.0/22", octets[0], octets[1], third), nil
}
