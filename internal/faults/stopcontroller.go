package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// replicasAnnotation remembers the size of a stopped Deployment, so that `capsize clean` can start it too.
const replicasAnnotation = "capsize-e2e.github.io/stopped-replicas"

// stopController keeps a manager down until the fault is lifted.
func stopController() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:   "stop-controller",
			Params: map[string][]string{managerParam: managerRoles()},
			Shared: true,
			New: func(params map[string]string) chaos.Fault {
				return &stoppedController{name: params[managerParam]}
			},
		},
		WasFreeName: true,
		OtherValues: anyManager(),
		Traits:      Traits{KillsManager: true},
	}
}

type stoppedController struct {
	name string
	how  chaos.Fault
}

// on picks the way that suits the management cluster.
func (f *stoppedController) on(t chaos.Target) chaos.Fault {
	switch {
	case f.how != nil:
	case AccessOf(t).RunsProcesses():
		stop := hostapi.ManagerFault{Action: hostapi.StopManager, Manager: f.name}
		f.how = &disruption{ManagerFault: stop, unproved: "the process did not end"}
	default:
		f.how = scaledToZero{management: t.Management(), manager: AccessOf(t).Manager(f.name)}
	}
	return f.how
}

func (f *stoppedController) Inject(ctx context.Context, t chaos.Target) error {
	return f.on(t).Inject(ctx, t)
}

func (f *stoppedController) Verify(ctx context.Context, t chaos.Target) error {
	return f.on(t).Verify(ctx, t)
}

func (f *stoppedController) Undo(ctx context.Context, t chaos.Target) error {
	return f.on(t).Undo(ctx, t)
}

// scaledToZero stops a manager that runs as pods.
type scaledToZero struct {
	management client.Client
	manager    string
}

func (f scaledToZero) deployments(ctx context.Context) ([]appsv1.Deployment, error) {
	var list appsv1.DeploymentList
	if err := f.management.List(ctx, &list, client.HasLabels{kube.ProviderLabel}); err != nil {
		return nil, fmt.Errorf("listing the managers' Deployments: %w", err)
	}
	var own []appsv1.Deployment
	for _, d := range list.Items {
		isNamed := d.Name == f.manager || kube.IsComponentOf(f.manager, d.Labels[kube.ProviderLabel])
		// Anything else in a provider's manifests, such as a simulated cloud, may hold state.
		isManager := slices.ContainsFunc(d.Spec.Template.Spec.Containers, func(c corev1.Container) bool {
			return c.Name == "manager"
		})
		if isNamed && isManager {
			own = append(own, d)
		}
	}
	return own, nil
}

func (f scaledToZero) Inject(ctx context.Context, _ chaos.Target) error {
	deployments, err := f.deployments(ctx)
	if err != nil {
		return err
	}
	if len(deployments) == 0 {
		return fmt.Errorf("no Deployment is that of the manager %s", f.manager)
	}
	for _, d := range deployments {
		replicas := ptr.Deref(d.Spec.Replicas, 1)
		if replicas == 0 {
			return errors.New(d.Name + " is stopped already")
		}
		patch := client.MergeFrom(d.DeepCopy())
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, replicasAnnotation, strconv.Itoa(int(replicas)))
		d.Spec.Replicas = new(int32(0))
		if err := f.management.Patch(ctx, &d, patch); err != nil {
			return fmt.Errorf("stopping %s: %w", d.Name, err)
		}
	}
	return nil
}

// Verify looks at the pods, since a Deployment does not count those that are still shutting down.
func (f scaledToZero) Verify(ctx context.Context, _ chaos.Target) error {
	return f.awaitEach(ctx, func(d appsv1.Deployment) error {
		selector, err := metav1.LabelSelectorAsSelector(d.Spec.Selector)
		if err != nil {
			return err
		}
		var pods corev1.PodList
		matching := client.MatchingLabelsSelector{Selector: selector}
		err = f.management.List(ctx, &pods, client.InNamespace(d.Namespace), matching)
		if err == nil && len(pods.Items) > 0 {
			return errors.New("the pod " + pods.Items[0].Name + " is still there")
		}
		return err
	})
}

func (f scaledToZero) Undo(ctx context.Context, _ chaos.Target) error {
	return f.awaitEach(ctx, func(d appsv1.Deployment) error {
		replicas, err := strconv.ParseInt(d.Annotations[replicasAnnotation], 10, 32)
		if stoppedByUs := err == nil; stoppedByUs {
			patch := client.MergeFrom(d.DeepCopy())
			delete(d.Annotations, replicasAnnotation)
			d.Spec.Replicas = new(int32(replicas))
			if err := f.management.Patch(ctx, &d, patch); err != nil {
				return fmt.Errorf("starting %s: %w", d.Name, err)
			}
		}
		if d.Status.ReadyReplicas < ptr.Deref(d.Spec.Replicas, 1) {
			return errors.New(d.Name + " is not ready")
		}
		return nil
	})
}

// awaitEach polls until done returns nil for each of the manager's Deployments.
func (f scaledToZero) awaitEach(ctx context.Context, done func(appsv1.Deployment) error) error {
	return kube.Poll(ctx, time.Second/2, func(ctx context.Context) error {
		deployments, err := f.deployments(ctx)
		for _, d := range deployments {
			err = errors.Join(err, done(d))
		}
		return err
	})
}
