package suitecheck

import (
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/runner/artifacts"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

func TestWhichCrashesTheSuiteAnswersFor(t *testing.T) {
	suite := Suite{
		Providers: []*runner.Provider{{Component: "infrastructure-mine"}},
		Attempts: []artifacts.Attempt{
			{Token: "orderly", Crashes: []string{"judged"}},
			{Token: "forced", Stranded: 1},
		},
	}
	for name, test := range map[string]struct {
		crash    timeline.Crash
		unjudged int
		note     string
	}{
		"one that a scenario judged":  {crash: timeline.Crash{ID: "judged"}},
		"a panic over an orderly run": {crash: timeline.Crash{Log: "orderly"}, unjudged: 1},
		"a panic over a forced run":   {crash: timeline.Crash{Log: "forced"}, note: "during a forced clean-up"},
		"an exit over a forced run":   {crash: timeline.Crash{Log: "forced", Exit: "exit status 2"}, unjudged: 1},
		"the provider's":              {crash: timeline.Crash{Component: "infrastructure-mine"}, unjudged: 1},
		"another provider's":          {crash: timeline.Crash{Component: "infrastructure-b"}, note: "not under test"},
	} {
		unjudged, notes := suite.unjudgedCrashes([]timeline.Crash{test.crash})
		if len(unjudged) != test.unjudged || !strings.Contains(strings.Join(notes, "\n"), test.note) {
			t.Errorf("%s: %d are left to judge, with the notes %q", name, len(unjudged), notes)
		}
	}
}
