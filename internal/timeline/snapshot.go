package timeline

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Snapshot holds all that a diagnosis needs to know of a management cluster.
type Snapshot struct {
	Taken   time.Time  `json:"taken"`
	Objects []Observed `json:"objects"`
	// Kinds lists those that are installed, as Kind.group.
	// Of those in Listed every object is in the snapshot, so one that is not has gone.
	Kinds  []string `json:"kinds"`
	Listed []string `json:"listed,omitempty"`
	// Unlisted maps the kinds that could not be listed to why.
	Unlisted map[string]string `json:"unlisted,omitempty"`
	// Providers maps kinds to the components that their CRDs belong to.
	Providers   map[string]string `json:"providers,omitempty"`
	Controllers []Controller      `json:"controllers,omitempty"`
	// AdmissionsSeen and LogsSeen say whether the lack of a webhook or policy, or of an error, means anything.
	AdmissionsSeen bool     `json:"gatesSeen,omitempty"`
	LogsSeen       bool     `json:"logsSeen,omitempty"`
	Unseen         []string `json:"unseen,omitempty"`
	// Log holds the controllers' last lines about the namespace.
	Log []string `json:"log,omitempty"`
	// Workloads holds those clusters that were looked into, by their Clusters' UIDs. No record keeps them.
	Workloads map[string]Workload `json:"-"`
}

// Observed is an object, and what others hold or say about it.
type Observed struct {
	Object
	// Resource is its kind as kubectl takes it.
	Resource string `json:"resource,omitempty"`
	Version  string `json:"version,omitempty"`
	Times
	Spec
	// Provider is the component that its CRD belongs to.
	Provider   string `json:"provider,omitempty"`
	ProviderID string `json:"providerID,omitempty"`
	// Copied means that a move or a restore has made it from an object that was provisioned elsewhere.
	Copied bool `json:"copied,omitempty"`
	// Failure is the message of a provider that has given up on it.
	Failure string `json:"failure,omitempty"`
	// SetBy maps finalizers and hooks to the field managers that added them.
	// Reporters are those that write its status.
	SetBy     map[string]string `json:"setBy,omitempty"`
	Reporters []string          `json:"reporters,omitempty"`
	// Secrets names those in its namespace that its spec takes credentials from.
	Secrets    []string    `json:"secrets,omitempty"`
	Admissions []Admission `json:"gates,omitempty"`
	// Event is the last warning, and Error the last logged error, since its deletion began.
	Event string `json:"event,omitempty"`
	Error string `json:"error,omitempty"`
	// Retrying means that Error is one of many, which still come as a back-off spaces them.
	Retrying bool `json:"retrying,omitempty"`
	// OldError takes the place of Error if a retry must have come since, and did not fail.
	OldError string `json:"oldError,omitempty"`
}

// Times say when things happened to an object. Each is zero if it is not known.
type Times struct {
	CreatedAt time.Time `json:"createdAt,omitzero"`
	DeletedAt time.Time `json:"deletedAt,omitzero"`
	// EditedAt is the last change to its spec, and WrittenAt the last to anything.
	EditedAt  time.Time `json:"editedAt,omitzero"`
	WrittenAt time.Time `json:"writtenAt,omitzero"`
	// Transitions has the last of each condition.
	Transitions map[string]time.Time `json:"transitions,omitempty"`
	EventAt     time.Time            `json:"eventAt,omitzero"`
	// FailingSince is when the logged errors began to follow each other.
	FailingSince time.Time `json:"failingSince,omitzero"`
}

// ClockSkew is how far apart the times of one moment may be.
const ClockSkew = 2 * time.Second

// WrittenAfter holds if an object has surely changed since a moment. A change brings on another reconcile.
func (t Times) WrittenAfter(moment time.Time) bool {
	return !moment.IsZero() && t.WrittenAt.After(moment.Add(ClockSkew))
}

