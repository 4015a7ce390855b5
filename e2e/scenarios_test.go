//go:build e2e

package e2e_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
)

// The body of a top-level container runs once the flags have been read.
var _ = Describe("Capsize", func() {
	for _, c := range longFirst(cases) {
		group, _, _ := strings.Cut(c.Scenario.Name, "/")
		decorators := []any{Label(c.Provider.Name, group)}
		if c.Serial && c.Skip == "" {
			decorators = append(decorators, Serial)
		}
		It(fmt.Sprintf("%s [%s] [%s]", c.Scenario.Name, c.Provider.Name, group), append(decorators, func(ctx context.Context) {
			result, err := env.Run(ctx, c.Provider, c.Scenario)
			Expect(err).NotTo(HaveOccurred())
			if result.Verdict == framework.Fail || result.Verdict == framework.Inconclusive {
				Fail(report.Details(result))
			}
			if want, listed := expected.verdict(options.Backend, c); listed && result.Verdict != want {
				Fail(fmt.Sprintf("config/expected-verdicts.yaml says %s, but:\n%s", want, report.Details(result)))
			}
			if result.Verdict == framework.Skipped {
				Skip(result.Reason)
			}
			AddReportEntry(string(result.Verdict), report.Details(result))
		})...)
	}
})

// longFirst ends with the scenarios that never wait for a ready cluster, so that no long one is left to run by itself.
func longFirst(cases []framework.Case) []framework.Case {
	ready := chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready}
	var long, short []framework.Case
	for _, c := range cases {
		if slices.ContainsFunc(c.Scenario.Steps, func(step chaos.Step) bool { return step.When == ready }) {
			long = append(long, c)
		} else {
			short = append(short, c)
		}
	}
	return append(long, short...)
}
