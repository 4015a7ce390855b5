//go:build e2e

package e2e_test

import (
	"context"
	"flag"
	"fmt"
	"reflect"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/console"
	"github.com/capsize-e2e/capsize/internal/report"
)

var _ = ReportBeforeSuite(func(ctx SpecContext, plan Report) {
	console.Send(ctx, console.News{Planned: plan.PreRunStats.SpecsThatWillRun})
})

// progress writes to standard output during set-up, which Ginkgo shows as it comes.
func progress(text string) {
	console.Send(context.Background(), console.News{Text: text})
	if outcome.StartSeconds == 0 && GinkgoParallelProcess() == 1 {
		fmt.Println(report.Plain(text))
		return
	}
	GinkgoWriter.Println(time.Now().Format(time.TimeOnly), report.Plain(text))
}

func stepProgress(provider, scenario, text string) {
	console.Send(context.Background(), console.News{Step: &framework.Result{Provider: provider, Scenario: scenario}})
	GinkgoWriter.Println(time.Now().Format(time.TimeOnly), report.Plain(provider+" "+scenario+": "+text))
}

func showOutcome(ctx context.Context) {
	var note string
	if leftOut > 0 {
		note = fmt.Sprintf("This was the quick set. ALL=1 adds the %d cases that it leaves out.\n", leftOut)
	}
	console.Send(context.WithoutCancel(ctx), console.News{Report: &outcome, Text: note})
	fmt.Print("\n" + outcome.Summary(report.Style{Verbose: true}) + note)
}

// invocation is the make command that runs this suite again. Make's own line is not repeated, since it may set
// a provider's credentials.
func invocation() report.Invocation {
	suite, _ := GinkgoConfiguration()
	command := []string{"make", "e2e"}
	variables := map[string]string{
		"e2e.backend":               "BACKEND",
		"e2e.providers":             "PROVIDERS",
		"e2e.capi-version":          "CAPI_VERSION",
		"e2e.all":                   "ALL",
		"e2e.use-existing-cluster":  "USE_EXISTING_CLUSTER",
		"e2e.kubeconfig":            "E2E_KUBECONFIG",
		"e2e.extra-clusters":        "EXTRA_CLUSTERS",
		"e2e.storage-versions-only": "STORAGE_VERSIONS_ONLY",
	}
	flag.Visit(func(f *flag.Flag) {
		if variables[f.Name] != "" && f.Value.String() != f.DefValue {
			command = append(command, variables[f.Name]+"="+f.Value.String())
		}
	})
	add := func(variable, value string) {
		if value != "" {
			command = append(command, variable+"="+value)
		}
	}
	if !reflect.ValueOf(options.Config).IsZero() {
		add("E2E_CONF_FILE", *configPath)
	}
	add("GINKGO_FOCUS", strings.Join(suite.FocusStrings, "|"))
	add("GINKGO_SKIP", strings.Join(suite.SkipStrings, "|"))
	add("GINKGO_LABEL_FILTER", suite.LabelFilter)
	add("GINKGO_ARGS", fmt.Sprint("--seed=", suite.RandomSeed))
	return report.Invoked(command, new(uint64(suite.RandomSeed)))
}
