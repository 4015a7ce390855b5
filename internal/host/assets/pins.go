// Package assets provides the pinned programs and manifests, from a cache outside the checkout.
package assets

import "strings"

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
	// pin is the module that builds pkg.
	pin          pin
	pkg, ldflags string
	// conda names the conda-forge package that has it, if one does at the pinned version.
	conda string
}

// Etcd is always built, since conda-forge has no release that Kubernetes still supports.
func Etcd() Program {
	return Program{Name: "etcd", pin: pin{name: "etcd"}, pkg: "go.etcd.io/etcd/server/v3"}
}

// Crictl is the client with which CAPD checks a node's container runtime.
func Crictl() Program {
	return Program{Name: "crictl", pin: pin{name: "cri-tools"}, pkg: "sigs.k8s.io/cri-tools/cmd/crictl"}
}

// Kubernetes returns one of Kubernetes' own programs, such as kube-apiserver.
func Kubernetes(name string) Program {
	version := strings.TrimPrefix(KubernetesVersion, "v")
	parts := strings.Split(version, ".")
	const set = "-X k8s.io/component-base/version."
	ldflags := []string{
		set + "gitVersion=" + KubernetesVersion,
		set + "gitMajor=" + parts[0],
		set + "gitMinor=" + parts[1],
	}
	return Program{
		Name:    name,
		pin:     pin{name: "kubernetes"},
		pkg:     "k8s.io/kubernetes/cmd/" + name,
		ldflags: strings.Join(ldflags, " "),
		conda:   "kubernetes-server=" + version,
	}
}

// LocalPrograms returns the programs of the local backend's control plane.
func LocalPrograms() []Program {
	return []Program{Etcd(), Kubernetes("kube-apiserver"), Kubernetes("kube-controller-manager")}
}

// NodePrograms returns the programs in the offline image of a kind node.
func NodePrograms() []Program {
	programs := append(LocalPrograms(), Crictl())
	for _, name := range []string{"kube-scheduler", "kube-proxy", "kubeadm", "kubelet", "kubectl"} {
		programs = append(programs, Kubernetes(name))
	}
	return programs
}

// A Manager is one of Cluster API's controller managers.
type Manager struct {
	Program
	// Provider and Type are clusterctl's names for it.
	Provider, Type string
	// Image is where it is published, without a tag.
	Image   string
	Release Release
	// module is the Go module that has its package.
	module string
}

// CoreManagers returns the release's managers that every management cluster has.
func (r Release) CoreManagers() []Manager {
	const module = ClusterAPIModule
	core := r.manager("capi-manager", module, r.corePackage())
	core.Provider = "cluster-api"
	core.Type = "CoreProvider"
	core.Image = "registry.k8s.io/cluster-api/cluster-api-controller"

	bootstrap := r.manager("kubeadm-bootstrap-manager", module, module+"/bootstrap/kubeadm")
	bootstrap.Provider = "kubeadm"
	bootstrap.Type = "BootstrapProvider"
	bootstrap.Image = "registry.k8s.io/cluster-api/kubeadm-bootstrap-controller"

	controlPlane := r.manager("kubeadm-control-plane-manager", module, module+"/controlplane/kubeadm")
	controlPlane.Provider = "kubeadm"
	controlPlane.Type = "ControlPlaneProvider"
	controlPlane.Image = "registry.k8s.io/cluster-api/kubeadm-control-plane-controller"
	return []Manager{core, bootstrap, controlPlane}
}

// CAPD returns the release's Docker infrastructure provider, which has the in-memory backend too.
func (r Release) CAPD() Manager {
	capd := r.manager("capd-manager", testModule, testModule+"/infrastructure/docker")
	capd.Provider = "docker"
	capd.Type = "InfrastructureProvider"
	capd.Image = "gcr.io/k8s-staging-cluster-api/capd-manager"
	return capd
}

func (r Release) manager(name, module, pkg string) Manager {
	return Manager{Program: Program{Name: name, pin: r.pinFor(module), pkg: pkg}, Release: r, module: module}
}

// Managers returns all the release's managers.
func (r Release) Managers() []Manager { return append(r.CoreManagers(), r.CAPD()) }

// Managers returns all the pinned managers. Those of other releases have the same names.
func Managers() []Manager { return Release("").Managers() }

// ManifestsName is the name of the file that holds a manager's manifests.
func (m Manager) ManifestsName() string { return m.Name + ".yaml" }

// dir is the folder of a manager's package within its module.
func (m Manager) dir() string { return strings.TrimPrefix(m.pkg, m.module) }
