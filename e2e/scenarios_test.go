//go:build e2e

package e2e_test

import (
	"context"
	"fmt"
	"math"
	"strings"

	. "github.com/onsi/ginkgo/v2"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/console"
	"github.com/capsize-e2e/capsize/internal/cli/suite"
	"github.com/capsize-e2e/capsize/internal/report"
)

// The body of a top-level container runs once the flags have been read.
var _ = Describe("Capsize", func() {
	queues := make([][]framework.Case, options.ExtraClusters)
	queued := 0
	for _, c := range suite.LongestFirst(cases) {
		switch {
		case !suite.RunsAlone(c):
			addSpec(c, SpecPriority(suite.GuessSeconds(c)))
		case len(queues) == 0:
			addSpec(c, Serial, SpecPriority(suite.GuessSeconds(c)))
		default:
			next := queued % len(queues)
			queues[next] = append(queues[next], c)
			queued++
		}
	}
	// An ordered container keeps to one process, so no more of them wait for an extra cluster than there are.
	for _, queue := range queues {
		Context("", Ordered, ContinueOnFailure, SpecPriority(math.MaxInt32), func() {
			for _, c := range queue {
				addSpec(c, Label("Serial")) // It has the same name and labels with no extra cluster.
			}
		})
	}
})

func addSpec(c framework.Case, decorators ...any) {
	group, _, _ := strings.Cut(c.Scenario.Name, "/")
	name := fmt.Sprintf("%s [%s] [%s]", c.Scenario.Name, c.Provider.Name, group)
	It(name, Label(c.Provider.Name, group), decorators, func(ctx context.Context) { runCase(ctx, c) })
}

func runCase(ctx context.Context, c framework.Case) {
	result, err := env.Run(ctx, c.Provider, c.Scenario)
	if err != nil {
		failSpec(ctx, c.Scenario.Name+" on "+c.Provider.Name+": "+err.Error())
	}
	console.Send(context.WithoutCancel(ctx), console.News{Result: &result})
	if result.Verdict == framework.Fail || result.Verdict == framework.Inconclusive {
		Fail(report.Details(result))
	}
	want, listed := expected.verdict(options, c)
	if listed && result.Verdict != want {
		failSpec(ctx, fmt.Sprintf("config/expected-verdicts.yaml says %s, but:\n%s", want, report.Details(result)))
	}
	if result.Verdict == framework.Skipped {
		Skip(result.Reason)
	}
	AddReportEntry(string(result.Verdict), report.Details(result))
}

// failSpec is Fail for what no result's verdict would show.
func failSpec(ctx context.Context, message string) {
	GinkgoHelper()
	console.Send(context.WithoutCancel(ctx), console.News{Failure: message})
	Fail(message)
}
