package pod

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/capsize-e2e/capsize/internal/host/install"
)

const (
	// defaultWebhookPort is controller-runtime's.
	defaultWebhookPort = 9443
	// defaultServicePort is what a webhook calls if it names no port.
	defaultServicePort = 443
)

// Webhooks say where a container serves admission and conversion.
type Webhooks struct {
	// Port is 0 if it serves none.
	Port int
	// Called means that some webhook in the manifests goes to a Service.
	Called bool
}

// Webhooks follows the manifests' webhooks, through their Service, to the container's port.
func (p *Pod) Webhooks() (Webhooks, error) {
	var found Webhooks
	for _, o := range p.manifests {
		for _, config := range install.WebhookClientConfigs(o) {
			service, goesToService, _ := unstructured.NestedString(config, "service", "name")
			if !goesToService {
				continue
			}
			servicePort, _, _ := unstructured.NestedInt64(config, "service", "port")
			port, err := p.targetOf(service, cmp.Or(int32(servicePort), defaultServicePort))
			if err != nil {
				return Webhooks{}, err
			}
			found.Called = true
			found.Port = cmp.Or(found.Port, port)
		}
	}
	declared, isDeclared := p.portNamedForWebhooks()
	if found.Called || isDeclared {
		found.Port = cmp.Or(found.Port, declared, defaultWebhookPort)
	}
	return found, nil
}

// targetOf returns the container's port behind a Service's, or 0 if the manifests do not say.
func (p *Pod) targetOf(serviceName string, servicePort int32) (int, error) {
	manifest := p.find("Service", serviceName)
	if manifest == nil {
		return 0, nil
	}
	var service corev1.Service
	if err := convert(manifest, &service); err != nil {
		return 0, err
	}
	for _, port := range service.Spec.Ports {
		if port.Port != servicePort {
			continue
		}
		if port.TargetPort == (intstr.IntOrString{}) {
			return int(port.Port), nil
		}
		return p.number(port.TargetPort), nil
	}
	return 0, nil
}

func (p *Pod) portNamedForWebhooks() (number int, found bool) {
	for _, port := range p.Container.Ports {
		if strings.HasPrefix(port.Name, "webhook") {
			return int(port.ContainerPort), true
		}
	}
	return 0, false
}

// number resolves a port that may be given by name. It returns 0 for a name that the container lacks.
func (p *Pod) number(port intstr.IntOrString) int {
	if port.Type == intstr.Int {
		return port.IntValue()
	}
	for _, declared := range p.Container.Ports {
		if declared.Name == port.StrVal {
			return int(declared.ContainerPort)
		}
	}
	return 0
}

// A Probe is a plain HTTP health check. Its zero value means that there is none.
type Probe struct {
	Port int
	Path string
}

// Probe returns the container's readiness probe, or else its liveness probe.
func (p *Pod) Probe() Probe {
	for _, probe := range []*corev1.Probe{p.Container.ReadinessProbe, p.Container.LivenessProbe} {
		if probe == nil || probe.HTTPGet == nil || probe.HTTPGet.Scheme == corev1.URISchemeHTTPS {
			continue
		}
		return Probe{Port: p.number(probe.HTTPGet.Port), Path: "/" + strings.TrimPrefix(probe.HTTPGet.Path, "/")}
	}
	return Probe{}
}
