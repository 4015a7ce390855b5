package hostapi

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/capsize-e2e/capsize/internal/sys/relay"
)

// Dial connects from inside the host's network namespace, where the workload clusters listen.
func (h *Host) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, network, h.Address)
	if err != nil {
		return nil, err
	}
	// A deadline in the past interrupts the handshake.
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(0, 0)) })
	defer stop()
	if err := h.openTunnel(conn, address); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// ProxyURL is Dial for a client that takes no dialer, as a port-forward's does.
func (h *Host) ProxyURL() *url.URL {
	return &url.URL{Scheme: "http", Host: h.Address, User: url.UserPassword("capsize", h.Token)}
}

// proxyBearer returns the token of a request that came by way of ProxyURL, as any other request has it.
func proxyBearer(r *http.Request) string {
	credentials := &http.Request{Header: http.Header{"Authorization": {r.Header.Get("Proxy-Authorization")}}}
	_, token, _ := credentials.BasicAuth()
	return bearer(token)
}

func (h *Host) openTunnel(conn net.Conn, address string) error {
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: address},
		Host:   address,
		Header: http.Header{"Authorization": {bearer(h.Token)}},
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The buffer loses nothing, since in TLS and HTTP the client speaks first.
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errorIn(response)
	}
	return nil
}

func serveTunnel(w http.ResponseWriter, r *http.Request, cluster Cluster) {
	upstream, err := cluster.Dial(r.Context(), r.Host)
	if err != nil {
		reply(w, "", err)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = upstream.Close()
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
	relay.Join(context.Background(), conn, upstream)
}
