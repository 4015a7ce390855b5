//go:build e2e && linux

package acceptance

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/diagnosis"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/sys/docker"
	"github.com/capsize-e2e/capsize/internal/sys/journal"
)

// sealedEngine refuses to run containers anywhere but under scripts/sealed.sh.
func sealedEngine(t *testing.T) docker.Engine {
	engine, err := docker.Find(t.Context())
	if err != nil || !strings.Contains(string(engine), "capsize-sealed.") {
		t.Fatalf("run this with make e2e-kind-runner: %v", err)
	}
	return engine
}

// dockerObjects names all that the engine has but images, starting with the containers.
func dockerObjects(t *testing.T, engine docker.Engine) (names []string) {
	for _, list := range []string{
		"ps --all --format {{.Names}}",
		"volume ls --quiet",
		"network ls --filter type=custom --format {{.Name}}",
	} {
		out, err := engine.Run(t.Context(), strings.Fields(list)...)
		check(t, err)
		names = append(names, strings.Fields(out)...)
	}
	return names
}

func expectEmpty(t *testing.T, engine docker.Engine) {
	t.Helper()
	if left := dockerObjects(t, engine); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestKindEndsEarlyWithTheCause(t *testing.T) {
	engine := sealedEngine(t)
	for env, cause := range map[string]string{
		"DOCKER_HOST=unix://" + filepath.Join(t.TempDir(), "absent.sock"): "no Docker engine answers",
		"CAPSIZE_IMAGES=published":                                        "the image kindest/node:v1.34.3",
	} {
		r := prepare(t, nil, "run", "--backend=kind", "teardown/clean/plain").start(env)
		r.expectExit(3)
		r.expectOutput(cause)
	}

	template := readFile(t, "../../fixtures/templates/capd-docker.yaml")
	const profile = `
formatVersion: 1
kind: Profile
name: broken
base: capd-docker
templates: {default: template.yaml}
`
	r := prepare(t, map[string]string{
		"template.yaml": strings.Replace(template, "addon/coredns", "no-such-phase", 1),
		"profile.yaml":  profile,
	}, "run", "--backend=kind", "--provider=profile.yaml", "teardown/clean/plain").start()
	r.expectExit(3)
	r.expectOutput("BootstrapCompleted=False/Failed", "no-such-phase")
	expectEmpty(t, engine)
}

func TestKindInterruptedWhileStarting(t *testing.T) {
	engine := sealedEngine(t)
	r := prepare(t, nil, "run", "--backend=kind", "teardown/clean/plain").start()
	awaitContainer(t, engine, "-control-plane")
	check(t, r.cmd.Process.Signal(os.Interrupt))
	r.expectExit(3)
	expectEmpty(t, engine)
}

func awaitContainer(t *testing.T, engine docker.Engine, part string) {
	eventually(t, patience, func() error {
		containers, _ := engine.Containers(t.Context())
		if len(containers) > 0 && strings.Contains(strings.Join(dockerObjects(t, engine), " "), part) {
			return nil
		}
		return errors.New("no container's name has " + part)
	})
}

// A frozen API server stands in for an overloaded one. The managers give up their leases and exit.
func TestKindHoldsNoLostLeaseAgainstAManager(t *testing.T) {
	engine := sealedEngine(t)
	r := prepare(t, nil, "run", "--backend=kind", "--provider=vsphere-sim", "teardown/clean/plain").start()
	r.awaitOutput("deleted Cluster")
	node := dockerObjects(t, engine)[0]
	signalAPIServer := func(signal string) {
		_, err := engine.Run(t.Context(), "exec", node, "sh", "-c", "kill -"+signal+" $(pidof kube-apiserver)")
		check(t, err)
	}
	signalAPIServer("STOP")
	eventually(t, time.Minute, func() error {
		_, err := engine.Run(t.Context(), "exec", node, "grep", "-rq", "leader election lost", "/var/log/pods")
		return err
	})
	signalAPIServer("CONT")
	r.expectExit(0)
	details := report.Details(r.result("teardown/clean/plain"))
	if !strings.Contains(details, "it lost its leader lease") {
		t.Error(details)
	}
	expectEmpty(t, engine)
}

const thirdParty = `
{apiVersion: v1, kind: Namespace, metadata: {name: third-system}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: third-system, name: third}
spec:
  selector: {matchLabels: {app: third}}
  template:
    metadata: {labels: {app: third}}
    spec:
      containers: [{name: manager, image: "PLACEHOLDER:${PAUSE_TAG}", imagePullPolicy: Always}]
`

const thirdPartyConfig = `
variables: {PAUSE_TAG: 3.10.1}
providers:
  - name: third
    type: InfrastructureProvider
    versions:
      - {name: "{go://example.com/third@v0.1}", type: url, value: absent.yaml}
      - name: v0.2.99
        type: url
        value: components.yaml
        replacements: [{old: PLACE.*ER, new: registry.k8s.io/pause}]
`

func TestKindInstallsAThirdPartyAndIsCleanedAfterAKill(t *testing.T) {
	engine := sealedEngine(t)
	t.Setenv("CAPSIZE_CACHE_DIR", cacheWithoutJournals(t))
	r := prepare(t, map[string]string{"components.yaml": thirdParty, "config.yaml": thirdPartyConfig},
		"up", "--backend=kind", "--config=config.yaml", "--kubeconfig-out=out").start()
	var third appsv1.Deployment
	check(t, r.client().Get(t.Context(), client.ObjectKey{Namespace: "third-system", Name: "third"}, &third))
	if third.Labels["cluster.x-k8s.io/provider"] != "infrastructure-third" {
		t.Errorf("clusterctl did not install it: %v", third.Labels)
	}
	awaitContainer(t, engine, "-lb")

	image, err := engine.Run(t.Context(), "images", "--quiet", "capsize.local/haproxy")
	check(t, err)
	_, err = engine.Run(t.Context(), "create", "--name", "someone-elses",
		"--label", "io.x-k8s.kind.cluster=capsize-theirs", image, "true")
	check(t, err)
	alongside := prepare(t, nil, "clean").start()
	alongside.expectExit(0)
	if strings.Contains(alongside.text(), "container") {
		t.Error("clean touched a live run")
	}

	r.signal("capsize", syscall.SIGKILL) // The host, which would otherwise clean up by itself.
	r.expectExit(3)
	clean := prepare(t, nil, "clean").start()
	clean.expectExit(0)
	clean.expectOutput("removed container capsize-", "removed container bystander-")
	_, err = engine.Run(t.Context(), "rm", "someone-elses") // It fails if clean took that too.
	check(t, err)
	expectEmpty(t, engine)
}

// cacheWithoutJournals returns a cache with the same programs and images, in which clean finds no other test's runs.
func cacheWithoutJournals(t *testing.T) string {
	shared, err := journal.CacheDir()
	check(t, err)
	built, err := filepath.Glob(filepath.Join(shared, "*.checksums"))
	check(t, err)
	own := t.TempDir()
	for _, checksums := range built {
		for _, path := range []string{checksums, strings.TrimSuffix(checksums, ".checksums")} {
			check(t, os.Symlink(path, filepath.Join(own, filepath.Base(path))))
		}
	}
	return own
}

const dockerProfile = `
formatVersion: 1
kind: Profile
name: docker
base: capd-docker
backends: [existing]
`

const killCore = `
formatVersion: 1
kind: Scenario
name: test/kill
steps:
  - inject: kill-controller
  - create: Manifest
`

// The kubeconfig has no word of Capsize's host, so the cluster is as anyone's would be, and logs come from pods.
func TestKindExplainsAndKillsThroughTheAPIAlone(t *testing.T) {
	cluster := prepare(t, nil, "up", "--backend=kind", "--kubeconfig-out=out").start()
	defer cluster.interrupt()
	cluster.awaitOutput("ready;")
	o := newOperator(t, cluster.kubeconfig())
	files := map[string]string{"docker.yaml": dockerProfile}
	kept := prepare(t, files, "run", "--backend=existing", "--kubeconfig="+o.kubeconfig,
		"--provider=docker.yaml", "--skip-cleanup", "endpoint/*")
	kept.start("CAPSIZE_CACHE_DIR=" + t.TempDir())
	kept.expectExit(0)
	for _, scenario := range []string{"endpoint/deleted", "endpoint/deleted-then-teardown"} {
		result := kept.result(scenario)
		t.Log(report.Details(result))
		if scenario == "endpoint/deleted" {
			expectRoot(t, hang(result.Diagnosis), "DevCluster", "LossUnnoticed", "has left the inventory")
		}
		expectRoot(t, lastTree(result.Diagnosis), "DevMachine", "ControllerError", "load balancer")
		// Its controller runs, so the way out strips no finalizer. The known issue's workaround does.
		namespace := namespaceOf(t, kept, result)
		_, name, _ := strings.Cut(lastTree(result.Diagnosis).Roots()[0].Object, "/")
		o.run("kubectl", "-n", namespace, "patch", "devmachine/"+name, "--type=merge",
			`--patch={"metadata":{"finalizers":null}}`)
		o.follow(&diagnosis.Diagnosis{}, namespace, false)
	}

	config, err := clientcmd.LoadFromFile(o.kubeconfig)
	check(t, err)
	config.Extensions = nil
	plain := filepath.Join(o.dir, "plain")
	check(t, clientcmd.WriteToFile(*config, plain))
	pods := func() string { return o.run("kubectl", "-n", "capi-system", "get", "pods", "-o", "name") }
	before := pods()
	files = map[string]string{"kill.yaml": killCore, "mine.yaml": inMemoryProfile(t)}
	killer := prepare(t, files, "run", "--backend=existing", "--kubeconfig="+plain,
		"--provider=mine.yaml", "--allow-shared-faults", "kill.yaml")
	killer.start("CAPSIZE_CACHE_DIR=" + t.TempDir())
	killer.awaitOutput("proved kill-controller")
	if pods() == before {
		t.Error("core's pod is still " + before)
	}
	check(t, killer.cmd.Process.Kill())
	killer.expectExit(-1)

	o.run("kubectl", "-n", "capd-system", "scale", "deployment", "--all", "--replicas=0")
	namespace := strings.Fields(o.run("kubectl", "get", "devmachines", "--all-namespaces", "--no-headers"))[0]
	o.run("kubectl", "-n", namespace, "delete", "devmachines", "--all", "--wait=false")
	d := o.explain("--kubeconfig="+plain, "-A")
	if !strings.Contains(d.String(), "capd-system/capd-controller-manager, is not running: it is scaled to 0") {
		t.Error(d)
	}
}
