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
	go func() { _, _ = io.Copy(a, b); cancel() }()
	go func() { _, _ = io.Copy(b, a); cancel() }()
	<-ctx.Done()
	_, _ = a.Close(), b.Close()
}

// Serve joins each connection on a listener to one from dial. When ctx ends it
// closes the listener and cuts them all.
func Serve(ctx context.Context, listener net.Listener, dial func(context.Context) (net.Conn, error)) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			upstream, err := dial(ctx)
			if err != nil {
				_ = conn.Close()
				return
			}
			Join(ctx, conn, upstream)
		}()
	}
}
