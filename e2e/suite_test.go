//go:build e2e

package e2e_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	capi "sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/cli/console"
	"github.com/capsize-e2e/capsize/internal/cli/suite"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
	"github.com/capsize-e2e/capsize/internal/report"
)

var (
	configPath  = flag.String("e2e.config", "../config/e2e.yaml", "the e2e config file")
	artifacts   = flag.String("e2e.artifacts-folder", "../_artifacts", "the folder for reports and logs")
	skipCleanup = flag.Bool("e2e.skip-resource-cleanup", false,
		"leave each scenario's namespace as the verdict found it")
	useExisting = flag.Bool("e2e.use-existing-cluster", false, "run on the cluster that -e2e.kubeconfig names")
	kubeconfig  = flag.String("e2e.kubeconfig", "", "the kubeconfig of an existing management cluster")
	backend     = flag.String("e2e.backend", string(framework.Local),
		"where the management cluster comes from")
	providerList = flag.String("e2e.providers", "capd-inmemory,vsphere-sim",
		"built-in providers or profile files, with commas between")
	capiVersion   = flag.String("e2e.capi-version", "", "the release of Cluster API to run in place of the pinned one")
	all           = flag.Bool("e2e.all", false, "run the slow scenarios too; a focus or a label filter implies it")
	extraClusters = flag.Int("e2e.extra-clusters", 0,
		"how many more management clusters to start, for the scenarios that must be alone")
	storageVersionsOnly = flag.Bool("e2e.storage-versions-only", false,
		"serve Cluster API's own kinds in one version each")
	baselineDir = flag.String("e2e.baseline", "", "the folder of an earlier report, to compare with")
	executable  = flag.String("e2e.capsize", "../bin/capsize", "the capsize binary; make build writes it")
)

// The suite's state, as in any Cluster API suite.
var (
	options               framework.Options
	cases                 []framework.Case
	leftOut               int
	expected              expectations
	env                   *framework.Environment
	bootstrapClusterProxy capi.ClusterProxy
	baseline              *report.Baseline
	outcome               report.Report
)

func TestE2E(t *testing.T) {
	log.SetLogger(logr.Discard())
	if err := plan(); err != nil {
		if GinkgoParallelProcess() == 1 {
			console.Send(t.Context(), console.News{Failure: err.Error()})
		}
		t.Fatal(err)
	}
	go exitWithParent()
	RegisterFailHandler(Fail)
	suiteConfig, _ := GinkgoConfiguration()
	suiteConfig.RandomizeAllSpecs = true // Ginkgo heeds the priorities only of what it may shuffle.
	RunSpecs(t, "capsize", suiteConfig)
}

// plan refuses bad input before anything starts.
func plan() error {
	config, err := loadConfig(*configPath)
	if err != nil {
		return err
	}
	options = framework.Options{
		Backend:      framework.Backend(*backend),
		Config:       config,
		CAPIVersion:  *capiVersion,
		Kubeconfig:   *kubeconfig,
		Artifacts:    *artifacts,
		SkipCleanup:  *skipCleanup,
		Binaries:     os.Getenv("CAPSIZE_BINARIES"),
		Executable:   *executable,
		Progress:     progress,
		StepProgress: stepProgress,

		ExtraClusters:       *extraClusters,
		StorageVersionsOnly: *storageVersionsOnly,
	}
	if *useExisting {
		options.Backend = framework.Existing
	}
	for name := range strings.SplitSeq(*providerList, ",") {
		provider, err := framework.LoadProvider(name)
		if err != nil {
			return err
		}
		options.Providers = append(options.Providers, provider)
	}
	cases, err = framework.Select(options)
	if err != nil {
		return err
	}
	expected, err = loadExpectations()
	if err != nil {
		return err
	}
	baseline, err = report.LoadBaseline(*baselineDir)
	if err != nil {
		return err
	}
	suiteConfig, _ := GinkgoConfiguration()
	isNarrowed := strings.Join(suiteConfig.FocusStrings, "") != "" || suiteConfig.LabelFilter != ""
	if !*all && !isNarrowed {
		total := len(cases)
		cases = slices.DeleteFunc(cases, expected.isSlow)
		leftOut = total - len(cases)
	}
	options.ExtraClusters = suite.ExtraClustersFor(cases, 1, options.ExtraClusters)
	return nil
}

