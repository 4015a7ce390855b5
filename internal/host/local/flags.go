package local

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/sys/process"
)

const helpTimeout = 30 * time.Second

// flagNames returns a manager's names for the flags that move its listeners. Cluster API's names and
// Kubebuilder's differ, so for a user's manager those that its profile leaves out come from its help.
func flagNames(ctx context.Context, p install.Provider, args []string) (hostapi.ManagerFlags, error) {
	if p.Own == nil {
		return hostapi.ManagerFlags{
			Health:         "--health-addr",
			WebhookPort:    "--webhook-port",
			WebhookCertDir: "--webhook-cert-dir",
		}, nil
	}
	named := p.Own.Flags
	// A manager that does not know --help may run until the timeout, so it is not asked needlessly.
	if !slices.Contains([]string{named.Health, named.Metrics, named.WebhookPort, named.WebhookCertDir}, "") {
		return named, nil
	}
	help, err := readHelp(ctx, p.Binary, p.Own.Dir)
	if err != nil && named == (hostapi.ManagerFlags{}) {
		return named, fmt.Errorf("%w; if the manager has no help, name its flags under `flags` in the profile", err)
	}
	found := flagsInHelp(help, args)
	return hostapi.ManagerFlags{
		Health:         cmp.Or(named.Health, found.Health),
		Metrics:        cmp.Or(named.Metrics, found.Metrics),
		WebhookPort:    cmp.Or(named.WebhookPort, found.WebhookPort),
		WebhookCertDir: cmp.Or(named.WebhookCertDir, found.WebhookCertDir),
		LeaderElect:    cmp.Or(named.LeaderElect, found.LeaderElect),
	}, nil
}

// readHelp returns what a program prints for --help. It fails only if that is nothing,
// since some programs exit with 2 after their help.
func readHelp(ctx context.Context, binary, dir string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, helpTimeout)
	defer cancel()
	cmd := process.Command(ctx, binary, "--help")
	cmd.Dir = dir
	cmd.Env = []string{}
	help, err := cmd.CombinedOutput()
	if len(bytes.TrimSpace(help)) > 0 {
		return string(help), nil
	}
	if err != nil {
		return "", fmt.Errorf("%s --help printed nothing: %w", binary, cmp.Or(context.Cause(ctx), err))
	}
	return "", fmt.Errorf("%s --help printed nothing", binary)
}

func flagsInHelp(help string, args []string) hostapi.ManagerFlags {
	pick := func(names ...string) string { return pickFlag(help, args, names) }
	return hostapi.ManagerFlags{
		Health:         pick("health-probe-bind-address", "health-addr"),
		Metrics:        pick("diagnostics-address", "metrics-bind-address", "metrics-bind-addr", "metrics-addr"),
		WebhookPort:    pick("webhook-port"),
		WebhookCertDir: pick("webhook-cert-dir", "webhook-cert-path"),
		LeaderElect:    pick("leader-elect", "enable-leader-election"),
	}
}

// pickFlag returns one of some flags that a help text lists, or "". A manager may list an old name that it
// ignores, so one that its own manifests use comes first.
func pickFlag(help string, args, names []string) string {
	first := ""
	for _, name := range names {
		if !regexp.MustCompile(`(?m)^\s*(-\w, )?--?` + name + `(\s|$)`).MatchString(help) {
			continue
		}
		flag := "--" + name
		if slices.ContainsFunc(args, func(arg string) bool { return arg == flag || strings.HasPrefix(arg, flag+"=") }) {
			return flag
		}
		first = cmp.Or(first, flag)
	}
	return first
}

// withoutElectionOrMetrics returns a manager's arguments with leader election and metrics turned off.
func withoutElectionOrMetrics(args []string, flags hostapi.ManagerFlags) []string {
	var adapted []string
	for _, arg := range args {
		flag, _, _ := strings.Cut(arg, "=")
		switch flag {
		case "--leader-elect", "--enable-leader-election":
			// There is one replica, and its successor would only wait out the lease.
		case "--diagnostics-address":
			adapted = append(adapted, flag+"=0")
		default:
			adapted = append(adapted, arg)
		}
	}
	adapted = appendFlag(adapted, flags.LeaderElect, "false") // Some have it on by default.
	return appendFlag(adapted, flags.Metrics, "0")
}
