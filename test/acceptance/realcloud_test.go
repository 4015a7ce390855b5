//go:build e2e && linux

package acceptance

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/capsize-e2e/capsize/internal/sys/process"
)

// The two ends of a link that leads nowhere else.
const (
	nearAddress = "10.99.0.1"
	farAddress  = "10.99.0.2"
)

// twoHosts makes two network namespaces with a link between them, and returns their names.
func twoHosts(t *testing.T) (near, far string) {
	if _, err := exec.LookPath("ip"); err != nil || os.Getuid() != 0 {
		t.Skip("named network namespaces need root and iproute2")
	}
	near, far = fmt.Sprint("capsize-near-", os.Getpid()), fmt.Sprint("capsize-far-", os.Getpid())
	sh := shell{T: t}
	for _, name := range []string{near, far} {
		sh.run("ip", "netns", "add", name)
		t.Cleanup(func() {
			check(t, process.Command(context.WithoutCancel(t.Context()), "ip", "netns", "delete", name).Run())
		})
	}
	sh.run("ip", "-n", near, "link", "add", "eth0", "type", "veth", "peer", "eth0", "netns", far)
	for name, address := range map[string]string{near: nearAddress, far: farAddress} {
		sh.run("ip", "-n", name, "address", "add", address+"/30", "dev", "eth0")
		sh.run("ip", "-n", name, "link", "set", "eth0", "up")
		sh.run("ip", "-n", name, "link", "set", "lo", "up")
	}
	return near, far
}

// within calls a function in a network namespace. The sockets and processes that it makes stay there.
func within(t *testing.T, name string, call func() error) {
	namespace, err := os.Open(filepath.Join("/run/netns", name))
	check(t, err)
	defer namespace.Close()
	done := make(chan error)
	go func() {
		// The thread stays locked, and so ends with the test.
		runtime.LockOSThread()
		err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			err = call()
		}
		done <- err
		<-t.Context().Done()
	}()
	check(t, <-done)
}

const (
	farProfile = `formatVersion: 1
kind: Profile
name: shoebox
templates: {default: far.yaml}
managers: [{binary: bin/shoebox, manifests: config/components.yaml, env: [SHOEBOX_URL]}]
inventory: {command: [bin/shoebox, list]}
variables: {SHOEBOX_URL: "http://` + farAddress + `:8080"}
bystander: false
intervals:
  default/wait-cluster: [30s]
  default/wait-delete-cluster: [30s]
  default/wait-no-leak: [10s]
  default/wait-between-inventories: [1s]
  default/wait-late-leftovers: [1s]
`
	// The cluster is only a network in the cloud, and an endpoint that answers.
	farTemplate = `apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: "${CLUSTER_NAME}"}
spec:
  controlPlaneEndpoint: {host: ` + farAddress + `, port: 6443}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: ShoeboxCluster, name: "${CLUSTER_NAME}"}
---
{apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: ShoeboxCluster, metadata: {name: "${CLUSTER_NAME}"}}
---
apiVersion: v1
kind: Secret
metadata: {name: "${CLUSTER_NAME}-kubeconfig"}
stringData:
  value: |
    {apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}],
     clusters: [{name: c, cluster: {server: "https://` + farAddress + `:6443", insecure-skip-tls-verify: true}}]}
`
	farScenarios = `formatVersion: 1
kind: Scenario
name: far/%s
steps:
  - create: Manifest
  - {when: %s, delete: Cluster}
  - {expect: terminates, within: wait-delete-cluster}
`
)

func TestShapeOfACloudOnAnotherHost(t *testing.T) {
	near, far := twoHosts(t)
	profile := shoeboxProfile(t)
	dir := filepath.Dir(profile)
	check(t, os.WriteFile(profile, []byte(farProfile), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "far.yaml"), []byte(farTemplate), 0o600))

	cloud := process.Command(t.Context(), filepath.Join(dir, "bin", "shoebox"), "serve", farAddress+":8080")
	cloud.Dir = dir
	within(t, far, cloud.Start)
	t.Cleanup(func() { _ = cloud.Wait() })
	answer := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	endpoint := &httptest.Server{Config: &http.Server{Handler: answer}}
	within(t, far, func() (err error) {
		endpoint.Listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(farAddress), Port: 6443})
		return err
	})
	endpoint.StartTLS()
	defer endpoint.Close()

	files := map[string]string{
		"cloud.yaml":    fmt.Sprintf(farScenarios, "cloud", "InfraCluster provisioned"),
		"endpoint.yaml": fmt.Sprintf(farScenarios, "endpoint", "Endpoint ready"),
	}
	run := func(flags ...string) *invocation {
		// The clusters have one address, so they take turns.
		args := []string{"run", "--provider=" + profile, "--parallel=1", "cloud.yaml", "endpoint.yaml"}
		r := prepare(t, files, append(args, flags...)...)
		within(t, near, r.cmd.Start)
		_ = r.cmd.Wait()
		return r
	}
	run("--real-cloud").expectVerdicts(map[string]string{"far/cloud": "pass", "far/endpoint": "pass"})

	contained := run()
	contained.expectOutput("network is unreachable", "only --real-cloud allows another")
	for _, result := range contained.report().Results {
		if result.Verdict == "pass" && strings.HasPrefix(result.Scenario, "far/") {
			t.Errorf("%s passed with no route to its cloud", result.Scenario)
		}
	}
}
