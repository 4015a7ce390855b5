//go:build e2e

package e2e_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/console"
	"github.com/capsize-e2e/capsize/internal/report"
)

// The body of a top-level container runs once the flags have been read.
var _ = Describe("Capsize", func() {
	for _, c := range cases {
		group, _, _ := strings.Cut(c.Scenario.Name, "/")
		args := []any{Label(c.Provider.Name, group)}
		if c.Serial && c.Skip == "" {
			args = append(args, Serial)
		}
		args = append(args, func(ctx context.Context) { runCase(ctx, c) })
		name := fmt.Sprintf("%s [%s] [%s]", c.Scenario.Name, c.Provider.Name, group)
		isShort := strings.HasPrefix(c.Scenario.Name, "teardown/while-provisioning/")
		if !isShort {
			It(name, args...)
			continue
		}
		// Ginkgo orders a container's specs by their lines, so these run last. The suite would else end on a long
		// scenario, while its other processes were idle.
		It(name, args...)
	}
})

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
