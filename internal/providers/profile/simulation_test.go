package profile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/faults"
)

const withFakeCloud = header + `managers: [{binary: manager, manifests: config}]
helpers: [{name: cloud, command: [./fake, "{address}"]}]
`

func TestASlipInASimulationIsNamed(t *testing.T) {
	const inventory = "inventory: {command: [./list]}\n"
	for text, want := range map[string]string{
		inventory + "simulatedMachines: true":                                  "<nil>",
		inventory + "simulatedMachines: true\nstopsAt: machines":               "take out stopsAt: machines",
		"simulatedMachines: true":                                              "the profile has none",
		`cloudProxy: {upstream: cloud, exports: {URL: "http://{address}"}}`:    "<nil>",
		`cloudProxy: {upstream: "http://127.0.0.1:1/v2", hosts: ["*.a.test"]}`: "<nil>",
		`cloudProxy: {upstream: clod, hosts: [a.test]}`:                        `the nearest is "cloud"`,
		`cloudProxy: {hosts: [a.test]}`:                                        "a helper's name, or a URL",
		`cloudProxy: {upstream: "127.0.0.1:1", hosts: [a.test]}`:               "a helper's name, or a URL",
		`cloudProxy: {upstream: "http://me:secret@a.test", hosts: [a.test]}`:   "no user, password or query",
		`cloudProxy: {upstream: cloud}`:                                        "nothing leads the managers",
		`cloudProxy: {upstream: cloud, exports: {URL: "http://a.test"}}`:       "nothing leads the managers",
		`cloudProxy: {upstream: cloud, hosts: ["https://a.test"]}`:             "with no scheme or port",
		`cloudProxy: {upstream: cloud, hosts: [a], createMachine: "*"}`:        "name the one call",
		`cloudProxy: {upstream: cloud, hosts: [a], createMachine: /vms}`:       `"/vms" is not a call`,
		`cloudProxy: {upstream: cloud, hosts: [a], createMachine: post /vms}`:  `unknown method "post"`,
		`cloudProxy: {upstream: cloud, hosts: [a], createMachine: "PUT /{a}"}`: "* in place of an ID",
	} {
		_, err := parse([]byte(withFakeCloud+text), origin{name: "mine.yaml"})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestOnlyARunThatIsAllSimulatedIsDisposable(t *testing.T) {
	const machines = "inventory: {command: [./list]}\nsimulatedMachines: true\n"
	for text, want := range map[string]bool{
		withFakeCloud + machines: true,
		withFakeCloud:            false,
		header + machines:        false,
		withFakeCloud + machines + `cloudProxy: {upstream: "https://a.test", hosts: [a.test]}`: false,
	} {
		p, err := parse([]byte(text), origin{name: "mine.yaml"})
		if err != nil {
			t.Fatal(err)
		}
		if p.IsDisposable(Local) != want || p.IsDisposable(Existing) {
			t.Errorf("want %v on local only, for:\n%s", want, text)
		}
	}
}

func TestACloudProxyNeedsCreateMachineForTheFaultsAtACreate(t *testing.T) {
	for extra, lacks := range map[string]bool{"": true, ", createMachine: POST /vms": false} {
		text := withFakeCloud + "cloudProxy: {upstream: cloud, hosts: [a.test]" + extra + "}"
		p, err := parse([]byte(text), origin{name: "mine.yaml"})
		if err != nil {
			t.Fatal(err)
		}
		lacking := faults.NewCatalog(p.Faults).Lacking
		if lacking[faults.CloudOutage] != "" || (lacking[faults.SlowCreate] != "") != lacks {
			t.Errorf("%q lacks %v", extra, lacking)
		}
	}
}

func TestPathsTakeVariablesAndKnownIssuesComeFromFiles(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CHECKOUT", "elsewhere")
	const issue = "{id: mine, component: c, link: l, workaround: w, scenarios: [cloud/outage], " +
		"violation: {invariant: no-leak, kind: VM, reason: ResourceLeft}}"
	for name, text := range map[string]string{
		"issues.yaml": "formatVersion: 1\nkind: KnownIssues\nknownIssues: [" + issue + "]",
		"mine.yaml": header + "knownIssueFiles: [issues.yaml]\n" +
			`managers: [{binary: "${CHECKOUT}/manager", manifests: "${CAPSIZE_UNSET}/config"}]`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p, err := Load(filepath.Join(dir, "mine.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	if m := p.Managers[0]; m.Binary != dir+"/elsewhere/manager" || m.Manifests != dir+"/${CAPSIZE_UNSET}/config" {
		t.Errorf("got %+v", m)
	}
	if issues := p.Policy.KnownIssues; len(issues) != 1 || issues[0].ID != "mine" {
		t.Errorf("got %+v", issues)
	}
}
