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

const volumeName = "capsize-volume"

// attachVolume gives a worker a pod with a user's disk. Its proof is that the disk was
// still attached when the deletion of that worker began.
func attachVolume() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:    AttachVolume,
			Params:  map[string][]string{"holder": {"Pod", "DaemonSet"}},
			Armed:   true,
			Fixture: true,
			New:     func(params map[string]string) chaos.Fault { return &volume{holderKind: params["holder"]} },
		},
		Traits:       Traits{NeedsRoles: []chaos.Role{chaos.WorkerMachine}},
		ProviderMust: "attach a volume",
	}
}

type volume struct {
	permanent
	holderKind string
	disk       chaos.Resource
}

func (f *volume) Inject(ctx context.Context, t chaos.Target) error {
	if err := createInWorkload(ctx, t, volumeClaim(), volumeHolder(f.holderKind)); err != nil {
		return err
	}
	return kube.Poll(ctx, time.Second, func(ctx context.Context) error {
		resources, err := t.Inventory(ctx)
		for _, r := range resources {
			if r.UserData && r.AttachedTo != "" {
				f.disk = r
				return nil
			}
		}
		return errors.Join(err, errors.New("the inventory lists no attached disk with user data"))
	})
}

func (f *volume) Verify(ctx context.Context, t chaos.Target) error {
	var resources []chaos.Resource
	err := t.Await(ctx, func() (deletionBegan bool) {
		resources, deletionBegan = AccessOf(t).InventoryWhenDeleted(f.disk.AttachedTo)
		return deletionBegan
	})
	if err != nil {
		return fmt.Errorf("waiting for the deletion of %s: %w", f.disk.AttachedTo, err)
	}
	if !slices.Contains(resources, f.disk) {
		return errors.New("the disk was no longer attached when the machine's deletion began")
	}
	return nil
}

func volumeClaim() *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: workloadMeta(volumeName),
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
			},
		},
	}
}

// volumeHolder returns a Pod or a DaemonSet that mounts the claim. A drain leaves a DaemonSet's pod running.
func volumeHolder(kind string) client.Object {
	meta := workloadMeta(volumeName)
	claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: volumeName}
	pod := idlePod()
	pod.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
	pod.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	if kind != "DaemonSet" {
		return &corev1.Pod{ObjectMeta: meta, Spec: pod}
	}
	return &appsv1.DaemonSet{
		ObjectMeta: meta,
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: meta.Labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels}, Spec: pod},
		},
	}
}
