package local

import (
	"testing"

	"github.com/capsize-e2e/capsize/internal/hostapi"
)

func TestOnlyARealCloudMayBeDialledOffLoopback(t *testing.T) {
	for _, address := range []string{"10.99.0.2:6443", "api.example.com:443", "[2001:db8::1]:6443"} {
		if (&Layout{Contained: true}).mayDial(address) {
			t.Errorf("%s may be dialled without --real-cloud", address)
		}
		if !(&Layout{Spec: hostapi.Spec{RealCloud: true}}).mayDial(address) {
			t.Errorf("%s may not be dialled with --real-cloud", address)
		}
	}
	if !(&Layout{}).mayDial("127.0.0.1:6443") {
		t.Error("loopback may not be dialled")
	}
}
