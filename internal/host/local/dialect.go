package local

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/sys/process"
)

// A dialect holds the names that a manager has for the flags which move its listeners.
type dialect struct{ health, metrics, webhookPort, webhookCerts string }

// dialectOf reads the help of a user's manager, since Cluster API's names and Kubebuilder's differ.
func dialectOf(ctx context.Context, p install.Provider) dialect {
	if p.Own == nil {
		return dialect{health: "--health-addr", webhookPort: "--webhook-port", webhookCerts: "--webhook-cert-dir"}
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	cmd := process.Command(ctx, p.Binary, "--help")
	cmd.Dir, cmd.Env = p.Own.Dir, []string{}
	help, _ := cmd.CombinedOutput() // Some exit with 2 after their help. One that cannot start says so when it is run.
	first := func(names ...string) string {
		for _, name := range names {
			if regexp.MustCompile(`(?m)^\s*--?` + name + `\s`).Match(help) {
				return "--" + name
			}
		}
		return ""
	}
	return dialect{health: first("health-addr", "health-probe-bind-address"), metrics: first("diagnostics-address", "metrics-bind-address", "metrics-bind-addr", "metrics-addr"),
		webhookPort: first("webhook-port"), webhookCerts: first("webhook-cert-dir", "webhook-cert-path")}
}

// adapt turns leader election and metrics off.
func (d dialect) adapt(args []string) (adapted []string) {
	for _, arg := range args {
		switch flag, _, _ := strings.Cut(arg, "="); flag {
		case "--leader-elect", "--enable-leader-election": // There is one replica, and its successor would only wait out the lease.
		case "--diagnostics-address":
			adapted = append(adapted, flag+"=0")
		default:
			adapted = append(adapted, arg)
		}
	}
	if d.metrics != "" {
		adapted = append(adapted, d.metrics+"=0")
	}
	return adapted
}
