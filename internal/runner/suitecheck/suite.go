// Package suitecheck holds the checks that end a suite. They answer for what no one scenario can judge.
package suitecheck

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/runner"
	"github.com/capsize-e2e/capsize/internal/runner/artifacts"
	"github.com/capsize-e2e/capsize/internal/runner/bystander"
	"github.com/capsize-e2e/capsize/internal/runner/leftovers"
	"github.com/capsize-e2e/capsize/internal/sys/redact"
)

// The names under which the checks are judged and reported, as if they were scenarios.
const (
	CrashesName   = "suite/crashes"
	LeftoversName = "suite/leftovers"
)

// listTimeout limits one listing of the whole management cluster.
const listTimeout = 2 * time.Minute

// A Suite is a run whose scenarios have all ended.
type Suite struct {
	RunID     string
	Env       *runner.Env
	Providers []*runner.Provider
	Baseline  *Baseline
	// Attempts holds the run's own, and those that other runs have made in its folder meanwhile.
	Attempts   []artifacts.Attempt
	Bystanders []bystander.Cluster
	// Shared means that other people use the management cluster and the cloud too.
	Shared bool
	// Died reports whether the management cluster has died.
	Died func() bool
}

// A Baseline is all that existed when the suite began.
type Baseline struct {
	leftovers.Listing
	Taken time.Time
}

// TakeBaseline lists all that exists now.
func TakeBaseline(ctx context.Context, env *runner.Env, providers []*runner.Provider) (*Baseline, error) {
	taken := time.Now()
	listing, err := listAll(ctx, env, providers)
	if err != nil {
		return nil, err
	}
	return &Baseline{Listing: listing, Taken: taken}, nil
}

// listAll lists all that exists, in the management cluster and the clouds.
func listAll(ctx context.Context, env *runner.Env, providers []*runner.Provider) (leftovers.Listing, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	objects, forbidden, err := env.Scan(ctx)
	if err != nil {
		return leftovers.Listing{}, fmt.Errorf("listing what the management cluster holds: %w", err)
	}
	listing := leftovers.Listing{Objects: objects, Forbidden: forbidden}
	for _, p := range providers {
		resources, err := p.List(ctx)
		if err != nil {
			redacted := redact.New(p.Credentials()...).Error(err)
			listing.Blind = errors.Join(listing.Blind, fmt.Errorf("the inventory of %s failed: %w", p.Name, redacted))
		}
		listing.Resources = append(listing.Resources, resources...)
	}
	return listing, nil
}

// policyFor joins the policies of all the providers, since managers and shared objects are no one provider's.
func (s Suite) policyFor(name string) policy.Policy {
	var joined policy.Policy
	for _, p := range s.Providers {
		own := p.Policy.For(name, s.Env.Versions)
		joined.Waivers = append(joined.Waivers, own.Waivers...)
		joined.AllowedLeftovers = append(joined.AllowedLeftovers, own.AllowedLeftovers...)
		joined.Unmeasured = append(joined.Unmeasured, own.Unmeasured...)
		for _, issue := range own.KnownIssues {
			issue.Racy = true // A suite forces none.
			joined.KnownIssues = append(joined.KnownIssues, issue)
		}
	}
	return joined
}
