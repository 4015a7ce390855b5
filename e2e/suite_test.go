//go:build e2e

package e2e_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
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
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/capsize-e2e/capsize/config"
	"github.com/capsize-e2e/capsize/framework"
	"github.com/capsize-e2e/capsize/internal/report"
)

var (
	configPath   = flag.String("e2e.config", "../config/e2e.yaml", "the e2e config file")
	artifacts    = flag.String("e2e.artifacts-folder", "../_artifacts", "the folder for reports and logs")
	skipCleanup  = flag.Bool("e2e.skip-resource-cleanup", false, "leave each scenario's namespace as the verdict found it")
	useExisting  = flag.Bool("e2e.use-existing-cluster", false, "run on the cluster that -e2e.kubeconfig names")
	kubeconfig   = flag.String("e2e.kubeconfig", "", "the kubeconfig of an existing management cluster")
	backend      = flag.String("e2e.backend", string(framework.Local), "where the management cluster comes from")
	providerList = flag.String("e2e.providers", "capd-inmemory,vsphere-sim", "built-in providers or profile files, with commas between")
	executable   = flag.String("e2e.capsize", "../bin/capsize", "the capsize binary; make build writes it")
)

// The suite's state, as in any Cluster API suite.
var (
	options               framework.Options
	cases                 []framework.Case
	expected              expectations
	env                   *framework.Environment
	bootstrapClusterProxy capi.ClusterProxy
	outcome               report.Report
)

func TestE2E(t *testing.T) {
	log.SetLogger(logr.Discard())
	if err := plan(); err != nil {
		t.Fatal(err)
	}
	go exitWithParent()
	RegisterFailHandler(Fail)
	RunSpecs(t, "capsize")
}

// plan refuses bad input before anything starts.
func plan() (err error) {
	options = framework.Options{Backend: framework.Backend(*backend), Kubeconfig: *kubeconfig, Artifacts: *artifacts,
		SkipCleanup: *skipCleanup, Binaries: os.Getenv("CAPSIZE_BINARIES"), Executable: *executable, Progress: progress}
	if *useExisting {
		options.Backend = framework.Existing
	}
	if options.Config, err = loadConfig(*configPath); err != nil {
		return err
	}
	for name := range strings.SplitSeq(*providerList, ",") {
		provider, err := framework.LoadProvider(name)
		if err != nil {
			return err
		}
		options.Providers = append(options.Providers, provider)
	}
	if cases, err = framework.Select(options); err != nil {
		return err
	}
	expected, err = loadExpectations()
	return err
}

var _ = SynchronizedBeforeSuite(func(ctx context.Context) []byte {
	outcome.Backend = options.Backend
	started := time.Now()
	var err error
	if env, err = framework.Start(ctx, options); err != nil {
		outcome.Error = err.Error()
		Fail(report.Plain(outcome.Error))
	}
	outcome.StartSeconds = time.Since(started).Round(100 * time.Millisecond).Seconds()
	outcome.Managers = env.Managers()
	return env.Handle()
}, func(ctx context.Context, handle []byte) {
	var err error
	if env == nil {
		env, err = framework.Attach(ctx, handle, options)
		Expect(err).NotTo(HaveOccurred())
	}
	scheme := runtime.NewScheme()
	capi.TryAddDefaultSchemes(scheme)
	bootstrapClusterProxy = capi.NewClusterProxy("bootstrap", env.Kubeconfig(), scheme)
})

var _ = SynchronizedAfterSuite(func() {}, func(ctx context.Context) {
	var finishErr, secretsErr error
	var secrets [][]byte
	if env != nil {
		outcome.Results, finishErr = env.Finish(ctx)
		if bootstrapClusterProxy != nil && !slices.ContainsFunc(outcome.Results, func(r framework.Result) bool { return r.Verdict == framework.Inconclusive }) {
			secrets, secretsErr = secretValues(ctx, bootstrapClusterProxy.GetClient())
		}
		// The search comes after Close, which saves the last logs.
		if err := errors.Join(finishErr, secretsErr, env.Close(context.WithoutCancel(ctx)), findValues(*artifacts, secrets)); err != nil {
			outcome.Error = err.Error()
		}
	}
	fmt.Print("\n" + outcome.Summary())
	Expect(outcome.Write(*artifacts)).To(Succeed())
	Expect(outcome.Error).To(BeEmpty())
	for _, result := range outcome.Results {
		if strings.HasPrefix(result.Scenario, "suite/") && result.Verdict != framework.Pass && result.Verdict != framework.Known {
			Fail(report.Details(result))
		}
	}
	if len(outcome.Results) > 0 && outcome.ExitStatus() == report.ExitBadInput {
		Fail("nothing ran: every selected scenario was skipped")
	}
})

// loadConfig stands in for clusterctl.LoadE2EConfig, which goes online for release markers,
// refuses a config that only changes a bound, and names no line in its errors.
func loadConfig(path string) (framework.Config, error) {
	loaded, err := framework.LoadConfig(path)
	if err != nil {
		return loaded, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return loaded, err
	}
	// The defaults lie under a profile's intervals. Passed as the user's own, they would override them.
	if defaults, _ := fs.ReadFile(config.Files(), "e2e.yaml"); bytes.Equal(data, defaults) {
		return framework.Config{}, nil
	}
	var e2eConfig clusterctl.E2EConfig
	err = yaml.Unmarshal(data, &e2eConfig)
	loaded.Intervals, loaded.Variables = e2eConfig.Intervals, e2eConfig.Variables
	return loaded, err
}

// progress writes to standard output during set-up, which Ginkgo shows as it comes.
func progress(text string) {
	if outcome.StartSeconds == 0 && GinkgoParallelProcess() == 1 {
		fmt.Println(report.Plain(text))
		return
	}
	GinkgoWriter.Println(time.Now().Format(time.TimeOnly), report.Plain(text))
}

// exitWithParent ends this process, and so the management cluster, if Ginkgo's own is killed.
func exitWithParent() {
	for parent := os.Getppid(); os.Getppid() == parent; {
		time.Sleep(time.Second)
	}
	os.Exit(1)
}
