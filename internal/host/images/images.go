// Package images names the container images of the kind backend, and builds them where there is no registry.
package images

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/capsize-e2e/capsize/internal/host/assets"
	"github.com/capsize-e2e/capsize/internal/kube/template"
)

// The published images. Offline, the managers' keep their names, since they never leave the kind node.
const (
	publishedNode = "kindest/node:v1.34.3" +
		"@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48"
	publishedLoadBalancer = "kindest/haproxy:v20230606-42a2262b"
	// VSphere is never published: it is made from the running capsize binary.
	VSphere = "capsize.local/vsphere-sim:dev"
)

// A Set is the images of one run. It is all that differs between having a registry and not.
type Set struct {
	// Node is the management cluster's, and Version the Kubernetes in it.
	Node, Version string
	// Machine is that of CAPD's machines, if it is not Node.
	Machine      string
	LoadBalancer string
	// Offline means that they were built with no registry, and so Node has no CoreDNS.
	Offline bool
	// Archives maps images to the files that hold them. Any other is pulled.
	Archives map[string]string
}

// Published returns the pinned images in public registries.
func Published() Set {
	return Set{
		Node:         publishedNode,
		Version:      assets.KubernetesVersion,
		LoadBalancer: publishedLoadBalancer,
		Archives:     map[string]string{},
	}
}

// Manager returns the image of one of Cluster API's managers.
func Manager(m assets.Manager) string { return m.Image + ":" + m.Release.Version() }

// ChooseMachine gives CAPD's machines an image with the version that their Machines will ask for.
func (s *Set) ChooseMachine(variables template.Variables) error {
	wanted, _ := variables.Lookup("KUBERNETES_VERSION")
	_, hasOwnImage := variables.Lookup("NODE_IMAGE")
	switch {
	case hasOwnImage || strings.TrimPrefix(wanted, "v") == strings.TrimPrefix(s.Version, "v"):
		return nil
	case s.Offline:
		const format = "KUBERNETES_VERSION is %s, and the offline node image has %s: " +
			"name an image in NODE_IMAGE, or give that version's programs with --binaries"
		return fmt.Errorf(format, wanted, s.Version)
	}
	s.Machine = "kindest/node:v" + strings.TrimPrefix(wanted, "v")
	return nil
}

// Variables tell cluster templates which images to use.
func (s Set) Variables() map[string]string {
	repository, tag, _ := strings.Cut(s.LoadBalancer, "/haproxy:")
	return map[string]string{
		"NODE_IMAGE":               cmp.Or(s.Machine, s.Node),
		"LOAD_BALANCER_REPOSITORY": repository,
		"LOAD_BALANCER_TAG":        tag,
	}
}
