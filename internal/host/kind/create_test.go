package kind

import (
	"slices"
	"testing"

	"github.com/capsize-e2e/capsize/internal/host/images"
)

func TestOnlyAnOfflineClusterGoesWithoutDNS(t *testing.T) {
	for _, offline := range []bool{false, true} {
		patches := clusterConfig(images.Set{Offline: offline}, "", "").KubeadmConfigPatches
		if slices.Contains(patches, skipDNS) != offline {
			t.Errorf("with Offline %t, the patches are %q", offline, patches)
		}
	}
}
