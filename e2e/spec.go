package e2e

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/gofrs/flock"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/report"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/scenarios"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// cleanupTime is how long Ginkgo lets an interrupted spec take its real machines down.
const cleanupTime = time.Hour

// ChaosSpec adds a spec for each scenario that the selectors name: by name, as GROUP/*, or in a file.
// With none it adds the whole catalogue. What does not apply to the provider is skipped with its reason.
func ChaosSpec(ctx context.Context, inputGetter func() ChaosSpecInput, selectors ...string) {
	selected, err := scenarios.Select(nil, selectors)
	if err != nil {
		It("selects its scenarios [capsize]", Label("capsize"), func() { Fail(report.Plain(err.Error())) })
	}
	ScenarioSpec(ctx, inputGetter, selected...)
}

// ScenarioSpec adds a spec for each scenario. Each spec makes its cluster and a bystander, and removes both.
// It passes on the verdicts pass and known.
func ScenarioSpec(ctx context.Context, inputGetter func() ChaosSpecInput, scenarios ...chaos.Scenario) {
	var in ChaosSpecInput
	Context("", func() {
		BeforeEach(func() { in = inputGetter() })
		for _, s := range scenarios {
			addSpec(ctx, &in, s)
		}
	})
}

// addSpec adds one scenario's spec. The input is set only when the spec runs.
func addSpec(suiteCtx context.Context, in *ChaosSpecInput, s chaos.Scenario) {
	group, _, _ := strings.Cut(s.Name, "/")
	args := []any{Label("capsize", cmp.Or(group, "unnamed")), GracePeriod(cleanupTime)}
	// The provider's own faults are not known yet, so runScenario checks those.
	anyProvider := &runner.Provider{Catalog: faults.NewCatalog(nil)}
	if anyProvider.Serial(s) {
		args = append(args, Serial)
	}
	body := func(ctx context.Context) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stop := context.AfterFunc(suiteCtx, cancel)
		defer stop()
		runScenario(ctx, *in, in.reshape(s))
	}
	It(fmt.Sprintf("%s [capsize] [%s]", s.Name, group), append(args, body)...)
}

func runScenario(ctx context.Context, in ChaosSpecInput, s chaos.Scenario) {
	options, err := in.scenarioOptions()
	Expect(err).NotTo(HaveOccurred())
	in.followHook(&options, s)
	cases, err := framework.Cases(options, s)
	Expect(err).NotTo(HaveOccurred())
	c := cases[0]
	if c.Skip != "" {
		Skip(c.Skip)
	}
	suite, _ := GinkgoConfiguration()
	runsBesideOthers := suite.ParallelTotal > 1 && !CurrentSpecReport().IsSerial
	if c.Serial && runsBesideOthers {
		Fail(s.Name + " has a shared fault of your own, so its Describe needs the Serial decorator")
	}
	DeferCleanup(writeReport, options.Artifacts)
	env, err := framework.Start(ctx, options)
	Expect(err).NotTo(HaveOccurred())
	closeEnv := func(ctx context.Context) error { return env.Close(context.WithoutCancel(ctx)) }
	DeferCleanup(closeEnv, GracePeriod(cleanupTime))
	_, err = env.Run(ctx, c.Provider, c.Scenario)
	Expect(err).NotTo(HaveOccurred())
	// The scenario's result comes first, and then those for what it could not judge itself.
	results, err := env.Finish(ctx)
	Expect(err).NotTo(HaveOccurred())
	for _, result := range results {
		conclude(result)
	}
}

// DeleteClusterAndCheck deletes a Cluster that your own spec made, and fails that spec unless the cluster goes
// within wait-delete-cluster and leaves nothing. Leftovers are found by its name, so that must be distinctive.
func DeleteClusterAndCheck(ctx context.Context, in ChaosSpecInput, cluster types.NamespacedName) {
	GinkgoHelper()
	options, _, err := in.load()
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(writeReport, options.Artifacts)
	result, err := framework.CheckTeardown(ctx, options, cluster)
	Expect(err).NotTo(HaveOccurred())
	conclude(result)
}

func conclude(result framework.Result) {
	GinkgoHelper()
	switch result.Verdict {
	case framework.Pass, framework.Known:
		AddReportEntry(string(result.Verdict), report.Details(result))
	case framework.Skipped:
		Skip(result.Reason)
	default:
		Fail(report.Details(result))
	}
}

func progress(text string) {
	GinkgoWriter.Println(time.Now().Format(time.TimeOnly), report.Plain(text))
}

// repeat holds only what Capsize knows of the suite's command line.
func repeat(string) string {
	focus := "--focus=" + regexp.QuoteMeta(CurrentSpecReport().LeafNodeText)
	return shellescape.QuoteCommand([]string{"ginkgo", focus}) + "  # with your suite's usual flags"
}

// writeReport follows every spec, since no hook of ours follows the suite. The last to end sees all the others' runs.
func writeReport(dir string) error {
	paths, _ := timeline.Find(dir)
	nothingRan := len(paths) == 0 || paths[0] == dir
	if nothingRan {
		return nil
	}
	lock := flock.New(filepath.Join(dir, ".report.lock"))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("waiting to write the report: %w", err)
	}
	defer lock.Close()
	merged, err := report.Merge(dir, dir)
	if err != nil {
		return err
	}
	return merged.Write(dir)
}
