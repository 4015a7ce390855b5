package kind

import "testing"

func TestTheSimulatedBlockIsInTheTopHalfOfTheSubnet(t *testing.T) {
	for node, want := range map[string]string{
		"172.18.0.2/16":  "172.18.136.0/22",
		"172.18.0.31/16": "172.18.252.0/22",
		"172.18.0.32/16": "172.18.128.0/22",
		"172.18.0.2/24":  "",
		"fc00::2/16":     "",
		"":               "",
	} {
		got, err := simulatedBlock(node)
		refused := err != nil
		if got != want || refused != (want == "") {
			t.Errorf("%q: got %q, %v", node, got, err)
		}
	}
}
