// Package relay forwards TCP connections.
package relay

import (
	"context"
	"io"
	"net"
)

// Join copies both ways until either side or ctx ends, and closes both.
func Join(ctx context.Context, a, b net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	forward := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // Each side learns of a failure when its connection is closed.
		cancel()
	}
	go forward(a, b)
	go forward(b, a)
	<-ctx.Done()
	_ = a.Close()
	_ = b.Close()
}

// Serve joins each connection on a listener to one from dial. When ctx ends it
// closes the listener and cuts them all.
func Serve(ctx context.Context, listener net.Listener, dial func(context.Context) (net.Conn, error)) {
	stop := context.AfterFunc(ctx, func() { _ = listener.Close() })
	defer stop()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go dialAndJoin(ctx, conn, dial)
	}
}

func dialAndJoin(ctx context.Context, conn net.Conn, dial func(context.Context) (net.Conn, error)) {
	upstream, err := dial(ctx)
	if err != nil {
		_ = conn.Close()
		return
	}
	Join(ctx, conn, upstream)
}
