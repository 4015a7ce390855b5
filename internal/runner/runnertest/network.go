package runnertest

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"google.golang.org/grpc/test/bufconn"
)

// A server listens in memory, since a goroutine that waits on a real socket stops the fake clock.
type server struct {
	*httptest.Server
	listener *bufconn.Listener
}

func newServer(t *testing.T, handler http.Handler) server {
	listener := bufconn.Listen(64 << 10)
	// Requests that are cut off at the end of a run are not worth a line.
	config := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	// On a reused connection, bufconn can let an old read deadline cut off the next request.
	config.SetKeepAlivesEnabled(false)
	s := server{Server: &httptest.Server{Listener: listener, Config: config}, listener: listener}
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

func (s server) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	return s.listener.DialContext(ctx)
}
