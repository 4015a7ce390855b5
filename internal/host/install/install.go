// Package install holds what the backends share.
package install

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// ManagerContainer is the name that the contract gives the container of a provider's manager.
const ManagerContainer = "manager"

// SecondPrefix starts the names of the second management cluster's programs, folders and logs.
const SecondPrefix = "second-"

// A Step is one stage of starting a management cluster.
type Step struct {
	Doing string
	Do    func(context.Context) error
}

// RunSteps reports each step as it begins, and names the one that fails.
func RunSteps(ctx context.Context, send func(hostapi.Message), steps ...Step) error {
	for _, step := range steps {
		send(hostapi.Message{Progress: step.Doing})
		if err := step.Do(ctx); err != nil {
			return fmt.Errorf("%s: %w", step.Doing, err)
		}
	}
	return nil
}

// ListenOnLoopback listens on a free port.
func ListenOnLoopback() (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, fmt.Errorf("listening on loopback: %w", err)
	}
	return listener, nil
}

// LogPath is where a program of the management cluster logs.
func LogPath(artifacts, namespace, name string) string {
	return filepath.Join(artifacts, "clusters", "bootstrap", "logs", namespace, name+".log")
}

// Create creates objects, and waits until the CRDs among them are established.
func Create(ctx context.Context, c client.Client, objects []*unstructured.Unstructured) error {
	for _, o := range objects {
		if err := c.Create(ctx, o); err != nil {
			return fmt.Errorf("creating %s: %w", kube.Name(o), err)
		}
	}
	for _, o := range objects {
		if !isCRD(o) {
			continue
		}
		if err := awaitEstablished(ctx, c, o); err != nil {
			return fmt.Errorf("waiting for %s: %w", kube.Name(o), err)
		}
	}
	return nil
}

func isCRD(o *unstructured.Unstructured) bool { return o.GetKind() == "CustomResourceDefinition" }

func awaitEstablished(ctx context.Context, c client.Client, crd *unstructured.Unstructured) error {
	return kube.Poll(ctx, 100*time.Millisecond, func(ctx context.Context) error {
		if err := c.Get(ctx, client.ObjectKeyFromObject(crd), crd); err != nil {
			return err
		}
		if !meta.IsStatusConditionTrue(kube.Conditions(crd), "Established") {
			return errors.New("it is not established")
		}
		return nil
	})
}
