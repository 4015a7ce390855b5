package faults

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
)

// pauseImage is on every node that kubeadm v1.34 set up, so a pod of it needs no registry.
const pauseImage = "registry.k8s.io/pause:3.10.1"

func workloadMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, Labels: map[string]string{"app": name}}
}

func idlePod() corev1.PodSpec {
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
