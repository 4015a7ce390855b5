package guest

import (
	"context"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// oneDisk is a cloud with room for one disk.
type oneDisk struct{ attached, broken atomic.Bool }

func (*oneDisk) Driver() string { return "test" }

func (*oneDisk) Create(context.Context, string, string) (string, error) { return "disk", nil }

func (d *oneDisk) Attach(context.Context, string, string, string) error {
	d.attached.Store(true)
	return nil
}

func (d *oneDisk) Detach(context.Context, string, string, string) (bool, error) {
	if d.broken.Load() {
		return false, nil
	}
	d.attached.Store(false)
	return true, nil
}

// expectAttached lets the controllers settle, and then checks that the cloud and the Node agree about the disk.
func (f *fixture) expectAttached(disk *oneDisk, want bool) {
	f.Helper()
	for range 4 {
		if err := f.guests.cluster("c").pass(f.Context()); err != nil {
			f.Fatal(err)
		}
	}
	onNode := len(f.node("worker").Status.VolumesAttached) > 0
	if disk.attached.Load() != want || onNode != want {
		f.Fatalf("attached in the cloud: %v, and on the Node: %v; want %v", disk.attached.Load(), onNode, want)
	}
}

func TestDetachingNeedsTheKubeletAndTheDriver(t *testing.T) {
	for _, broken := range []string{"kubelet", "driver"} {
		t.Run(broken, func(t *testing.T) {
			disk := &oneDisk{}
			f := newFixture(t, disk)
			f.follow(balancer("lb"), vm("1", "cp"), vm("2", "worker"))
			c := f.guests.cluster("c")
			meta := metav1.ObjectMeta{Namespace: "default", Name: "app"}
			claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "app"}
			volumes := []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
			pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{Volumes: volumes}}
			if err := c.createAll(t.Context(), pod, &corev1.PersistentVolumeClaim{ObjectMeta: meta}); err != nil {
				t.Fatal(err)
			}
			f.expectAttached(disk, true)

			if broken == "kubelet" {
				f.hung.Store("worker", true)
			} else {
				disk.broken.Store(true)
			}
			if err := c.Get(t.Context(), client.ObjectKeyFromObject(pod), pod); err != nil {
				t.Fatal(err)
			}
			if err := c.removePod(t.Context(), pod); err != nil {
				t.Fatal(err)
			}
			f.expectAttached(disk, true)

			f.hung.Clear()
			disk.broken.Store(false)
			f.expectAttached(disk, false)
		})
	}
}
