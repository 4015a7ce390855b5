package runner

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// emptyPrefix starts the name of a namespace that holds no cluster. What appears in it is the work of the
// platform, such as OpenShift's service accounts or Istio's root certificate, and so is no leak in another.
const emptyPrefix = "empty-"

// emptyNamespace has a name that follows from the token, and does not hold it: nothing in it is the run's leftover.
func (r *run) emptyNamespace() *corev1.Namespace {
	namespace := r.newNamespace()
	namespace.Name = fmt.Sprintf("%s%.5x", emptyPrefix, sha256.Sum256([]byte(r.Token)))
	return namespace
}

// createEmptyNamespace makes one only if a leftover could be the platform's, since a namespace is costly to delete.
func (r *run) createEmptyNamespace(ctx context.Context, leftovers []timeline.Leftover) {
	if r.emptyIn != nil || r.adopted || r.Holds(namespaceGone) {
		return
	}
	if !slices.ContainsFunc(leftovers, r.namesNoCluster) {
		return
	}
	r.emptyIn = r.sites.current()
	if err := r.emptyIn.Client.Create(ctx, r.emptyNamespace()); err != nil {
		r.Progress("could not learn what an empty namespace is given: " + err.Error())
	}
}

func (r *run) namesNoCluster(leftover timeline.Leftover) bool {
	return !strings.Contains(strings.ReplaceAll(leftover.Name, r.Namespace, ""), r.Token)
}

func (r *run) markPlatforms(leftovers []timeline.Leftover, snapshot leakscan.Snapshot) []timeline.Leftover {
	// What a platform gives a namespace must go with it.
	if r.emptyIn == nil || r.Holds(namespaceGone) {
		return leftovers
	}
	return snapshot.WrittenSince(r.baseline.versions).MarkPlatforms(leftovers, r.Namespace, r.emptyNamespace().Name)
}

func (r *run) removeEmptyNamespace(ctx context.Context) error {
	if r.emptyIn == nil {
		return nil
	}
	ctx, cancel := r.Within(ctx, e2econfig.WaitFault)
	defer cancel()
	namespace := r.emptyNamespace()
	if err := r.emptyIn.Client.Delete(ctx, namespace); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting the namespace %s: %w", namespace.Name, err)
	}
	return nil
}
