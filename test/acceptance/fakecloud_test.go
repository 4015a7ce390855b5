//go:build e2e && linux

package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// editProfile replaces some text in a profile, which must have it.
func editProfile(t *testing.T, path, old, replacement string) {
	t.Helper()
	text := readFile(t, path)
	if !strings.Contains(text, old) {
		t.Fatalf("the profile has no %q:\n%s", old, text)
	}
	check(t, os.WriteFile(path, []byte(strings.Replace(text, old, replacement, 1)), 0o600))
}

const thirdCreateFails = `formatVersion: 1
kind: Scenario
name: mine/rate-limited
steps:
  - {inject: fail-call, with: {call: POST /*, nth: "3", times: "2", status: "429"}}
  - create: Manifest
  - confirm: fail-call
  - when: Cluster ready
`

// Shoebox's own profile goes by a base URL. Here its manager calls a fixed name, through HTTPS_PROXY.
func TestAdoptionBreaksTheCloudAndMachinesOfAnyProvider(t *testing.T) {
	t.Parallel()
	profile := shoeboxProfile(t)
	editProfile(t, profile, `exports: {SHOEBOX_URL: "http://{address}"}`,
		"exports: {SHOEBOX_URL: \"https://api.shoebox.test\"}\n  hosts: [\"*.shoebox.test\"]")
	scenarios := []string{
		"cloud/lost-reply", "cloud/outage", "cloud/session-expired", "teardown/while-provisioning/slow-create",
		"node/hung-kubelet-teardown",
	}
	args := append([]string{"run", "--provider=" + profile, "--parallel=6", "mine.yaml"}, scenarios...)
	r := prepare(t, map[string]string{"mine.yaml": thirdCreateFails}, args...).start()
	r.expectExit(0)
	for _, scenario := range append(scenarios, "mine/rate-limited") {
		r.expectVerdicts(map[string]string{scenario: "pass"})
	}

	log := readFile(t, filepath.Join(r.dir, "_artifacts/clusters/bootstrap/logs/capsize/cloud-proxy.log"))
	for action, want := range map[string]int{"fail-call": 2, "lose-call-reply": 1, "expire-session": 1} {
		if got := strings.Count(log, `action="`+action+`"`); got != want {
			t.Errorf("the proxy took the action %s %d times, want %d", action, got, want)
		}
	}
}

func TestAdoptionNamesACloudThatAnswersNonsense(t *testing.T) {
	t.Parallel()
	profile := shoeboxProfile(t)
	editProfile(t, profile, "SHOEBOX_URL: \"http://{address}\"", "SHOEBOX_URL: \"http://{address}/no/such/api\"")
	const impatient = "intervals: {default/wait-cluster: [15s], default/wait-delete-cluster: [10s]}\n"
	editProfile(t, profile, "faults:", impatient+"bystander: false\nfaults:")
	r := prepare(t, nil, "run", "--provider="+profile, "teardown/clean/plain").start()
	_ = r.cmd.Wait()
	if r.cmd.ProcessState.ExitCode() == 0 {
		t.Error("the run passed")
	}
	r.expectOutput("404 Not Found", "the inventory lists nothing that is on")
}
