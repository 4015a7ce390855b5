//go:build e2e && linux

package acceptance

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/hostapi"
)

func TestNothingOutlivesTheRunner(t *testing.T) {
	exitStatuses := map[syscall.Signal]int{
		syscall.SIGINT:  3,
		syscall.SIGTERM: 3,
		// SIGABRT ends a Go program as an unrecovered panic does: at once, with no deferred call run.
		syscall.SIGABRT: 2,
		syscall.SIGKILL: -1,
	}
	for signal, status := range exitStatuses {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			r := prepare(t, nil, "run", "teardown/clean/plain").start()
			r.awaitOutput("created Manifest")
			processes := r.descendants()
			check(t, r.cmd.Process.Signal(signal))
			r.expectExit(status)
			r.expectGone(processes)
			if status == 3 && !strings.Contains(r.report().Results[0].Reason, "interrupted") {
				t.Errorf("got %+v", r.report())
			}
		})
	}
}

func TestADeadControlPlaneEndsTheRun(t *testing.T) {
	for _, program := range []string{"etcd", "kube-apiserver"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			r := prepare(t, nil, "run", "teardown/clean", "--parallel=1").start()
			r.awaitOutput("created Manifest")
			r.signal(program, syscall.SIGKILL)
			r.expectExit(3)
			for _, result := range r.report().Results {
				namesProgram := strings.Contains(result.Reason, program+" died")
				quotesLog := strings.Contains(result.Reason, program+".log, ends:")
				if result.Verdict != framework.Inconclusive || !namesProgram || !quotesLog {
					t.Errorf("got %+v", result)
				}
			}
		})
	}
}

func TestTwoRunsAtOnce(t *testing.T) {
	first := prepare(t, nil, "run", "infraref/missing-object").start()
	second := prepare(t, nil, "run", "infraref/missing-object").start()
	first.expectExit(0)
	second.expectExit(0)
}

func TestListenersAreOnLoopbackBehindCredentials(t *testing.T) {
	r := prepare(t, nil, "up", "--kubeconfig-out=out").start()
	r.awaitOutput("ready;")
	own, err := os.Readlink("/proc/self/ns/net")
	check(t, err)
	for pid, name := range r.descendants() {
		namespace, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", pid))
		if name != "capsize" && namespace == own {
			t.Errorf("%s shares the machine's network", name)
		}
	}
	config, err := clientcmd.LoadFromFile(r.kubeconfig())
	check(t, err)
	host, err := hostapi.HostOf(config)
	check(t, err)
	stranger := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	urls := []string{config.Clusters["capsize"].Server + "/api", "http://" + host.Address + "/manager-crashes"}
	for _, url := range urls {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		check(t, err)
		response, err := stranger.RoundTrip(request)
		check(t, err)
		check(t, response.Body.Close())
		if !strings.Contains(url, "//127.0.0.1:") || response.StatusCode != http.StatusUnauthorized {
			t.Errorf("%s gives %s", url, response.Status)
		}
	}
	check(t, r.cmd.Process.Signal(os.Interrupt))
	r.expectExit(0)
}

// The runs share a network namespace made here, so that their wide-open listeners stay inside it.
func TestWithoutContainmentASecondRunNamesThePort(t *testing.T) {
	const script = `exec unshare --map-root-user --net sh -c '
		ip link set lo up
		(until [ -e first ]; do sleep 0.1; done; "$0" run --artifacts=second teardown/clean; echo "second exited $?") &
		exec "$0" up --kubeconfig-out=first' "$0"`
	r := prepare(t, nil)
	r.cmd.Path = "/bin/sh"
	r.cmd.Args = []string{"sh", "-c", script, binary(t)}
	r.start("CAPSIZE_CONTAINMENT=off")
	r.awaitOutput("second exited")
	r.expectOutput("listen on every interface", "port 19000 is in use", "second exited 3")
	processes := r.descendants()
	check(t, r.cmd.Process.Kill())
	r.expectExit(-1)
	r.expectGone(processes)
}

// A frozen API server stands in for a machine too busy to run it.
func TestAStarvedScenarioKeepsItsClusterAndGetsMoreTime(t *testing.T) {
	r := prepare(t, map[string]string{"config.yaml": "intervals: {default/wait-delete-cluster: [25s]}"},
		"run", "teardown/while-provisioning/infra-provisioned", "--config=config.yaml").start()
	r.awaitOutput("deleted Cluster")
	r.signal("kube-apiserver", syscall.SIGSTOP)
	r.awaitOutput("ran out")
	r.signal("kube-apiserver", syscall.SIGCONT)
	r.expectExit(0)
	results := r.report().Results
	notes := strings.Join(results[0].Notes, " ")
	if len(results) != 1 || !strings.Contains(notes, "starved, so terminates was given") {
		t.Errorf("got %+v", results)
	}
	if created := strings.Count(r.text(), "created Manifest"); created != 1 {
		t.Errorf("%d clusters were made", created)
	}
}