// loadConfig returns the config at a path, or an empty one if that file holds the defaults.
func loadConfig(path string) (framework.Config, error) {
	file, err := profile.LoadConfig(path)
	if err != nil {
		return framework.Config{}, err
	}
	// The defaults lie under a profile's intervals. Passed as the user's own, they would override them.
	if file.IsDefaults() {
		return framework.Config{}, nil
	}
	// As in any Cluster API suite, malformed providers are refused even if none is to be installed.
	if _, err := file.Installation(); err != nil {
		return framework.Config{}, err
	}
	return framework.LoadConfig(path)
}

var _ = SynchronizedBeforeSuite(startEnvironment, joinEnvironment)

var _ = SynchronizedAfterSuite(func() {}, finishSuite)

// startEnvironment runs in the first process only.
func startEnvironment(ctx context.Context) []byte {
	outcome = report.New(options)
	outcome.Invocation = invocation()
	started := time.Now()
	var err error
	env, err = framework.Start(ctx, options)
	if err != nil {
		outcome.Error = err.Error()
		Fail(report.Plain(outcome.Error))
	}
	outcome.StartSeconds = time.Since(started).Round(100 * time.Millisecond).Seconds()
	outcome.Managers = env.Managers()
	return env.Handle()
}

// joinEnvironment runs in every process.
func joinEnvironment(ctx context.Context, handle []byte) {
	if env == nil {
		var err error
		env, err = framework.Attach(ctx, handle, options)
		Expect(err).NotTo(HaveOccurred())
	}
	scheme := runtime.NewScheme()
	capi.TryAddDefaultSchemes(scheme)
	bootstrapClusterProxy = capi.NewClusterProxy("bootstrap", env.Kubeconfig(), scheme)
}

// finishSuite runs in the first process, once the others have ended.
func finishSuite(ctx context.Context) {
	if env != nil {
		if err := finishEnvironment(ctx); err != nil {
			outcome.Error = err.Error()
		}
	}
	outcome.Comparison = baseline.Compare(outcome)
	writeErr := outcome.Write(*artifacts)
	showOutcome(ctx)
	Expect(writeErr).To(Succeed())
	Expect(outcome.Error).To(BeEmpty())
	for _, result := range outcome.Results {
		passed := result.Verdict == framework.Pass || result.Verdict == framework.Known
		if strings.HasPrefix(result.Scenario, "suite/") && !passed {
			Fail(report.Details(result))
		}
	}
	if len(outcome.Results) > 0 && outcome.ExitStatus() == report.ExitBadInput {
		Fail("nothing ran: every selected scenario was skipped")
	}
}

// finishEnvironment collects the results, closes the environment and searches the artifacts for Secrets' data.
func finishEnvironment(ctx context.Context) error {
	results, finishErr := env.Finish(ctx)
	outcome.Results = results

	var secrets [][]byte
	var secretsErr error
	isInconclusive := func(r framework.Result) bool { return r.Verdict == framework.Inconclusive }
	if bootstrapClusterProxy != nil && !slices.ContainsFunc(results, isInconclusive) {
		secrets, secretsErr = secretValues(ctx, bootstrapClusterProxy.GetClient())
	}
	closeErr := env.Close(context.WithoutCancel(ctx))
	// The search comes after Close, which saves the last logs.
	searchErr := findValues(*artifacts, secrets)
	return errors.Join(finishErr, secretsErr, closeErr, searchErr)
}

// exitWithParent ends this process, and so the management cluster, if Ginkgo's own is killed.
func exitWithParent() {
	for parent := os.Getppid(); os.Getppid() == parent; {
		time.Sleep(time.Second)
	}
	os.Exit(1)
}
