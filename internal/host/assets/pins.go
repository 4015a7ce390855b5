// Package assets provides the pinned programs and manifests, from a cache outside the checkout.
package assets

import (
	"fmt"
	"strings"
)

// The pinned versions. A test holds them equal to the module files in config/pins.
const (
	ClusterAPIVersion = "v1.14.2"
	KubernetesVersion = "v1.34.3"
	CrictlVersion     = "v1.34.0"
	KindVersion       = "v0.33.0"
	EtcdVersion       = "v3.6.17"
)

// A Program is something that a backend runs.
type Program struct {
	// Name is its file name, in the cache and in a user's folder.
	Name string
	// pin names the module file in config/pins that builds pkg.
	pin, pkg, ldflags string
	// conda names the conda-forge package that has it, if one does at the pinned version.
	conda string
}

// Etcd is always built, since conda-forge has no release that Kubernetes still supports.
func Etcd() Program { return Program{Name: "etcd", pin: "etcd", pkg: "go.etcd.io/etcd/server/v3"} }

// Crictl is the client with which CAPD checks a node's container runtime.
func Crictl() Program {
	return Program{Name: "crictl", pin: "cri-tools", pkg: "sigs.k8s.io/cri-tools/cmd/crictl"}
}

// Kubernetes returns one of Kubernetes' own programs, such as kube-apiserver.
func Kubernetes(name string) Program {
	parts := strings.Split(strings.TrimPrefix(KubernetesVersion, "v"), ".")
	const version = "-X k8s.io/component-base/version."
	return Program{Name: name, pin: "kubernetes", pkg: "k8s.io/kubernetes/cmd/" + name, conda: "kubernetes-server=" + KubernetesVersion[1:],
		ldflags: fmt.Sprintf("%[1]sgitVersion=%[2]s %[1]sgitMajor=%[3]s %[1]sgitMinor=%[4]s", version, KubernetesVersion, parts[0], parts[1])}
}

// A Manager is one of Cluster API's controller managers.
type Manager struct {
	Program
	// Provider and Type are clusterctl's names for it.
	Provider, Type string
	// Image is where it is published, without a tag.
	Image       string
	module, dir string
}

// CoreManagers returns the managers that every management cluster has.
func CoreManagers() []Manager {
	const module, registry = "sigs.k8s.io/cluster-api", "registry.k8s.io/cluster-api/"
	return []Manager{
		manager("capi-manager", "cluster-api", "CoreProvider", module, "core", registry+"cluster-api-controller"),
		manager("kubeadm-bootstrap-manager", "kubeadm", "BootstrapProvider", module, "bootstrap/kubeadm", registry+"kubeadm-bootstrap-controller"),
		manager("kubeadm-control-plane-manager", "kubeadm", "ControlPlaneProvider", module, "controlplane/kubeadm", registry+"kubeadm-control-plane-controller"),
	}
}

// CAPD returns the Docker infrastructure provider, which has the in-memory backend too.
func CAPD() Manager {
	return manager("capd-manager", "docker", "InfrastructureProvider", "sigs.k8s.io/cluster-api/test", "infrastructure/docker", "gcr.io/k8s-staging-cluster-api/capd-manager")
}

func manager(name, provider, providerType, module, dir, image string) Manager {
	return Manager{Program: Program{Name: name, pin: "cluster-api", pkg: module + "/" + dir}, Provider: provider, Type: providerType, Image: image, module: module, dir: dir}
}
