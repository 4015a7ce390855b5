package relay_test

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/capsize-e2e/capsize/internal/sys/relay"
)

// connect starts a relay and returns a connection to it, and a channel that closes when the relay stops.
func connect(ctx context.Context, t *testing.T, upstream net.Conn) (net.Conn, <-chan struct{}) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	dial := func(context.Context) (net.Conn, error) {
		if upstream == nil {
			return nil, errors.New("refused")
		}
		return upstream, nil
	}
	stopped := make(chan struct{})
	go func() {
		relay.Serve(ctx, listener, dial)
		close(stopped)
	}()
	client, err := new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client, stopped
}

func receive(conn net.Conn) (string, error) {
	_ = conn.SetReadDeadline(time.Now().Add(20 * time.Second)) // A pipe refuses this once it is closed.
	buffer := make([]byte, 1)
	n, err := conn.Read(buffer)
	return string(buffer[:n]), err
}

func expectPassed(t *testing.T, from, to net.Conn) {
	t.Helper()
	if _, err := io.WriteString(from, "x"); err != nil {
		t.Fatal(err)
	}
	if got, err := receive(to); got != "x" {
		t.Fatalf("got %q and %v", got, err)
	}
}

func expectClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	if _, err := receive(conn); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v, want the end of the connection", err)
	}
}

func TestBytesPassBothWaysUntilTheContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	upstream, server := net.Pipe()
	client, stopped := connect(ctx, t, upstream)
	expectPassed(t, client, server)
	expectPassed(t, server, client)

	cancel()
	expectClosed(t, client)
	expectClosed(t, server)
	<-stopped
}

func TestOneSideClosingClosesTheOther(t *testing.T) {
	upstream, server := net.Pipe()
	client, _ := connect(t.Context(), t, upstream)
	_ = server.Close()
	expectClosed(t, client)
}

func TestAFailedDialClosesTheClient(t *testing.T) {
	client, _ := connect(t.Context(), t, nil)
	expectClosed(t, client)
}
