package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A baseline is what the management cluster held before any scenario.
type baseline struct {
	// An address among the words marks no cluster.
	words leakscan.Words
	// An object that is still in one of these forms holds nothing of a scenario's.
	versions leakscan.Versions
}

// SetBaseline must come before the first scenario.
func (e *Env) SetBaseline(objects leakscan.Snapshot) {
	e.baseline = baseline{words: objects.Words(), versions: objects.Versions()}
}

// Scan lists every object, and the kinds that it may not list.
func (e *Env) Scan(ctx context.Context) (objects leakscan.Snapshot, forbidden []kube.Kind, err error) {
	return e.scanner.Scan(ctx)
}

// scanNewKindsToo is Scan for when CRDs may have been added since the connection was made.
func (e *Env) scanNewKindsToo(ctx context.Context) (objects leakscan.Snapshot, forbidden []kube.Kind, err error) {
	kinds, _, err := kube.Discover(ctx, e.config)
	if err != nil {
		return nil, nil, err
	}
	return e.newScanner(kinds).Scan(ctx)
}

func (e *Env) newScanner(kinds []kube.Kind) leakscan.Scanner {
	return leakscan.Scanner{Dynamic: e.Dynamic, Metadata: e.Metadata, Kinds: kinds}
}

// snapshot lists all that the scenario may, and records where it could not look.
func (r *run) snapshot(ctx context.Context, site *Env) (leakscan.Snapshot, error) {
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	scan := site.Scan
	if steps.Summary(r.Provider.Catalog, r.Scenario).UpgradesManager {
		scan = site.scanNewKindsToo
	}
	everywhere, forbidden, err := scan(ctx)
	if err != nil {
		return nil, fmt.Errorf("searching for leftovers: %w", err)
	}
	if len(forbidden) == 0 {
		return everywhere, nil
	}
	inNamespace, err := r.scanOwnNamespace(ctx, site, forbidden)
	if err != nil {
		return nil, fmt.Errorf("searching for leftovers: %w", err)
	}
	return slices.Concat(everywhere, inNamespace), nil
}

// scanOwnNamespace lists the kinds that may not be listed across the cluster.
func (r *run) scanOwnNamespace(ctx context.Context, site *Env, kinds []kube.Kind) (leakscan.Snapshot, error) {
	r.recorder.Record(timeline.Event{Unseen: DescribeForbidden(kinds, "outside the namespace")})
	// A right that was given in the namespace goes with it, as does all that it held.
	if r.Holds(namespaceGone) {
		return nil, nil
	}
	scanner := site.newScanner(slices.DeleteFunc(slices.Clone(kinds), func(k kube.Kind) bool { return !k.Namespaced }))
	scanner.Namespace = r.Namespace
	objects, forbidden, err := scanner.Scan(ctx)
	if len(forbidden) > 0 {
		r.recorder.Record(timeline.Event{Unseen: DescribeForbidden(forbidden, "in the namespace")})
	}
	return objects, err
}

// DescribeForbidden says which leftovers could not be looked for in some place.
func DescribeForbidden(kinds []kube.Kind, place string) string {
	var names []string
	for _, kind := range kinds {
		names = append(names, strings.TrimSuffix(kind.Qualified(), "."))
	}
	return "leftovers " + place + " of the kinds that may not be listed there: " + strings.Join(names, ", ")
}
