package local

import (
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/crashes"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/host/local/pod"
)

// defaultCertDir is where controller-runtime looks for a webhook's certificate, under TMPDIR.
const defaultCertDir = "/tmp/k8s-webhook-server/serving-certs"

// newManager turns a pod into a program to run.
func (c *cluster) newManager(ctx context.Context, p install.Provider, po *pod.Pod) (*manager, error) {
	m := &manager{
		program: program{
			name:    po.Name,
			path:    p.Binary,
			site:    c.site,
			log:     c.logPath(po.Namespace, po.Name),
			watched: &crashes.Manager{Name: po.Name, Component: p.Component},
			started: &startTime{},
		},
		provider:       p,
		component:      p.Component,
		deployment:     po.Name,
		namespace:      po.Namespace,
		serviceAccount: po.ServiceAccount,
		root:           c.ownFile(filepath.Join("pods", p.Component, filepath.Base(po.Name))),
		holdsState:     holdsState(p),
	}
	// Anything else in a provider's manifests, such as a simulated cloud, holds state and must not die.
	if po.IsManager() {
		m.name = c.nameFor(p)
		m.restart = true
	}
	flags, err := flagNames(ctx, p, po.DeclaredArgs())
	if err != nil {
		return nil, err
	}
	listenerArgs, err := c.placeListeners(m, p, po, flags)
	if err != nil {
		return nil, err
	}
	contents, err := c.writeVolumes(m, po)
	if err != nil {
		return nil, err
	}

	args := withoutElectionOrMetrics(contents.Args, flags)
	args = append(args, listenerArgs...)
	if p.Own != nil {
		m.dir = p.Own.Dir
		args = append(args, p.Own.Args...)
	}
	for _, arg := range args {
		m.args = append(m.args, contents.Relocate(m.root, arg))
	}
	m.env = c.managerEnvironment(m, p, contents)
	return m, nil
}

// nameFor returns what faults call a provider's manager. The first to claim a role has it, and
// users' managers come before the pinned ones.
func (c *cluster) nameFor(p install.Provider) string {
	if slices.ContainsFunc(c.listManagers(), func(m *manager) bool { return m.name == p.Role }) {
		return p.Component
	}
	return p.Role
}

func holdsState(p install.Provider) bool {
	if p.Component == "infrastructure-docker" {
		return true // Here CAPD has only its in-memory machines.
	}
	return p.Own != nil && p.Own.HoldsState
}

// writeVolumes writes a manager's files under its root, with a certificate for its address.
func (c *cluster) writeVolumes(m *manager, po *pod.Pod) (pod.Contents, error) {
	serving, err := c.authority.Issue(pkix.Name{CommonName: m.name}, m.ip(), "localhost")
	if err != nil {
		return pod.Contents{}, err
	}
	m.roots = x509.NewCertPool()
	m.roots.AppendCertsFromPEM(c.authority.Cert)
	issued := pod.Data{"tls.crt": serving.Cert, "tls.key": serving.Key, "ca.crt": c.authority.Cert}
	contents, err := po.Resolve(m.ip(), issued)
	if err != nil {
		return pod.Contents{}, err
	}
	// The API server trusts only this certificate, wherever the manifests would get theirs.
	for name, content := range issued {
		contents.Files[defaultCertDir+"/"+name] = content
	}
	if len(contents.Missing) > 0 {
		lacking := strings.Join(contents.Missing, ", ")
		c.progress(fmt.Sprintf("warning: %s starts without %s, which its manifests use but lack", m.name, lacking))
	}
	return contents, contents.WriteFiles(m.root)
}

// managerEnvironment has the container's variables, and then those that the profile names or exports.
// Of two values, a process gets the later.
func (c *cluster) managerEnvironment(m *manager, p install.Provider, contents pod.Contents) []string {
	env := append(c.environment(),
		"TMPDIR="+filepath.Join(m.root, "tmp"),
		"POD_IP="+m.ip(),
		"POD_NAMESPACE="+m.namespace,
		"POD_NAME="+m.deployment,
	)
	for _, name := range slices.Sorted(maps.Keys(contents.Env)) {
		env = append(env, name+"="+contents.Relocate(m.root, contents.Env[name]))
	}
	if p.Own != nil {
		env = append(env, c.profileEnvironment(p.Own.Env)...)
		env = append(env, c.proxyEnvironment()...)
	}
	return env
}
