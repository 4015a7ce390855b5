package local

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2/textlogger"

	"github.com/capsize-e2e/capsize/internal/host/cloudproxy"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/sys/pki"
)

// cloudCA is the authority that signs for the cloud's hosts. Its key is never written down.
const cloudCA = "cloud-ca.crt"

// Cloud implements hostapi.Simulator.
func (c *cluster) Cloud() hostapi.CloudInterceptor {
	if c.cloud == nil {
		return nil
	}
	return c.cloud
}

// startCloudProxy comes after the helpers, whose ports it could else take, and before the manifests are rendered.
func (c *cluster) startCloudProxy(context.Context) error {
	options, err := c.cloudProxyOptions()
	if err != nil {
		return err
	}
	authority, err := pki.NewAuthority("capsize-cloud")
	if err != nil {
		return err
	}
	if err := os.WriteFile(c.file(cloudCA), authority.Cert, 0o600); err != nil {
		return fmt.Errorf("writing the cloud proxy's authority: %w", err)
	}
	listener, err := install.ListenOnLoopback()
	if err != nil {
		return err
	}
	c.layout.cloudProxyPort = listener.Addr().(*net.TCPAddr).Port
	c.cloud = cloudproxy.New(options)
	return c.cloud.Start(c.ctx, listener, authority)
}

func (c *cluster) cloudProxyOptions() (cloudproxy.Options, error) {
	given := c.layout.CloudProxy
	logger, err := c.openLog("cloud-proxy")
	if err != nil {
		return cloudproxy.Options{}, err
	}
	options := cloudproxy.Options{Hosts: given.Hosts, Logger: logger}
	for _, helper := range c.layout.Helpers {
		if helper.Name == given.Upstream {
			options.Upstream = &url.URL{Scheme: "http", Host: helper.Address()}
			options.KeepHost = true
			return options, nil
		}
	}
	options.Upstream, err = url.Parse(given.Upstream)
	return options, err
}

// openLog returns a logger for a part of Capsize that runs beside the helpers. Its file lasts as long as this process.
func (c *cluster) openLog(name string) (logr.Logger, error) {
	path := install.LogPath(c.layout.Artifacts, "capsize", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return logr.Logger{}, fmt.Errorf("making the log folder of %s: %w", name, err)
	}
	file, err := os.Create(path)
	if err != nil {
		return logr.Logger{}, fmt.Errorf("making the log of %s: %w", name, err)
	}
	return textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(c.redactor.Writer(file)))), nil
}

// proxyExports returns the variables that lead to the cloud proxy. They are for the managers, their manifests and
// the templates. Helpers and commands do not get them, since no fault may stand between those and the cloud.
func (l *Layout) proxyExports() map[string]string {
	if l.CloudProxy == nil {
		return nil
	}
	proxy := hostapi.Helper{Port: l.cloudProxyPort}
	exports := map[string]string{}
	for name, value := range l.CloudProxy.Exports {
		exports[name] = proxy.Fill(value)
	}
	return exports
}

// proxyEnvironment has the variables that send a manager's calls through the cloud proxy.
func (c *cluster) proxyEnvironment() []string {
	var env []string
	exports := c.layout.proxyExports()
	for _, name := range slices.Sorted(maps.Keys(exports)) {
		env = append(env, name+"="+exports[name])
	}
	if c.layout.CloudProxy == nil || len(c.layout.CloudProxy.Hosts) == 0 {
		return env
	}
	address := hostapi.Helper{Port: c.layout.cloudProxyPort}.Address()
	return append(env,
		"HTTPS_PROXY=http://"+address,
		"HTTP_PROXY=http://"+address,
		"NO_PROXY=localhost,0.0.0.0/0", // The API servers, which are reached by address.
		"SSL_CERT_FILE="+c.file(cloudCA),
	)
}
