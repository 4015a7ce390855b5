package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/capsize-e2e/capsize/internal/crashes"
	"github.com/capsize-e2e/capsize/internal/host/install"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/kube/template"
)

// addManager turns a Deployment into a program to run.
func (c *cluster) addManager(
	ctx context.Context, p install.Provider, o *unstructured.Unstructured, webhookPort string,
) error {
	var d appsv1.Deployment
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &d); err != nil {
		return fmt.Errorf("reading %s: %w", kube.Name(o), err)
	}
	pod := d.Spec.Template.Spec
	if len(pod.Containers) == 0 {
		return nil
	}
	container := mainContainer(pod)
	isManager := container.Name == install.ManagerContainer
	if p.Own != nil && !isManager {
		return nil // The user's binary is the manager's, and can stand in for no other container.
	}

	m := &manager{
		program: program{
			name:    d.Name,
			path:    p.Binary,
			env:     c.managerEnvironment(p, &d, container),
			log:     install.LogPath(c.layout.Artifacts, d.Namespace, d.Name),
			watched: &crashes.Manager{Name: d.Name, Component: p.Component},
		},
		component:      p.Component,
		deployment:     d.Name,
		namespace:      d.Namespace,
		serviceAccount: cmp.Or(pod.ServiceAccountName, "default"),
		holdsState:     holdsState(p),
	}
	// Anything else in a provider's manifests, such as a simulated cloud, holds state and must not die.
	if isManager {
		m.name = p.Role
		m.restart = true
	}
	flags, err := flagNames(ctx, p)
	if err != nil {
		return err
	}
	if err := c.setArgs(m, container, flags, webhookPort); err != nil {
		return err
	}
	if p.Own != nil {
		m.dir = p.Own.Dir
		m.args = append(m.args, p.Own.Args...)
	}
	c.managers = append(c.managers, m)
	return nil
}

// mainContainer returns the manager's container, or else the first.
func mainContainer(pod corev1.PodSpec) corev1.Container {
	for _, container := range pod.Containers {
		if container.Name == install.ManagerContainer {
			return container
		}
	}
	return pod.Containers[0]
}

func holdsState(p install.Provider) bool {
	if p.Component == "infrastructure-docker" {
		return true // Here CAPD has only its in-memory machines.
	}
	return p.Own != nil && p.Own.HoldsState
}

// setArgs gives a manager its container's arguments, and moves its listeners to ports of their own.
func (c *cluster) setArgs(
	m *manager, container corev1.Container, flags hostapi.ManagerFlags, webhookPort string,
) error {
	args := container.Args
	if len(container.Command) > 1 {
		args = slices.Concat(container.Command[1:], container.Args)
	}
	m.args = withoutElectionOrMetrics(args, flags)

	healthPort, err := c.freePort()
	if err != nil {
		return err
	}
	if flags.Health != "" {
		m.healthAddress = "127.0.0.1:" + healthPort
		m.args = append(m.args, flags.Health+"="+m.healthAddress)
	}

	if !servesWebhooks(container) {
		return nil
	}
	if flags.WebhookPort == "" || flags.WebhookCertDir == "" {
		return errors.New("the manager serves webhooks, so it needs the flags --webhook-port and --webhook-cert-dir")
	}
	m.args = append(m.args, flags.WebhookPort+"="+webhookPort, flags.WebhookCertDir+"="+c.file(servingDir))
	return nil
}

func servesWebhooks(container corev1.Container) bool {
	return slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool {
		return strings.HasPrefix(port.Name, "webhook")
	})
}

// managerEnvironment has what a pod would be told about itself, the container's literal variables,
// and those that the profile names.
func (c *cluster) managerEnvironment(p install.Provider, d *appsv1.Deployment, container corev1.Container) []string {
	env := append(c.environment(),
		"TMPDIR="+c.layout.Dir,
		"POD_IP=127.0.0.1",
		"POD_NAMESPACE="+d.Namespace,
		"POD_NAME="+d.Name,
	)
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			env = append(env, variable.Name+"="+variable.Value)
		}
	}
	if p.Own != nil {
		for _, name := range p.Own.Env {
			value, _ := template.Variables(c.layout.Variables).Lookup(name)
			env = append(env, name+"="+value)
		}
	}
	return env
}
