package cloudproxy

import (
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/internal/sys/pki"
	"github.com/capsize-e2e/capsize/internal/sys/relay"
)

// Start serves calls on a listener until ctx ends. The authority signs for the hosts that are reached by CONNECT.
func (p *Proxy) Start(ctx context.Context, listener net.Listener, authority pki.Pair) error {
	// A tunnel leads to this second listener, which speaks TLS as the cloud would.
	inner, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("listening for tunnels: %w", err)
	}
	// With no HTTP/2 each call has a connection of its own, which a fault can cut without harm to other clusters.
	config := &tls.Config{GetCertificate: certificates(authority), NextProtos: []string{"http/1.1"}}
	serve(ctx, tls.NewListener(inner, config), func(w http.ResponseWriter, r *http.Request) { p.handle(ctx, w, r) })

	serve(ctx, listener, func(w http.ResponseWriter, r *http.Request) {
		asksForHost := r.Method == http.MethodConnect || r.URL.IsAbs()
		switch {
		case asksForHost && !p.standsFor(r.URL.Hostname()):
			p.options.Logger.Info("Refused a host that cloudProxy.hosts does not list", "host", r.URL.Hostname())
			refuseHost(w, r.URL.Hostname())
		case r.Method == http.MethodConnect:
			tunnel(ctx, w, inner.Addr().String())
		default:
			p.handle(ctx, w, r)
		}
	})
	return nil
}

func serve(ctx context.Context, listener net.Listener, handler http.HandlerFunc) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
}

func (p *Proxy) standsFor(host string) bool {
	return slices.ContainsFunc(p.options.Hosts, func(glob string) bool {
		matches, _ := path.Match(strings.ToLower(glob), strings.ToLower(host)) // The profile's globs are valid.
		return matches
	})
}

// refuseHost puts the cause in the status line, since that is all that a client reports of a refused CONNECT.
func refuseHost(w http.ResponseWriter, host string) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	const format = "HTTP/1.1 403 cloudProxy.hosts does not list %q\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
	_, _ = fmt.Fprintf(conn, format, host)
}

func tunnel(ctx context.Context, w http.ResponseWriter, address string) {
	var dialer net.Dialer
	inner, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = inner.Close()
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
	relay.Join(ctx, conn, inner)
}

func certificates(authority pki.Pair) func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := authority.Issue(pkix.Name{CommonName: "capsize"}, hello.ServerName)
		if err != nil {
			return nil, err
		}
		certificate, err := pair.TLS()
		return &certificate, err
	}
}
