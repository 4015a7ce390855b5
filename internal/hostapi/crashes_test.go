package hostapi

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/internal/crashes"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A crashed cluster has one crash, at whatever time it is asked about.
type crashed struct {
	Cluster
	err error
}

func (c crashed) Crashes(_ context.Context, since time.Time) ([]timeline.Crash, error) {
	return []timeline.Crash{{Time: since}}, c.err
}

func TestCrashesAndTheirErrorCrossTheWire(t *testing.T) {
	since := time.Date(2026, 1, 2, 15, 4, 5, 6, time.FixedZone("east", 3600))
	for _, want := range []error{nil, errors.New("busy"), fmt.Errorf("%w: no role", crashes.ErrUnseen)} {
		server := httptest.NewServer(handler("token", crashed{err: want}))
		host := Host{Address: server.Listener.Addr().String(), Token: "token"}
		found, err := host.Crashes(t.Context(), since)
		server.Close()
		if len(found) != 1 || !found[0].Time.Equal(since) {
			t.Errorf("got %+v", found)
		}
		sameText := fmt.Sprint(err) == fmt.Sprint(want)
		sameKind := errors.Is(err, crashes.ErrUnseen) == errors.Is(want, crashes.ErrUnseen)
		if !sameText || !sameKind {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
