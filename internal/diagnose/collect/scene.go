// Package collect takes a close, read-only look at a management cluster. It makes one list call for each
// kind and reads one log for each controller's container, however many objects there are.
package collect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

// NewCollector makes the clients and learns the cluster's kinds. With kube.ErrNoCRDs the camera still works.
func NewCollector(ctx context.Context, config *rest.Config) (c Collector, err error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler, config.UserAgent = -1, rest.NoWarnings{}, "capsize"
	var errs [3]error
	c.Dynamic, errs[0] = dynamic.NewForConfig(config)
	c.Metadata, errs[1] = metadata.NewForConfig(config)
	c.Clientset, errs[2] = kubernetes.NewForConfig(config)
	if err = errors.Join(errs[:]...); err == nil {
		c.Kinds, c.SilentGroups, err = kube.Discover(ctx, config)
	}
	if err != nil {
		return c, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	return c, nil
}

// A shot is a scene in the making.
type shot struct {
	Collector
	timeline.Scene
	namespace string
	// objects holds what Scene.Objects was made from, in the same order.
	objects []*unstructured.Unstructured
}

// Collect looks at a namespace or, given none, at all.
func (c Collector) Collect(ctx context.Context, namespace string) *timeline.Scene {
	s := &shot{Collector: c, namespace: namespace, Scene: timeline.Scene{Taken: time.Now(), Unlisted: map[string]string{}}}
	s.listObjects(ctx)
	s.readControllers(ctx)
	s.readEvents(ctx)
	s.readGates(ctx)
	return &s.Scene
}

// missed notes what could not be seen, and reports whether there was anything.
func (s *shot) missed(what string, err error) bool {
	if err != nil {
		s.Unseen = append(s.Unseen, what+": "+brief(err))
	}
	return err != nil
}

func brief(err error) string {
	if apierrors.IsForbidden(err) {
		return "forbidden"
	}
	return err.Error()
}

func (s *shot) listObjects(ctx context.Context) {
	kinds := s.Collector.Kinds
	lists, errs := make([][]*unstructured.Unstructured, len(kinds)), make([]error, len(kinds))
	var group errgroup.Group
	group.SetLimit(4)
	for i, kind := range kinds {
		if kind.Namespaced && kind.Name != "Event" || kind.Qualified() == "Namespace." {
			group.Go(func() error { lists[i], errs[i] = s.list(ctx, kind); return nil })
		}
	}
	_ = group.Wait() // Each error is kept beside its kind.
	failed := map[string][]string{}
	for i, kind := range kinds {
		if kind.Custom {
			s.Scene.Kinds = append(s.Scene.Kinds, kind.Qualified())
		}
		whole := kind.Custom && kind.Namespaced || kind.Qualified() == "Secret." || kind.Qualified() == "Namespace."
		if errs[i] != nil {
			s.Unlisted[kind.Qualified()], failed[brief(errs[i])] = brief(errs[i]), append(failed[brief(errs[i])], kind.Name)
		} else if whole {
			s.Listed = append(s.Listed, kind.Qualified())
		}
		if errs[i] != nil && kind.Qualified() == s.Subject.Kind && kind.Custom {
			if o, err := s.Dynamic.Resource(kind.Resource).Namespace(s.namespace).Get(ctx, s.Subject.Name, metav1.GetOptions{}); err == nil {
				lists[i] = append(lists[i], o)
			}
		}
		for _, o := range lists[i] {
			if whole || s.Subject == (Subject{kind.Qualified(), o.GetName()}) || len(o.GetFinalizers()) > 0 || o.GetDeletionTimestamp() != nil {
				s.objects, s.Objects = append(s.objects, o), append(s.Objects, sight(o, kind))
			}
		}
	}
	for _, why := range slices.Sorted(maps.Keys(failed)) {
		const most = 6
		names := strings.Join(failed[why][:min(most, len(failed[why]))], ", ")
		if more := len(failed[why]) - most; more > 0 {
			names += fmt.Sprintf(" and %d more kinds", more)
		}
		s.Unseen = append(s.Unseen, names+": "+why)
	}
}

// list reads only the metadata of Kubernetes' own kinds, so that no Secret's data is fetched.
func (s *shot) list(ctx context.Context, kind kube.Kind) (objects []*unstructured.Unstructured, err error) {
	switch {
	case !kind.Namespaced && s.namespace != "":
		o, err := s.Dynamic.Resource(kind.Resource).Get(ctx, s.namespace, metav1.GetOptions{})
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		return append(objects, o), nil
	case kind.Custom || !kind.Namespaced:
		list, err := s.Dynamic.Resource(kind.Resource).Namespace(s.namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for i := range list.Items {
			objects = append(objects, &list.Items[i])
		}
		return objects, nil
	}
	return kube.ListMetadata(ctx, s.Metadata, kind, s.namespace)
}

func sight(o *unstructured.Unstructured, kind kube.Kind) timeline.Observed {
	s := timeline.Observed{Object: timeline.Summarize(o), Resource: kind.Resource.GroupResource().String(), Version: kind.Resource.Version,
		Provider: kind.Provider, ProviderID: kube.String(o, "spec", "providerID"), SetBy: map[string]string{}, Secrets: secretsOf("", o.Object["spec"])}
	if at := o.GetDeletionTimestamp(); at != nil {
		s.DeletedAt = at.Time
	}
	for _, fields := range o.GetManagedFields() {
		if fields.Subresource == "status" {
			s.Reporters = append(s.Reporters, fields.Manager)
		}
		for _, finalizer := range s.Finalizers {
			if fields.FieldsV1 != nil && bytes.Contains(fields.FieldsV1.GetRawBytes(), []byte(`"v:\"`+finalizer+`\""`)) {
				s.SetBy[finalizer] = fields.Manager
			}
		}
	}
	return s
}

var credentialsField = regexp.MustCompile(`(?i)^(identityRef|secretRef|\w*credentials?(Secret)?(Ref)?|cloudsSecret)$`)

// secretsOf goes by the names that providers give such references, since the contract has none.
func secretsOf(field string, value any) (names []string) {
	fields, _ := value.(map[string]any)
	name, _ := fields["name"].(string)
	if credentialsField.MatchString(field) && name != "" && fields["namespace"] == nil && cmp.Or(fields["kind"], fields["type"], "Secret") == "Secret" {
		return []string{name}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		names = append(names, secretsOf(key, fields[key])...)
	}
	return names
}
