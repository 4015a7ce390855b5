//go:build e2e && linux

package acceptance

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// stubbornProfile has three managers that all insist on one port, beside a built-in provider.
const stubbornProfile = `formatVersion: 1
kind: Profile
name: stubborn
base: capd-inmemory
helpers:
  - name: cloud
    command: [./stubborn, cloud, "{address}"]
    ready: /
    exports: {CLOUD_URL: "http://{address}"}
managers:
  - {binary: stubborn, manifests: bootstrap.yaml, type: BootstrapProvider}
  - {binary: stubborn, manifests: control-plane.yaml, type: ControlPlaneProvider}
  - {binary: stubborn, manifests: ipam.yaml, type: IPAMProvider}
`

var stubbornManagers = []string{"bootstrap", "control-plane", "ipam"}

// stubbornFiles returns the program and its manifests, with a profile.
func stubbornFiles(t *testing.T, profile string) map[string]string {
	program := filepath.Join(t.TempDir(), "stubborn")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "./testdata/stubborn").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	files := map[string]string{"stubborn": readFile(t, program), "profile.yaml": profile}
	for _, name := range stubbornManagers {
		files[name+".yaml"] = strings.ReplaceAll(readFile(t, "testdata/stubborn/components.yaml"), "NAME", name)
	}
	return files
}

func hostOf(r *invocation) *hostapi.Host {
	config, err := clientcmd.LoadFromFile(r.kubeconfig())
	check(r.T, err)
	host, err := hostapi.HostOf(config)
	check(r.T, err)
	return host
}

func TestAdoptionHostsManagersAsTheirManifestsSay(t *testing.T) {
	files := stubbornFiles(t, stubbornProfile)
	up := prepare(t, files, "up", "--provider=profile.yaml", "--kubeconfig-out=out")
	up.start("CLOUD_URL=http://127.0.0.1:1/the-users-own")
	c := up.client()

	expectWebhook := func(name string) error {
		meta := metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{"ask": name}}
		err := c.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: meta})
		want := fmt.Sprintf("%[1]s has the-file-of-%[1]s, the-token-of-%[1]s, north and []", name)
		if !strings.Contains(fmt.Sprint(err), want) {
			return fmt.Errorf("want %q, got: %w", want, err)
		}
		return nil
	}
	for _, name := range stubbornManagers {
		check(t, expectWebhook(name))
	}

	// The profile's control plane manager has the role, and comes back in its own network.
	host := hostOf(up)
	check(t, host.Kill(t.Context(), "control-plane"))
	if expectWebhook("control-plane") == nil {
		t.Error("another manager was killed")
	}
	eventually(t, patience, func() error { return expectWebhook("control-plane") })

	log := readFile(t, filepath.Join(up.dir, "_artifacts/clusters/bootstrap/logs/helpers/cloud.log"))
	if !strings.Contains(log, "the cloud is up") {
		t.Errorf("the helper's log has %q", log)
	}
	address := strings.TrimPrefix(host.Exports["CLOUD_URL"], "http://")
	var dialer net.Dialer
	check(t, up.cmd.Process.Kill())
	up.expectExit(-1)
	eventually(t, patience, func() error {
		conn, err := dialer.DialContext(t.Context(), "tcp", address)
		if err != nil {
			return nil //nolint:nilerr // The helper has gone.
		}
		_ = conn.Close()
		return fmt.Errorf("the helper still answers at %s", address)
	})
}

func TestAdoptionSaysWhyAManagerWillNotStart(t *testing.T) {
	elects := strings.Replace(stubbornProfile, "type: IPAMProvider", "type: IPAMProvider, args: [--leader-elect]", 1)
	up := prepare(t, stubbornFiles(t, elects), "up", "--provider=profile.yaml", "--kubeconfig-out=out").start()
	up.expectExit(3)
	up.expectOutput("stubborn died", "not running in-cluster", "The likely cause: leader election")
}

func TestAdoptionEndsARunWhoseHelperDies(t *testing.T) {
	profile := stubbornProfile + "inventory: {command: [./stubborn, list]}\n"
	files := stubbornFiles(t, profile)
	up := prepare(t, files, "up", "--provider=profile.yaml", "--kubeconfig-out=out").start()
	up.awaitOutput("ready;")
	run := prepare(t, files, "run", "--provider=profile.yaml", "--backend=existing", "--kubeconfig="+up.kubeconfig(),
		"teardown/clean/plain").start("CAPSIZE_CACHE_DIR=" + t.TempDir())
	run.awaitOutput("created Manifest")

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, hostOf(up).Exports["CLOUD_URL"]+"/die", nil)
	check(t, err)
	if response, err := http.DefaultClient.Do(request); err == nil {
		_ = response.Body.Close()
		t.Fatal("the helper did not die")
	}
	run.expectExit(3)
	run.expectOutput("the helper cloud died", "out of memory")
	up.expectExit(3)
	up.expectOutput("asked by the inventory")
}
