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
		pin:     "kubernetes",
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
	Image string
	// module is the Go module that has its package.
	module string
}

// CoreManagers returns the managers that every management cluster has.
func CoreManagers() []Manager {
	const module = "sigs.k8s.io/cluster-api"
	return []Manager{
		{
			Program:  managerProgram("capi-manager", module+"/core"),
			Provider: "cluster-api",
			Type:     "CoreProvider",
			Image:    "registry.k8s.io/cluster-api/cluster-api-controller",
			module:   module,
		},
		{
			Program:  managerProgram("kubeadm-bootstrap-manager", module+"/bootstrap/kubeadm"),
			Provider: "kubeadm",
			Type:     "BootstrapProvider",
			Image:    "registry.k8s.io/cluster-api/kubeadm-bootstrap-controller",
			module:   module,
		},
		{
			Program:  managerProgram("kubeadm-control-plane-manager", module+"/controlplane/kubeadm"),
			Provider: "kubeadm",
			Type:     "ControlPlaneProvider",
			Image:    "registry.k8s.io/cluster-api/kubeadm-control-plane-controller",
			module:   module,
		},
	}
}

// CAPD returns the Docker infrastructure provider, which has the in-memory backend too.
func CAPD() Manager {
	const module = "sigs.k8s.io/cluster-api/test"
	return Manager{
		Program:  managerProgram("capd-manager", module+"/infrastructure/docker"),
		Provider: "docker",
		Type:     "InfrastructureProvider",
		Image:    "gcr.io/k8s-staging-cluster-api/capd-manager",
		module:   module,
	}
}

func managerProgram(name, pkg string) Program {
	return Program{Name: name, pin: "cluster-api", pkg: pkg}
}

// Managers returns all the pinned managers.
func Managers() []Manager { return append(CoreManagers(), CAPD()) }

// ManifestsName is the name of the file that holds a manager's manifests.
func (m Manager) ManifestsName() string { return m.Name + ".yaml" }

// dir is the folder of a manager's package within its module.
func (m Manager) dir() string { return strings.TrimPrefix(m.pkg, m.module+"/") }
