package images

import (
	"fmt"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/host/assets"
)

func TestAMachineBootsTheVersionThatItAsksFor(t *testing.T) {
	offline := Set{Node: "offline", Version: assets.KubernetesVersion, Offline: true}
	for _, test := range []struct {
		set           Set
		version, want string
	}{
		{Published(), assets.KubernetesVersion, publishedNode},
		{Published(), "v1.33.4", "kindest/node:v1.33.4"},
		{offline, assets.KubernetesVersion, "offline"},
		{offline, "v1.33.4", "the offline node image has " + assets.KubernetesVersion},
	} {
		err := test.set.ChooseMachine(map[string]string{"KUBERNETES_VERSION": test.version})
		got := test.set.Variables()["NODE_IMAGE"]
		if err != nil {
			got = fmt.Sprint(err)
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("for %s: got %s, want %s", test.version, got, test.want)
		}
	}
}
