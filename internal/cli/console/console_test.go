package console_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/console"
	"github.com/capsize-e2e/capsize/internal/report"
)

func play(c *console.Console) {
	c.Plan(3)
	c.Say("building etcd")
	c.Say("still building etcd")
	c.Step("p", "a/one", "created Manifest")
	c.Finish(framework.Result{Provider: "p", Scenario: "a/one", Verdict: framework.Pass})
	c.Finish(framework.Result{Provider: "p", Scenario: "a/two", Verdict: framework.Skipped})
	c.Finish(framework.Result{Provider: "p", Scenario: "a/three", Verdict: framework.Fail, Reason: "no\n\x1b[2Jgood"})
}

func TestCIGetsOneLineForEachResult(t *testing.T) {
	for verbose, want := range map[bool][]string{
		false: {"building etcd", "pass         p a/one", `fail         p a/three (0s): no \x1b[2Jgood`},
		true: {
			"building etcd", "still building", "p a/one: created Manifest",
			"p a/one: PASS", "p a/two: SKIPPED", "p a/three: FAIL",
		},
	} {
		var out strings.Builder
		c := console.New(&out, verbose)
		play(c)
		c.Stop()
		lines := slices.Collect(strings.Lines(out.String()))
		if !slices.EqualFunc(lines, want, strings.Contains) || strings.ContainsAny(out.String(), "\x1b\r") {
			t.Errorf("verbose %t: got\n%s", verbose, &out)
		}
	}
}

// TestMain stands in for Ginkgo and its suite, if Follow has started it.
func TestMain(m *testing.M) {
	if os.Getenv(console.SocketVariable) == "" {
		os.Exit(m.Run())
	}
	ctx := context.Background()
	fmt.Println("Ginkgo's own words")
	result := framework.Result{Provider: "p", Scenario: "a/one", Verdict: framework.Verdict(os.Args[1])}
	console.Send(ctx, console.News{Result: &result})
	console.Send(ctx, console.News{Report: &report.Report{Results: []framework.Result{result}}})
	status, _ := strconv.Atoi(os.Args[2])
	os.Exit(status)
}

func TestGinkgosWordsAreShownOnlyIfNothingElseExplainsAFailure(t *testing.T) {
	for _, test := range []struct {
		verdict string
		status  int
		shown   bool
	}{{"pass", 0, false}, {"fail", 1, false}, {"pass", 197, true}} {
		var out strings.Builder
		log := filepath.Join(t.TempDir(), "new", "ginkgo.log")
		command := []string{os.Args[0], test.verdict, fmt.Sprint(test.status)}
		status, err := console.Follow(t.Context(), &out, log, command)
		logged, _ := os.ReadFile(log)
		if err != nil || status != test.status || !strings.Contains(string(logged), "own words") {
			t.Errorf("%+v: got the status %d, %v, and the log %q", test, status, err, logged)
		}
		text := out.String()
		if strings.Contains(text, "own words") != test.shown || strings.Count(text, "a/one") < 2 {
			t.Errorf("%+v: got\n%s", test, text)
		}
	}
}
