//go:build e2e

package e2e_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
)

// The body of a top-level container runs once the flags have been read.
var _ = Describe("Capsize", func() {
	for _, c := range shortOnesLast(cases) {
		group, _, _ := strings.Cut(c.Scenario.Name, "/")
		args := []any{Label(c.Provider.Name, group)}
		if c.Serial && c.Skip == "" {
			args = append(args, Serial)
		}
		args = append(args, func(ctx context.Context) { runCase(ctx, c) })
		It(fmt.Sprintf("%s [%s] [%s]", c.Scenario.Name, c.Provider.Name, group), args...)
	}
})

// shortOnesLast keeps the suite from ending on a long scenario while its other processes are idle.
func shortOnesLast(all []framework.Case) []framework.Case {
	var long, short []framework.Case
	for _, c := range all {
		if strings.HasPrefix(c.Scenario.Name, "teardown/while-provisioning/") {
			short = append(short, c)
		} else {
			long = append(long, c)
		}
	}
	return append(long, short...)
}

func runCase(ctx context.Context, c framework.Case) {
	result, err := env.Run(ctx, c.Provider, c.Scenario)
	Expect(err).NotTo(HaveOccurred())
	if result.Verdict == framework.Fail || result.Verdict == framework.Inconclusive {
		Fail(report.Details(result))
	}
	want, listed := expected.verdict(options.Backend, c)
	if listed && result.Verdict != want {
		Fail(fmt.Sprintf("config/expected-verdicts.yaml says %s, but:\n%s", want, report.Details(result)))
	}
	if result.Verdict == framework.Skipped {
		Skip(result.Reason)
	}
	AddReportEntry(string(result.Verdict), report.Details(result))
}