// A Spec holds what an object asks for, beyond what Object has.
type Spec struct {
	Replicas *int `json:"replicas,omitempty"`
	// Bootstrap is a Machine's config, and DataSecret the Secret that has been made from it.
	Bootstrap  Ref    `json:"bootstrap,omitzero"`
	DataSecret string `json:"dataSecret,omitempty"`
	// InfraTemplate and BootstrapTemplate are what it makes Machines from.
	InfraTemplate     Ref `json:"infraTemplate,omitzero"`
	BootstrapTemplate Ref `json:"bootstrapTemplate,omitzero"`
	// RemediationTemplate is what a MachineHealthCheck makes its requests from.
	RemediationTemplate Ref `json:"remediationTemplate,omitzero"`
	// ClosedGates are the conditions of a Machine's readiness gates that are not met.
	ClosedGates []string `json:"closedGates,omitempty"`
	// ClonedFrom names the template that it was itself made from.
	ClonedFrom string `json:"clonedFrom,omitempty"`
	// Class is a Cluster's ClusterClass, if that is in the same namespace.
	Class Ref `json:"class,omitzero"`
	// Pool is where an IP address comes from. Allocated means that a claim has one.
	Pool      Ref  `json:"pool,omitzero"`
	Allocated bool `json:"allocated,omitempty"`
	// Holds are its annotations by which a user keeps a controller from its work.
	Holds []string `json:"holds,omitempty"`
	// PausedBy is the field manager that set spec.paused.
	PausedBy   string `json:"pausedBy,omitempty"`
	SpecPaused bool   `json:"specPaused,omitempty"`
	// OnDelete means that a rollout replaces only the Machines that someone deletes.
	OnDelete bool `json:"onDelete,omitempty"`
	// InTopology means that the topology controller undoes any edit.
	InTopology bool `json:"inTopology,omitempty"`
}

// A Controller is a provider's Deployment, or the process that stands for it.
type Controller struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Provider  string `json:"provider"`
	// Trouble is empty if it is running.
	Trouble string `json:"trouble,omitempty"`
	// Stopped means that it has been scaled to nothing.
	Stopped bool `json:"stopped,omitempty"`
	// LogFile is set for a process.
	LogFile string `json:"logFile,omitempty"`
}

// PolicyBindings is the Resource of an Admission that is a policy.
const PolicyBindings = "validatingadmissionpolicybindings"

// An Admission is an admission webhook or policy that can refuse changes to an object.
type Admission struct {
	Name string `json:"name"`
	// Resource and Owner name the configuration or the binding that puts it in force, and Index its place there.
	Resource string `json:"resource"`
	Owner    string `json:"owner"`
	Index    int    `json:"index,omitempty"`
	Update   bool   `json:"update,omitempty"`
	Delete   bool   `json:"delete,omitempty"`
	// Down says why a webhook that must answer cannot.
	Down string `json:"down,omitempty"`
}

// Snapshot returns the little of a snapshot that a state holds, at a time since the start.
func (s *State) Snapshot(at time.Duration) *Snapshot {
	snapshot := &Snapshot{
		Taken:  s.Started.Add(at),
		Kinds:  s.Kinds,
		Unseen: []string{"controllers, logs, events and webhooks: they are not in the record"},
	}
	for _, o := range s.Objects {
		resource := schema.GroupResource{Group: o.Group, Resource: strings.ToLower(o.Kind)}
		observed := Observed{Object: o.Object, Resource: resource.String()}
		if o.Deleting {
			observed.DeletedAt = s.Started.Add(o.LeavingSince)
		}
		snapshot.Objects = append(snapshot.Objects, observed)
	}
	return snapshot
}

// Redact hides credentials in the fields that hold others' words.
func (s *Snapshot) Redact(hide func(string) string) {
	for i := range s.Objects {
		o := &s.Objects[i]
		o.redact(hide)
		o.Failure = hide(o.Failure)
		o.Event = hide(o.Event)
		o.Error = hide(o.Error)
		o.OldError = hide(o.OldError)
		o.ProviderID = hide(o.ProviderID)
	}
	for _, workload := range s.Workloads {
		workload.redact(hide)
	}
	for i, line := range s.Log {
		s.Log[i] = hide(line)
	}
}
