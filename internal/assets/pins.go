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
	// Role is what faults call it, and Component what clusterctl and known issues do.
	Role, Component string
	module, dir     string
}

// CoreManagers returns the managers that every management cluster has.
func CoreManagers() []Manager {
	const module = "sigs.k8s.io/cluster-api"
	return []Manager{
		manager("capi-manager", "core", "cluster-api", module, "core"),
		manager("kubeadm-bootstrap-manager", "bootstrap", "bootstrap-kubeadm", module, "bootstrap/kubeadm"),
		manager("kubeadm-control-plane-manager", "control-plane", "control-plane-kubeadm", module, "controlplane/kubeadm"),
	}
}

// CAPD returns the Docker infrastructure provider, which has the in-memory backend too.
func CAPD() Manager {
	return manager("capd-manager", "capd", "infrastructure-docker", "sigs.k8s.io/cluster-api/test", "infrastructure/docker")
}

func manager(name, role, component, module, dir string) Manager {
	return Manager{Program: Program{Name: name, pin: "cluster-api", pkg: module + "/" + dir}, Role: role, Component: component, module: module, dir: dir}
}
