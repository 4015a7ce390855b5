//go:build e2e && linux

package bench

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/capsize-e2e/capsize/internal/cli/explore"
)

var (
	explored   = flag.String("bench.provider", "capd-inmemory", "the provider to explore; empty for none")
	slowBudget = flag.Duration("bench.slow", 8*time.Minute,
		"how long to explore one fault at a time; if that does not try them all, its time is scaled up")
	exploreFlags = flag.String("bench.explore", "--extra-clusters=1", "more flags for both explorations")
)

var _ = It("explores in packs, and one fault at a time", func(ctx context.Context) {
	if *explored == "" {
		Skip("-bench.provider is empty")
	}
	packed, packedTook := exploreIn(ctx, GinkgoT().TempDir(), "--budget=1h")
	fmt.Printf("\nin packs: %.0fs\n%s", packedTook.Seconds(), packed.Summary())

	// With the same points and no recording of its own, all of the slow way's time goes to faults.
	dir := GinkgoT().TempDir()
	data, err := json.Marshal(explore.State{
		FormatVersion: packed.FormatVersion,
		Provider:      packed.Provider,
		CAPIVersion:   packed.CAPIVersion,
		Lifecycle:     packed.Lifecycle,
	})
	Expect(err).NotTo(HaveOccurred())
	Expect(os.WriteFile(filepath.Join(dir, "explore.json"), data, 0o600)).To(Succeed())
	slow, slowTook := exploreIn(ctx, dir, "--one-at-a-time", "--budget="+slowBudget.String())
	fmt.Printf("one at a time: %.0fs\n%s", slowTook.Seconds(), slow.Summary())

	packedRate := float64(packed.SingleFaults.Tried) / packedTook.Seconds()
	slowRate := float64(slow.SingleFaults.Tried) / slowTook.Seconds()
	fmt.Printf("packs are %.1f times as fast as one fault at a time\n", packedRate/slowRate)
})

func exploreIn(ctx context.Context, dir string, flags ...string) (*explore.State, time.Duration) {
	args := []string{"explore", "--provider=" + *explored, "--singles-only", "--artifacts=" + dir}
	args = slices.Concat(args, flags, strings.Fields(*exploreFlags))
	cmd := exec.CommandContext(ctx, executable, args...)
	cmd.Stdout = GinkgoWriter
	started := time.Now()
	Expect(cmd.Run()).To(Succeed())
	took := time.Since(started) - startTime(dir)

	state, err := explore.LoadState(dir, explore.Subject{Provider: *explored})
	Expect(err).NotTo(HaveOccurred())
	return state, took
}
