// Package hostapi is how a runner talks to the host: the process that holds a
// management cluster and takes it down when the runner goes, however that happens.
package hostapi

import (
	"github.com/capsize-e2e/capsize/internal/kube/logs"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// HostCommand is the subcommand of capsize that runs a host.
const HostCommand = "internal-host"

// Protocol guards against a capsize binary that is older than the library which starts it.
const Protocol = 7

// A Spec is the first line on the host's standard input. The host stops when that input closes.
type Spec struct {
	Protocol  int
	Backend   string
	RunID     string
	Artifacts string
	// Providers names the built-in infrastructure providers to install.
	Providers []string
	// Managers and Helpers are users' own, for the local backend.
	Managers []Manager
	Helpers  []Helper
	// Inventories are those that simulated machines follow.
	Inventories []Inventory
	CloudProxy  *CloudProxy
	// Credentials are kept out of the logs.
	Credentials []string
	Defect      string
	Binaries    string
	Variables   map[string]string
	// CAPIVersion is the release of Cluster API to run, if it is not the pinned one.
	CAPIVersion string
	// ConfigPath is an e2e config whose providers the kind backend installs.
	ConfigPath string
	// RealCloud runs the local backend on the machine's own network.
	RealCloud bool
	// StorageVersionsOnly serves each of Cluster API's own kinds in one version.
	StorageVersionsOnly bool
	// Keep leaves a kind cluster, and its containers, for `capsize clean`.
	Keep bool
}

// A Manager is a provider's program with its manifests, as a profile gives them.
type Manager struct {
	// Name and Type are clusterctl's.
	Name      string   `yaml:"name"`
	Type      string   `yaml:"type"`
	Version   string   `yaml:"version"`
	Binary    string   `yaml:"binary"`
	Manifests string   `yaml:"manifests"`
	Args      []string `yaml:"args"`
	// Env names the variables that it is given.
	Env []string `yaml:"env"`
	// HoldsState marks one whose clusters live in its memory, so that it must not be killed.
	HoldsState bool `yaml:"holdsState"`
	// OwnNetwork gives it a network namespace, for ports that its manifests do not declare.
	OwnNetwork bool `yaml:"ownNetwork"`
	// Flags names the flags that say where it listens. Those left out are looked for in its --help.
	Flags ManagerFlags `yaml:"flags"`
	// Next is a newer build, for the fault upgrade-provider.
	Next *Build `yaml:"next"`
	// Dir is where it runs.
	Dir string `yaml:"-"`
}

// A Build is one release of a manager.
type Build struct {
	Binary    string `yaml:"binary"`
	Manifests string `yaml:"manifests"`
}

// ManagerFlags holds the names of a manager's flags, such as "--health-probe-bind-address".
type ManagerFlags struct {
	Health         string `yaml:"health"`
	Metrics        string `yaml:"metrics"`
	WebhookPort    string `yaml:"webhookPort"`
	WebhookCertDir string `yaml:"webhookCertDir"`
	LeaderElect    string `yaml:"leaderElect"`
}

// A Message is a line on the host's standard output. It has one field set.
type Message struct {
	Progress string `json:",omitempty"`
	Error    string `json:",omitempty"`
	// Kubeconfig is the path of the ready cluster's kubeconfig, in a private folder.
	Kubeconfig string `json:",omitempty"`
}

// A Controller is a manager that runs as a process, with its log.
type Controller struct {
	timeline.Controller
	Log []logs.Line
}
