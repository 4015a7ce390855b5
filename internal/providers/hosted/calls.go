// Package hosted supplies the faults that the host carries out for a profile: those of its cloud proxy, and those
// of its simulated machines.
package hosted

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
)

const pollEvery = 250 * time.Millisecond

// CallFaults returns the faults that a cloud proxy gives.
func CallFaults(proxy hostapi.CloudProxy) []chaos.Definition {
	// A token that never changes cannot stay refused, or no provider could pass.
	expiry := hostapi.CallRule{Action: hostapi.ExpireSession, Call: hostapi.AnyCall, Times: 1}
	if proxy.Sessions {
		expiry.Times = 0
	}
	definitions := []chaos.Definition{
		ruleFromParams(hostapi.FailCall),
		ruleFromParams(hostapi.LoseCallReply),
		ruleFromParams(hostapi.HoldCall),
		fixedRule(faults.CloudOutage, hostapi.CallRule{Action: hostapi.DropCall, Call: hostapi.AnyCall}),
		fixedRule(faults.HangCloud, hostapi.CallRule{Action: hostapi.HoldCall, Call: hostapi.AnyCall}),
		fixedRule(faults.ExpireSessions, expiry),
	}
	if proxy.CreateMachine == "" {
		return definitions
	}
	create := hostapi.CallPattern(proxy.CreateMachine)
	return append(definitions,
		fixedRule(faults.LoseCreateReply, hostapi.CallRule{Action: hostapi.LoseCallReply, Call: create, Times: 1}),
		fixedRule(faults.SlowCreate, hostapi.CallRule{Action: hostapi.HoldCall, Call: create}),
	)
}

func ruleFromParams(action hostapi.CallAction) chaos.Definition {
	definition := faults.AtCall(action).Definition
	definition.New = func(params map[string]string) chaos.Fault {
		rule, _ := faults.CallRule(action, params) // They were validated with the scenario.
		return &callFault{rule: rule}
	}
	return definition
}

func fixedRule(name string, rule hostapi.CallRule) chaos.Definition {
	return chaos.Definition{
		Name:  name,
		Armed: true,
		New:   func(map[string]string) chaos.Fault { return &callFault{rule: rule} },
	}
}

// A callFault is a rule for the calls of a scenario's first cluster. The proxy's count of its effects proves it.
type callFault struct{ rule hostapi.CallRule }

func (f *callFault) Inject(ctx context.Context, t chaos.Target) error {
	host, err := hostOf(t)
	if err != nil {
		return err
	}
	// `capsize clean` makes the fault anew and only undoes it, so it must be without an ID until now.
	f.rule.ID = rand.Text()
	f.rule.Cluster = t.Clusters()[0].Name
	return host.AddCallRule(ctx, f.rule)
}

func (f *callFault) Verify(ctx context.Context, t chaos.Target) error {
	host, err := hostOf(t)
	if err != nil {
		return err
	}
	return kube.Poll(ctx, pollEvery, func(ctx context.Context) error {
		report, err := host.CallReport(ctx, f.rule.ID)
		if err != nil || report.Hits > 0 {
			return err
		}
		calls, err := host.Calls(ctx, f.rule.Cluster)
		if err != nil {
			return err
		}
		return errors.New(f.whyUnmet(report, calls))
	})
}

func (f *callFault) whyUnmet(report hostapi.CallReport, calls []string) string {
	why := fmt.Sprintf("no call of the cluster's has met the rule for %q", f.rule.Call)
	if len(calls) > 0 {
		slices.Sort(calls)
		why += "; it has made " + strings.Join(slices.Compact(calls), ", ")
	} else {
		why += "; the cloud proxy has seen no call with its name, so the manager may be going around the proxy"
	}
	if report.Unattributed > 0 {
		why += fmt.Sprintf("; %d calls fitted, but held no cluster's name or known ID", report.Unattributed)
	}
	return why
}

func (f *callFault) Undo(ctx context.Context, t chaos.Target) error {
	host, err := hostOf(t)
	if err != nil {
		return nil //nolint:nilerr // With no host, nothing was injected.
	}
	rule := f.rule
	rule.Cluster = t.Clusters()[0].Name
	return host.LiftCallRule(ctx, rule)
}

func hostOf(t chaos.Target) (*hostapi.Host, error) {
	host := faults.AccessOf(t).HostAPI()
	if host == nil {
		return nil, errors.New("only a management cluster that the local backend started can do this")
	}
	return host, nil
}
