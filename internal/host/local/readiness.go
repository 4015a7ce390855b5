package local

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/sys/process"
)

const (
	// steadyAfter is how long a manager with nothing to probe must stay up to count as ready.
	steadyAfter = 3 * time.Second
	// slowAfter is how long a program may take to be ready before the user is shown its log.
	slowAfter = 15 * time.Second
)

// A startTime holds when a program last started.
type startTime struct{ atomic.Pointer[time.Time] }

// awaitStart waits for a program to be ready. If that is slow, it says why while it waits on.
func (c *cluster) awaitStart(ctx context.Context, p program, ready func(context.Context) error) error {
	soon, cancel := context.WithTimeout(ctx, slowAfter)
	defer cancel()
	err := kube.Poll(soon, pollEvery, ready)
	if err != nil && ctx.Err() == nil {
		c.progress(fmt.Sprintf("still waiting for %s: %v; %s", p.name, err, describeLog(p.log)))
		err = kube.Poll(ctx, pollEvery, ready)
	}
	if err != nil {
		return fmt.Errorf("waiting for %s: %w; %s", p.name, err, describeLog(p.log))
	}
	return nil
}

// describeLog shows the end of a program's log, and what that suggests.
func describeLog(path string) string {
	tail := process.TailFile(path)
	if strings.TrimSpace(tail) == "" {
		return fmt.Sprintf("its log, %s, is empty", path)
	}
	text := fmt.Sprintf("its log, %s, ends:\n%s", path, tail)
	if cause := likelyCause(tail); cause != "" {
		text += "\nThe likely cause: " + cause
	}
	return text
}

func (m *manager) awaitReady(ctx context.Context) error { return kube.Poll(ctx, pollEvery, m.ready) }

// ready asks for both the health check and the webhooks, since many health checks say nothing of those.
func (m *manager) ready(ctx context.Context) error {
	if m.healthURL == "" && m.webhookAddress == "" {
		return m.staysUp()
	}
	if err := m.healthy(ctx); err != nil {
		return err
	}
	return m.webhooksAnswer(ctx)
}

func (m *manager) staysUp() error {
	started := m.started.Load()
	if started == nil || time.Since(*started) < steadyAfter {
		return fmt.Errorf("it has not yet stayed up for %s", steadyAfter)
	}
	return nil
}

func (m *manager) healthy(ctx context.Context) error {
	if m.healthURL == "" {
		return nil
	}
	status, err := statusOf(ctx, m.healthURL)
	if err != nil {
		return fmt.Errorf("its health check does not answer: %w", err)
	}
	// controller-runtime serves no /readyz for a manager that has added no check.
	hasNoCheck := status == http.StatusNotFound && m.healthPathGuessed
	if status != http.StatusOK && !hasNoCheck {
		return fmt.Errorf("%s gives the status %d", m.healthURL, status)
	}
	return nil
}

func (m *manager) webhooksAnswer(ctx context.Context) error {
	if m.webhookAddress == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	dialer := tls.Dialer{Config: &tls.Config{RootCAs: m.roots}}
	conn, err := dialer.DialContext(ctx, "tcp", m.webhookAddress)
	if err != nil {
		return fmt.Errorf("its webhooks do not answer at %s: %w", m.webhookAddress, err)
	}
	_ = conn.Close()
	return nil
}

func statusOf(ctx context.Context, url string) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	transport := &http.Transport{DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return response.StatusCode, nil
}
