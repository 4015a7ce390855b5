package local

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube/template"
	"github.com/capsize-e2e/capsize/internal/sys/relay"
)

// reserveHelperPorts gives each helper a port on the machine's loopback, and returns the listeners. A helper has
// the same port in the cluster's namespace, so one address serves both the managers and a profile's commands.
func (l *Layout) reserveHelperPorts() (listeners []*os.File, err error) {
	for i := range l.Helpers {
		helper := &l.Helpers[i]
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: helper.Port})
		if err != nil {
			return listeners, fmt.Errorf("the helper %s cannot have its port: %w", helper.Name, err)
		}
		helper.Port = int(listener.Addr().(*net.TCPAddr).AddrPort().Port())
		file, err := listener.File()
		_ = listener.Close()
		if err != nil {
			return listeners, err
		}
		listeners = append(listeners, file)
	}
	return listeners, nil
}

// inheritedHelperListeners takes over what reserveHelperPorts opened. With no namespace in between, the
// helpers listen on those ports themselves.
func inheritedHelperListeners(layout Layout) ([]net.Listener, error) {
	if !layout.Contained {
		return nil, nil
	}
	var listeners []net.Listener
	for i := range layout.Helpers {
		listener, err := inheritedListener(uintptr(firstHelperFD + i))
		if err != nil {
			return nil, err
		}
		listeners = append(listeners, listener)
	}
	return listeners, nil
}

func (c *cluster) relayToHelpers(listeners []net.Listener) {
	for i, listener := range listeners {
		address := c.layout.Helpers[i].Address()
		go relay.Serve(c.ctx, listener, func(ctx context.Context) (net.Conn, error) { return c.Dial(ctx, address) })
	}
}

// exports returns the variables that tell the other programs where the helpers are.
func (l *Layout) exports() map[string]string {
	exports := map[string]string{}
	for _, helper := range l.Helpers {
		for name, value := range helper.Exports {
			exports[name] = helper.Fill(value)
		}
	}
	return exports
}

// lookup finds a variable. An export wins, so that a value in the user's shell cannot lead to a real cloud.
func (l *Layout) lookup(name string) (string, bool) {
	if value, exported := l.proxyExports()[name]; exported {
		return value, true
	}
	if value, exported := l.exports()[name]; exported {
		return value, true
	}
	return template.Variables(l.Variables).Lookup(name)
}

// profileEnvironment has the variables that a profile names for one of its programs, and the helpers' exports.
func (c *cluster) profileEnvironment(names []string) []string {
	var env []string
	for _, name := range names {
		value, _ := template.Variables(c.layout.Variables).Lookup(name)
		env = append(env, name+"="+value)
	}
	// Of two values, a process gets the later.
	exports := c.layout.exports()
	for _, name := range slices.Sorted(maps.Keys(exports)) {
		env = append(env, name+"="+exports[name])
	}
	return env
}

// startHelpers starts each once the one before is ready. It comes first, while their ports are still free.
func (c *cluster) startHelpers(ctx context.Context) error {
	for _, helper := range c.layout.Helpers {
		c.claimed = append(c.claimed, helper.Port)
		p := c.helperProgram(helper)
		c.start(p)
		ready := func(ctx context.Context) error { return c.helperReady(ctx, helper) }
		if err := c.awaitStart(ctx, p, ready); err != nil {
			return err
		}
	}
	return nil
}

// helperProgram is never restarted, since a fake cloud that came back empty would hide every leak.
func (c *cluster) helperProgram(helper hostapi.Helper) program {
	p := program{
		name: "the helper " + helper.Name,
		path: helper.Command[0],
		dir:  helper.Dir,
		log:  install.LogPath(c.layout.Artifacts, "helpers", helper.Name),
		env:  append(c.environment(), "TMPDIR="+c.layout.Dir, "PATH="+os.Getenv("PATH")),
	}
	p.env = append(p.env, c.profileEnvironment(helper.Env)...)
	for _, arg := range helper.Command[1:] {
		p.args = append(p.args, helper.Fill(arg))
	}
	return p
}

func (c *cluster) helperReady(ctx context.Context, helper hostapi.Helper) error {
	conn, err := c.Dial(ctx, helper.Address())
	if err != nil {
		return fmt.Errorf("it does not listen on %s", helper.Address())
	}
	_ = conn.Close()
	if helper.Ready == "" {
		return nil
	}
	status, err := statusOf(ctx, "http://"+helper.Address()+helper.Ready)
	if err != nil {
		return err
	}
	if status >= http.StatusBadRequest {
		return fmt.Errorf("%s gives the status %d", helper.Ready, status)
	}
	return nil
}
