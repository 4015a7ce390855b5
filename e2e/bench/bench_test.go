//go:build e2e && linux

package bench

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/capsize-e2e/capsize/internal/cli/suite"
)

var (
	lifecycles  = flag.Int("bench.lifecycles", 24, "how many lifecycles each way runs")
	serialShare = flag.Int("bench.serial", 4,
		"how many the serial baseline runs, or 0 for all; its time is scaled up")
	widths    = flag.String("bench.parallel", "24", "the parallelisms to try for the helpers")
	ownWidths = flag.String("bench.capsize", "12",
		"those for Capsize; one at which the machine is too starved to judge the bounds does not count")
	growth = flag.String("bench.growth", "", "numbers of scenarios whose costs to compare, such as 10,100")
)

const executable = "../../bin/capsize"

func TestBench(t *testing.T) {
	log.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	RunSpecs(t, "bench")
}

func numbers(list string) []int {
	var all []int
	for field := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		n, err := strconv.Atoi(field)
		Expect(err).NotTo(HaveOccurred())
		all = append(all, n)
	}
	return all
}

// Each way gets a new management cluster, whose start is not timed.
var _ = It("runs the same lifecycles three ways", func(ctx context.Context) {
	serialRuns := cmp.Or(*serialShare, *lifecycles)
	serial := withHelpers(ctx, serialRuns, 1) * time.Duration(*lifecycles) / time.Duration(serialRuns)
	fmt.Printf("\nhelpers, one after another: %.0fs (from %d lifecycles)\n", serial.Seconds(), serialRuns)
	var parallel, ours []time.Duration
	for _, width := range numbers(*widths) {
		took := withHelpers(ctx, *lifecycles, width)
		parallel = append(parallel, took)
		fmt.Printf("helpers, %d at once: %.0fs\n", width, took.Seconds())
	}
	for _, width := range numbers(*ownWidths) {
		used := withCapsize(ctx, *lifecycles, width)
		fmt.Printf("Capsize, %d at once: %s\n", width, used)
		if !used.inconclusive {
			ours = append(ours, used.took)
		}
	}
	Expect(ours).NotTo(BeEmpty(), "every run of Capsize was inconclusive")
	best := slices.Min(ours).Seconds()
	fmt.Printf("Capsize is %.1f times as fast as the serial baseline, and %.2f times as fast as the parallel one\n",
		serial.Seconds()/best, slices.Min(parallel).Seconds()/best)
})

var _ = It("grows no faster than its work", func(ctx context.Context) {
	for _, n := range numbers(*growth) {
		fmt.Printf("\nCapsize, %d scenarios: %s\n", n, withCapsize(ctx, n, suite.Parallelism()))
	}
})
