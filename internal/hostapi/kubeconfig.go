package hostapi

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// A Host says how to reach a host. It travels as an extension of the kubeconfig,
// so that the file alone is enough to run scenarios on the cluster.
type Host struct {
	Address string `json:"address"`
	Token   string `json:"token"`
	// Versions maps components to the versions that run.
	Versions map[string]string `json:"versions"`
	// Origins says where each came from.
	Origins []Origin `json:"origins,omitempty"`
	// Variables are for cluster templates, and Engine is the container engine, on kind.
	Variables map[string]string `json:"variables,omitempty"`
	Engine    string            `json:"engine,omitempty"`
	// RealCloud is that of the Spec.
	RealCloud bool `json:"realCloud,omitempty"`
	// Exports are the helpers' variables.
	Exports map[string]string `json:"exports,omitempty"`
	// ProxyExports are the cloud proxy's, which take their place in templates.
	ProxyExports map[string]string `json:"proxyExports,omitempty"`
}

// An Origin says which build of a manager runs. Its fields are those of framework.Manager.
type Origin struct {
	Component string `json:"component"`
	Version   string `json:"version,omitempty"`
	Source    string `json:"source"`
	Path      string `json:"path,omitempty"`
	Manifests string `json:"manifests,omitempty"`
}

// The sources of a manager.
const (
	FromPins     = "pinned"
	FromBinaries = "binaries"
	FromProfile  = "profile"
	FromConfig   = "config"
	FromCapsize  = "capsize"
	FromCluster  = "cluster"
)

// extension is the name of our entry among a kubeconfig's extensions.
const extension = "capsize"

// writeKubeconfig saves a kubeconfig that names the host.
func (h Host) writeKubeconfig(config *clientcmdapi.Config, path string) error {
	raw, err := json.Marshal(h)
	if err != nil {
		return fmt.Errorf("encoding the host's address: %w", err)
	}
	config.Extensions = map[string]runtime.Object{extension: &runtime.Unknown{Raw: raw}}
	return clientcmd.WriteToFile(*config, path)
}

// HostOf returns the host that a kubeconfig names, or nil for a cluster that is not ours.
func HostOf(config *clientcmdapi.Config) (*Host, error) {
	raw, ok := config.Extensions[extension].(*runtime.Unknown)
	if !ok {
		return nil, nil
	}
	var h Host
	if err := json.Unmarshal(raw.Raw, &h); err != nil {
		return nil, fmt.Errorf("reading the kubeconfig's %s extension: %w", extension, err)
	}
	return &h, nil
}
