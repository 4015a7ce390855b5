package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/plan"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/redact"
	"github.com/capsize-e2e/capsize/internal/sweep"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A baseline is all that exists at one moment, in the management cluster and the clouds.
type baseline struct {
	objects   sweep.Snapshot
	resources []chaos.Resource
	// blind lists the inventories that failed.
	blind error
}

// Finish returns the results of every process, once all scenarios have ended. If anything
// has appeared since Start that no scenario accounts for, a last result, suite/leftovers,
// fails for it. Only the process that called Start can call Finish.
func (e *Environment) Finish(ctx context.Context) ([]Result, error) {
	if e.baseline == nil {
		return nil, errors.New("only the process that started the environment can finish it")
	}
	attempts, err := e.attempts()
	if err != nil {
		return nil, err
	}
	var results []Result
	var excused []string
	for _, b := range e.bystanders {
		excused = append(excused, e.bystanderName(b.provider))
	}
	for _, a := range attempts {
		if !a.Superseded {
			results = append(results, a.Result)
		}
		if a.Excused {
			excused = append(excused, a.Token)
		}
	}
	// On a cluster that is not ours, what cannot be attributed may be anyone's.
	if e.options.Backend == Existing || ctx.Err() != nil || e.alive.Err() != nil {
		return results, nil //nolint:nilerr // The results say that the run was cut short.
	}
	if leftovers := e.judgeLeftovers(ctx, excused); leftovers.Verdict != Pass || len(leftovers.Notes) > 0 {
		folder, err := e.newFolder(leftovers.Provider, leftovers.Scenario)
		if err == nil {
			err = e.save(folder, attempt{Result: leftovers})
		}
		return append(results, leftovers), err
	}
	return results, nil
}

func (e *Environment) judgeLeftovers(ctx context.Context, excused []string) Result {
	result := Result{Scenario: "suite/leftovers", Provider: "all", Verdict: Pass, Violations: []Violation{}}
	var allowances []policy.Allowance
	var bound time.Duration
	for _, p := range e.options.active() {
		allowances = append(allowances, p.policy.AllowedLeftovers...)
		if prepared, err := e.prepare(p); err == nil {
			own, _ := prepared.Intervals.Bound(result.Scenario, plan.WaitNoLeak)
			bound = max(bound, own)
		}
	}
	settling, cancel := context.WithTimeout(ctx, bound)
	defer cancel()
	var found []check.Violation
	var traces []timeline.Trace
	err := kube.Poll(settling, 2*time.Second, func(context.Context) error {
		now, err := e.takeBaseline(ctx)
		if found = nil; err != nil {
			return err
		}
		resources := slices.DeleteFunc(now.resources, func(r chaos.Resource) bool {
			return slices.ContainsFunc(e.baseline.resources, func(old chaos.Resource) bool { return old.Kind == r.Kind && old.ID == r.ID }) ||
				slices.ContainsFunc(excused, func(token string) bool { return strings.Contains(r.Cluster+" "+r.Name+" "+r.ID, token) })
		})
		if e.baseline.blind != nil {
			resources = nil // With no baseline, old resources cannot be told from new.
		}
		traces = now.objects.Since(e.baseline.objects, excused)
		if found, result.Notes = check.Leftovers(traces, resources, allowances); len(found) > 0 {
			return errors.New(found[0].String())
		}
		return now.blind
	})
	switch {
	case len(found) > 0:
		result.Verdict, result.Reason, result.Violations = Fail, found[0].String(), violationsOf(found)
		result.Diagnosis = check.DiagnoseLeftovers(found, traces)
	case err != nil || e.baseline.blind != nil:
		result.Verdict, result.Reason = Inconclusive, cmp.Or(e.baseline.blind, err).Error()
	}
	return result
}

func (e *Environment) takeBaseline(ctx context.Context) (*baseline, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	objects, err := e.engine.Sweep(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing what the management cluster holds: %w", err)
	}
	b := &baseline{objects: objects}
	for _, provider := range e.options.active() {
		prepared, err := e.prepare(provider)
		if err != nil {
			return nil, err
		}
		resources, err := prepared.List(ctx)
		if err != nil {
			b.blind = errors.Join(b.blind, fmt.Errorf("the inventory of %s failed: %w", provider.Name, redact.New(prepared.Credentials()...).Error(err)))
		}
		b.resources = append(b.resources, resources...)
	}
	return b, nil
}
