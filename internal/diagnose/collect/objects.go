package collect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/kube"
)

// Two of Kubernetes' own kinds, as Kind.group.
const (
	namespaceKind = "Namespace."
	secretKind    = "Secret."
)

// A listing is the outcome of listing one kind.
type listing struct {
	kind    kube.Kind
	objects []*unstructured.Unstructured
	err     error
}

func (b *builder) readObjects(ctx context.Context) {
	failedKinds := map[string][]string{}
	for _, l := range b.listAll(ctx) {
		kind := l.kind.Qualified()
		if l.kind.Custom {
			b.snapshot.Kinds = append(b.snapshot.Kinds, kind)
		}
		if l.kind.Provider != "" {
			b.snapshot.Providers[kind] = l.kind.Provider
		}
		if l.err != nil {
			why := brief(l.err)
			b.snapshot.Unlisted[kind] = why
			failedKinds[why] = append(failedKinds[why], l.kind.Name)
			l.objects = append(l.objects, b.getSubject(ctx, l.kind)...)
		} else if keepsAll(l.kind) {
			b.snapshot.Listed = append(b.snapshot.Listed, kind)
		}
		for _, o := range l.objects {
			if b.keeps(o, l.kind) {
				b.sources = append(b.sources, o)
				b.snapshot.Objects = append(b.snapshot.Objects, observe(o, l.kind))
			}
		}
	}
	for _, why := range slices.Sorted(maps.Keys(failedKinds)) {
		b.noteUnseen(abbreviate(failedKinds[why]), why)
	}
}

// listAll returns a listing for each kind, in order. That of a kind that no diagnosis needs is empty.
func (b *builder) listAll(ctx context.Context) []listing {
	listings := make([]listing, len(b.Kinds))
	var group errgroup.Group
	group.SetLimit(4)
	for i, kind := range b.Kinds {
		l := &listings[i]
		l.kind = kind
		needed := (kind.Namespaced && kind.Name != "Event") || kind.Qualified() == namespaceKind
		if !needed {
			continue
		}
		group.Go(func() error {
			l.objects, l.err = b.list(ctx, kind)
			return nil
		})
	}
	_ = group.Wait() // Each error is kept beside its kind.
	return listings
}

// list reads only the metadata of Kubernetes' own kinds, so that no Secret's data is fetched.
func (b *builder) list(ctx context.Context, kind kube.Kind) ([]*unstructured.Unstructured, error) {
	isNamespace := kind.Qualified() == namespaceKind
	if !isNamespace && !kind.Custom {
		return kube.ListMetadata(ctx, b.Metadata, kind, b.namespace)
	}
	if isNamespace && b.namespace != "" {
		namespace, err := b.Dynamic.Resource(kind.Resource).Get(ctx, b.namespace, metav1.GetOptions{})
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		return []*unstructured.Unstructured{namespace}, nil
	}
	list, err := b.Dynamic.Resource(kind.Resource).Namespace(b.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for i := range list.Items {
		objects = append(objects, &list.Items[i])
	}
	return objects, nil
}

// getSubject reads the subject alone, if it is of a custom kind that could not be listed.
func (b *builder) getSubject(ctx context.Context, kind kube.Kind) []*unstructured.Unstructured {
	if !kind.Custom || kind.Qualified() != b.Subject.Kind {
		return nil
	}
	o, err := b.Dynamic.Resource(kind.Resource).Namespace(b.namespace).Get(ctx, b.Subject.Name, metav1.GetOptions{})
	if err != nil {
		return nil // The snapshot says already that its kind could not be read.
	}
	return []*unstructured.Unstructured{o}
}

// keepsAll holds for the kinds of which a snapshot has every object, so that one that it lacks has gone.
func keepsAll(kind kube.Kind) bool {
	if kind.Custom && kind.Namespaced {
		return true
	}
	return kind.Qualified() == secretKind || kind.Qualified() == namespaceKind
}

func (b *builder) keeps(o *unstructured.Unstructured, kind kube.Kind) bool {
	isSubject := b.Subject == Subject{Kind: kind.Qualified(), Name: o.GetName()}
	canBlock := len(o.GetFinalizers()) > 0 || o.GetDeletionTimestamp() != nil
	return keepsAll(kind) || isSubject || canBlock
}

func abbreviate(kinds []string) string {
	const most = 6
	if len(kinds) <= most {
		return strings.Join(kinds, ", ")
	}
	return fmt.Sprintf("%s and %d more kinds", strings.Join(kinds[:most], ", "), len(kinds)-most)
}
