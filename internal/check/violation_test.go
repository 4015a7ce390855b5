package check_test

import (
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestAWaitForTheEndpointQuotesItsProbe(t *testing.T) {
	r := newRun()
	r.Change("c", func(o *timeline.Object) {
		o.Conditions = []timeline.Condition{{Type: "Available", Status: "False", Reason: "NotAvailable"}}
	})
	r.outage = refused
	r.probe()
	for role, want := range map[chaos.Role]string{chaos.Endpoint: refused, chaos.Cluster: "NotAvailable"} {
		if got := check.ComplaintAbout(r.state(), role); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q in it", role, got, want)
		}
	}
}
