package kind

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func podWith(namespace, name string, statuses ...corev1.ContainerStatus) corev1.Pod {
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Status:     corev1.PodStatus{ContainerStatuses: statuses},
	}
}

func running(name, id string) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name:        name,
		ContainerID: "containerd://" + id,
		State:       corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
	}
}

func TestOnlyARolesRunningManagerIsKilled(t *testing.T) {
	managers := []manager{
		{role: "core", namespace: "system", name: "capi"},
		{role: "docker", namespace: "system", name: "capd"},
	}
	containers := containersOf(managers, []corev1.Pod{
		podWith("system", "capi-abc", running("sidecar", "1"), running("manager", "2")),
		podWith("system", "capital-abc", running("manager", "3")),
		podWith("other", "capi-abc", running("manager", "4")),
		podWith("system", "capd-abc", corev1.ContainerStatus{Name: "manager"}),
	})

	targets, err := killTargets(containers, "core")
	if err != nil || len(targets) != 1 || targets[0].id() != "2" {
		t.Errorf("got %+v, %v", targets, err)
	}
	if _, err := killTargets(containers, "docker"); fmt.Sprint(err) != "docker is not running" {
		t.Errorf("got %v", err)
	}
	if _, err := killTargets(containers, "cor"); !strings.Contains(fmt.Sprint(err), "core") {
		t.Errorf("got %v, which does not name the roles", err)
	}
}
