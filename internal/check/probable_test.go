package check_test

import (
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
)

func judgeLostParts(t *testing.T, version string, also func(*run)) check.Judgement {
	issues := shippedIssues(t)
	for i := range issues.KnownIssues {
		issues.KnownIssues[i].Versions = ">=v1.14.0 <v1.15.0"
		issues.KnownIssues[i].Unaffected = ">=v1.13.0 <v1.14.0"
	}
	r := newRun()
	r.Policy = issues.For("mine/own", map[string]string{"cluster-api": version})
	r.armAtWrite("create Machine worker")
	r.addMachineWithoutParts()
	r.recovers(chaos.WorkerMachine, r.look)
	also(r)
	r.tearDown()
	return check.Judge(r.End())
}

func TestAnIssueIsOnlyProbableOnAVersionThatNobodyMeasured(t *testing.T) {
	const probably = "probably capi-machine-loses-its-parts, "
	for version, want := range map[string]struct{ verdict, reason string }{
		"v1.14.7":      {check.Known, "capi-machine-loses-its-parts"},
		"v1.13.2":      {check.Fail, "recovers: "},
		"v1.15.0":      {check.Fail, probably + "which has not been measured on cluster-api v1.15.0: recovers: "},
		"v1.15.0-rc.0": {check.Fail, probably + "which has not been measured on cluster-api v1.15.0-rc.0"},
		"":             {check.Fail, probably + "though the version of cluster-api is not known"},
	} {
		j := judgeLostParts(t, version, func(*run) {})
		isProbable := strings.HasPrefix(want.reason, probably)
		isNamed := j.ProbableIssue != nil
		if j.Verdict != want.verdict || !strings.HasPrefix(j.Reason, want.reason) || isProbable != isNamed {
			t.Errorf("on %q: got %s: %s", version, j.Verdict, j.Reason)
		}
	}
}

func TestAProbableIssueDoesNotStandForAFurtherViolation(t *testing.T) {
	j := judgeLostParts(t, "v1.15.0", func(r *run) {
		r.expect(chaos.Step{Expect: chaos.SameState, Counts: map[string]int{"Machine": 2, "DevMachine": 1}}, r.look)
	})
	noted := strings.Contains(strings.Join(j.Notes, "\n"), "part of this is probably capi-machine-loses-its-parts")
	if j.Verdict != check.Fail || j.ProbableIssue != nil || !noted {
		t.Errorf("got %s: %s, with the notes %q", j.Verdict, j.Reason, j.Notes)
	}
}
