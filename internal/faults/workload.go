package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// pauseImage is on every node that kubeadm v1.34 set up, so a pod of it needs no registry.
const pauseImage = "registry.k8s.io/pause:3.10.1"

func workloadMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, Labels: map[string]string{"app": name}}
}

func podSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "pause", Image: pauseImage}}}
}

func createInWorkload(ctx context.Context, t chaos.Target, objects ...client.Object) error {
	workload, err := t.Workload(ctx)
	if err != nil {
		return err
	}
	for _, o := range objects {
		if err := workload.Create(ctx, o); err != nil {
			return fmt.Errorf("creating %s in the workload cluster: %w", o.GetName(), err)
		}
	}
	return nil
}

// volume gives a worker a pod with a user's disk. Its proof is that the disk was
// still attached when the deletion of that worker began.
type volume struct {
	permanent
	holder string
	disk   chaos.Resource
}

func newVolume(params map[string]string) chaos.Fault { return &volume{holder: params["holder"]} }

func (f *volume) Inject(ctx context.Context, t chaos.Target) error {
	meta, pod := workloadMeta("capsize-volume"), podSpec()
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}
	pod.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: meta.Name}}}}
	pod.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	var holder client.Object = &corev1.Pod{ObjectMeta: meta, Spec: pod}
	if f.holder == "DaemonSet" {
		holder = &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: meta.Labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels}, Spec: pod},
		}}
	}
	if err := createInWorkload(ctx, t, claim, holder); err != nil {
		return err
	}
	return kube.Poll(ctx, time.Second, func(ctx context.Context) error {
		resources, err := t.Inventory(ctx)
		i := slices.IndexFunc(resources, func(r chaos.Resource) bool { return r.UserData && r.AttachedTo != "" })
		if i < 0 {
			return errors.Join(err, errors.New("the inventory lists no attached disk with user data"))
		}
		f.disk = resources[i]
		return nil
	})
}

func (f *volume) Verify(ctx context.Context, t chaos.Target) error {
	var resources []chaos.Resource
	err := t.Await(ctx, func() (began bool) {
		resources, began = AccessOf(t).InventoryWhenDeleted(f.disk.AttachedTo)
		return began
	})
	if err != nil {
		return fmt.Errorf("waiting for the deletion of %s: %w", f.disk.AttachedTo, err)
	}
	if !slices.Contains(resources, f.disk) {
		return errors.New("the disk was no longer attached when the machine's deletion began")
	}
	return nil
}

// nodeUnknown first has the Node report, or its silence would prove nothing.
func nodeUnknown(params map[string]string) chaos.Fault {
	await := func(unknown bool, otherwise string) func(context.Context, chaos.Target) error {
		return func(ctx context.Context, t chaos.Target) error {
			workload, err := t.Workload(ctx)
			if err != nil {
				return err
			}
			return kube.Poll(ctx, time.Second/2, func(ctx context.Context) error {
				var node corev1.Node
				if err := workload.Get(ctx, client.ObjectKey{Name: params[NodeParam]}, &node); err != nil {
					return err
				}
				if isUnknown(&node) != unknown {
					return fmt.Errorf("the Node %s %s", node.Name, otherwise)
				}
				return nil
			})
		}
	}
	return Funcs{OnInject: await(false, "is Unknown already"), OnVerify: await(true, "has not gone Unknown")}
}

func isUnknown(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
	})
}
