package runnertest

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// A Store holds a cluster's objects. Of the API server's rules it has only versions and finalizers.
type Store struct {
	// BeforeRequest, if set, is called before a client's request is served. False leaves it unanswered.
	BeforeRequest func(verb, kind string) bool
	// Forbids, if set, is asked about each request for a kind. The namespace is empty for one across the cluster.
	Forbids func(r *http.Request, kind, namespace string) bool

	mu      sync.Mutex
	objects []*unstructured.Unstructured
	// history holds every change. An object's resource version is the number of its latest.
	history []watch.Event
	// changed is closed at the next change.
	changed chan struct{}
}

func newStore() *Store { return &Store{changed: make(chan struct{})} }

// List returns copies of the objects of a kind, in one namespace or else in all. An empty kind means every kind.
func (s *Store) List(kind, namespace string) []*unstructured.Unstructured {
	objects, _ := s.listAt(kind, namespace)
	return objects
}

func (s *Store) listAt(kind, namespace string) (objects []*unstructured.Unstructured, version int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.objects {
		if matches(o, kind, namespace) {
			objects = append(objects, o.DeepCopy())
		}
	}
	return objects, len(s.history)
}

func matches(o *unstructured.Unstructured, kind, namespace string) bool {
	ofKind := kind == "" || o.GetKind() == kind
	inNamespace := namespace == "" || o.GetNamespace() == namespace
	return ofKind && inNamespace
}

// Get returns a copy of an object, or nil.
func (s *Store) Get(kind, namespace, name string) *unstructured.Unstructured {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := s.index(kind, namespace, name); i >= 0 {
		return s.objects[i].DeepCopy()
	}
	return nil
}

// Create adds an object and fills in its UID, unless one of its name is there.
func (s *Store) Create(o *unstructured.Unstructured) (created bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.index(o.GetKind(), o.GetNamespace(), o.GetName()) >= 0 {
		return false
	}
	o.SetUID(types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012d", len(s.history))))
	s.publish(watch.Added, o)
	s.objects = append(s.objects, o.DeepCopy())
	return true
}

// Edit changes the current form of an object, if there is one. A deleted object goes with its last finalizer.
func (s *Store) Edit(o *unstructured.Unstructured, change func(*unstructured.Unstructured)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.index(o.GetKind(), o.GetNamespace(), o.GetName())
	if i < 0 {
		return
	}
	edited := s.objects[i].DeepCopy()
	change(edited)
	switch {
	case edited.GetDeletionTimestamp() != nil && len(edited.GetFinalizers()) == 0:
		s.publish(watch.Deleted, edited)
		s.objects = slices.Delete(s.objects, i, i+1)
	case !reflect.DeepEqual(edited, s.objects[i]):
		s.publish(watch.Modified, edited)
		s.objects[i] = edited
	}
}

// Delete starts an object's deletion.
func (s *Store) Delete(o *unstructured.Unstructured) {
	s.Edit(o, func(o *unstructured.Unstructured) {
		if o.GetDeletionTimestamp() == nil {
			o.SetDeletionTimestamp(new(metav1.Now()))
		}
	})
}

// since returns the changes after a version, and a channel that is closed at the next.
func (s *Store) since(version int) ([]watch.Event, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.history[version:]), s.changed
}

func (s *Store) index(kind, namespace, name string) int {
	return slices.IndexFunc(s.objects, func(o *unstructured.Unstructured) bool {
		return o.GetKind() == kind && o.GetNamespace() == namespace && o.GetName() == name
	})
}

func (s *Store) publish(eventType watch.EventType, o *unstructured.Unstructured) {
	o.SetResourceVersion(strconv.Itoa(len(s.history) + 1))
	s.history = append(s.history, watch.Event{Type: eventType, Object: o.DeepCopy()})
	close(s.changed)
	s.changed = make(chan struct{})
}
