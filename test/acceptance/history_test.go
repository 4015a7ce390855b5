//go:build e2e && linux

package acceptance

import "testing"

// A fixedBug has a scenario in examples/history, which fails on one release and passes on a later one.
type fixedBug struct {
	scenario, provider string
	before, after      string
	// failure is how the reason must begin.
	failure string
}

// docs/releases.md has this table, and says why each release was chosen.
var fixedBugs = []fixedBug{
	{"template-gone", "vsphere-sim", "v1.12.5", "v1.12.8", "terminates: KubeadmControlPlane"},
	{"parts-without-machine", "vsphere-sim", "v1.13.5", "v1.14.0", "eventually: VSphereMachine"},
	{"drained-twice", "vsphere-sim", "v1.13.5", "v1.14.0", "eventually: VSphereMachine"},
	{"unowned-infra-cluster", "capd-inmemory", "v1.12.5", "v1.13.0", "terminates: DevCluster"},
}

func TestHistory(t *testing.T) {
	for _, bug := range fixedBugs {
		t.Run(bug.scenario+"/"+bug.before, func(t *testing.T) { bug.expect(t, bug.before, 1, "fail "+bug.failure) })
		t.Run(bug.scenario+"/"+bug.after, func(t *testing.T) { bug.expect(t, bug.after, 0, "pass") })
	}
}

func (bug fixedBug) expect(t *testing.T, release string, status int, verdict string) {
	file := absolute(t, "../../examples/history/"+bug.scenario+".yaml")
	r := prepare(t, nil, "run", "--capi-version="+release, "--provider="+bug.provider, file).start()
	r.expectExit(status)
	r.expectVerdicts(map[string]string{"history/" + bug.scenario: verdict})
	for _, manager := range r.report().Managers {
		if manager.Source == "pinned" && manager.Version != release {
			t.Errorf("%s ran at %s", manager.Component, manager.Version)
		}
	}
}
