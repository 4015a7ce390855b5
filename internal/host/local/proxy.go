package local

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"time"

	"k8s.io/client-go/rest"

	"github.com/capsize-e2e/capsize/internal/host/apiproxy"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// startProxy comes after the CRDs, whose kinds it must know.
func (c *cluster) startProxy(ctx context.Context) error {
	kinds, _, err := kube.Discover(ctx, c.config)
	if err != nil {
		return err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(c.config))
	if err != nil {
		return err
	}
	listener, err := install.ListenOnLoopback()
	if err != nil {
		return err
	}
	c.Proxy = apiproxy.New(&url.URL{Scheme: "https", Host: c.apiAddress}, transport, kinds)
	server := &http.Server{Handler: c.Proxy, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	context.AfterFunc(c.ctx, func() { _ = server.Close() })
	go func() {
		err := server.ServeTLS(listener, c.file(servingCert), c.file(servingKey))
		c.fail(fmt.Errorf("the proxy to the API server stopped: %w", err))
	}()
	c.proxyAddress = listener.Addr().String()
	return nil
}

// admit introduces a manager to the proxy, with the means to kill it if it may die.
func (c *cluster) admit(token string, m *manager) {
	client := apiproxy.Manager{Name: m.name, Server: &url.URL{Scheme: "https", Host: c.apiAddress}}
	if m.restart && !m.holdsState {
		client.Kill = func(ctx context.Context) error { return c.kill(ctx, m.key(), nil) }
		client.AwaitReady = m.awaitReady
	}
	c.Admit(token, client)
}
