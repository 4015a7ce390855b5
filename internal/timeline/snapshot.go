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
	Unlisted    map[string]string `json:"unlisted,omitempty"`
	Controllers []Controller      `json:"controllers,omitempty"`
	// AdmissionsSeen and LogsSeen say whether the lack of a webhook or policy, or of an error, means anything.
	AdmissionsSeen bool     `json:"gatesSeen,omitempty"`
	LogsSeen       bool     `json:"logsSeen,omitempty"`
	Unseen         []string `json:"unseen,omitempty"`
	// Log holds the controllers' last lines about the namespace.
	Log []string `json:"log,omitempty"`
}

// Observed is an object, and what others hold or say about it.
type Observed struct {
	Object
	// Resource is its kind as kubectl takes it.
	Resource  string    `json:"resource,omitempty"`
	Version   string    `json:"version,omitempty"`
	DeletedAt time.Time `json:"deletedAt,omitzero"`
	// Provider is the component that its CRD belongs to.
	Provider   string `json:"provider,omitempty"`
	ProviderID string `json:"providerID,omitempty"`
	// SetBy maps finalizers to the field managers that added them. Reporters are those that write its status.
	SetBy     map[string]string `json:"setBy,omitempty"`
	Reporters []string          `json:"reporters,omitempty"`
	// Secrets names those in its namespace that its spec takes credentials from.
	Secrets    []string    `json:"secrets,omitempty"`
	Admissions []Admission `json:"gates,omitempty"`
	// Event is the last warning, and Error the last logged error, since its deletion began.
	Event string `json:"event,omitempty"`
	Error string `json:"error,omitempty"`
	// OldError takes the place of Error if a retry must have come since, and did not fail.
	OldError string `json:"oldError,omitempty"`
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
		o.Event = hide(o.Event)
		o.Error = hide(o.Error)
		o.OldError = hide(o.OldError)
		o.ProviderID = hide(o.ProviderID)
	}
	for i, line := range s.Log {
		s.Log[i] = hide(line)
	}
}
