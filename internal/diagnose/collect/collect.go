// Package collect takes a read-only diagnostic snapshot of a management cluster. It makes one list call for each
// kind and reads one log for each controller's container, however many objects there are.
package collect

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A Collector does what it can with the rights that it has.
type Collector struct {
	Dynamic   dynamic.Interface
	Metadata  metadata.Interface
	Clientset kubernetes.Interface
	Kinds     []kube.Kind
	// SilentGroups are the API groups whose kinds could not be learned.
	SilentGroups []string
	// Host is set for a cluster of Capsize's own, whose controllers may be processes. It is nil for any other.
	Host *hostapi.Host
	// Subject, if set, is kept whatever its kind, and is read alone if its kind cannot be listed.
	Subject Subject
}

// A Subject is an object, by Kind.group and name.
type Subject struct{ Kind, Name string }

// NewCollector makes the clients and learns the cluster's kinds. With kube.ErrNoCRDs the collector still works.
func NewCollector(ctx context.Context, config *rest.Config) (Collector, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	config.UserAgent = "capsize"

	var c Collector
	if err := c.connect(ctx, config); err != nil {
		return c, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	return c, nil
}

func (c *Collector) connect(ctx context.Context, config *rest.Config) error {
	var dynamicErr, metadataErr, clientsetErr error
	c.Dynamic, dynamicErr = dynamic.NewForConfig(config)
	c.Metadata, metadataErr = metadata.NewForConfig(config)
	c.Clientset, clientsetErr = kubernetes.NewForConfig(config)
	err := errors.Join(dynamicErr, metadataErr, clientsetErr)
	if err != nil {
		return err
	}
	c.Kinds, c.SilentGroups, err = kube.Discover(ctx, config)
	return err
}

// Collect looks at a namespace or, given none, at all.
func (c Collector) Collect(ctx context.Context, namespace string) *timeline.Snapshot {
	b := &builder{
		Collector: c,
		namespace: namespace,
		snapshot: &timeline.Snapshot{
			Taken:     time.Now(),
			Unlisted:  map[string]string{},
			Providers: map[string]string{},
		},
	}
	b.readObjects(ctx)
	b.readControllers(ctx)
	b.readEvents(ctx)
	b.readAdmission(ctx)
	return b.snapshot
}

// A builder fills in one snapshot.
type builder struct {
	Collector
	namespace string
	snapshot  *timeline.Snapshot
	// sources holds what the snapshot's objects were made from, in the same order.
	sources []*unstructured.Unstructured
}

// noteUnseen says in the snapshot what could not be read, and why.
func (b *builder) noteUnseen(what, why string) {
	b.snapshot.Unseen = append(b.snapshot.Unseen, what+": "+why)
}

func brief(err error) string {
	if apierrors.IsForbidden(err) {
		return "forbidden"
	}
	return err.Error()
}

// objectsByDescription indexes the snapshot's objects as kube.Describe names them.
func (b *builder) objectsByDescription() map[string]*timeline.Observed {
	index := map[string]*timeline.Observed{}
	for i := range b.snapshot.Objects {
		o := &b.snapshot.Objects[i]
		index[o.String()] = o
	}
	return index
}

// predates holds for a time that is known, and is before an object's deletion began, or before it was made.
func predates(at time.Time, o *timeline.Observed) bool {
	return !at.IsZero() && at.Before(later(o.CreatedAt, o.DeletedAt))
}
