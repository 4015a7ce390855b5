package chaos

import (
	"fmt"
	"strings"
)

// A Role names objects by the part they play in a cluster, whatever their kind.
//
// In place of one of the constants, a step also takes "KIND" or "KIND.GROUP". Any of these can end in "/NAME".
type Role string

// The roles that scenarios can name.
const (
	Namespace           Role = "Namespace"
	Cluster             Role = "Cluster"
	InfraCluster        Role = "InfraCluster"
	ControlPlane        Role = "ControlPlane"
	MachineDeployment   Role = "MachineDeployment"
	MachineSet          Role = "MachineSet"
	Machine             Role = "Machine"
	ControlPlaneMachine Role = "ControlPlaneMachine"
	WorkerMachine       Role = "WorkerMachine"
	InfraMachine        Role = "InfraMachine"
	// Endpoint is the control plane address. It is ready while it answers.
	Endpoint Role = "Endpoint"
	// Manifest is every object of the cluster template.
	Manifest Role = "Manifest"
	// Write is for triggers on the local backend. Its State names a controller's write,
	// such as "patch Machine worker +finalizer", and holds once that is made
	// after the last delete or inject step.
	Write Role = "Write"
)

// A State is what a Trigger waits for.
type State string

// Ready and Gone hold while they are true of all objects in a role. The others
// hold from the moment they are true of one, so a brief state is never missed.
// What went before the last delete or inject step does not count.
const (
	Exists State = "exists"
	// Reconciled means that a controller has put its finalizer on the object.
	Reconciled  State = "reconciled"
	Provisioned State = "provisioned"
	Ready       State = "ready"
	Deleting    State = "deleting"
	Gone        State = "gone"
)

// A Trigger is an observed event. Files write it as "InfraCluster deleting".
type Trigger struct {
	Role  Role
	State State
}

// String returns the trigger as files write it.
func (t Trigger) String() string { return strings.TrimSpace(string(t.Role) + " " + string(t.State)) }

// MarshalText writes what String does.
func (t Trigger) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads what String writes.
func (t *Trigger) UnmarshalText(text []byte) error {
	words := strings.Fields(string(text))
	if len(words) == 0 {
		*t = Trigger{}
		return nil
	}
	role := Role(words[0])
	// Only the state of a Write can be several words.
	tooLong := len(words) > 2 && role != Write
	if len(words) < 2 || tooLong {
		return fmt.Errorf("trigger %q must be a role and a state, such as \"Cluster ready\"", text)
	}
	*t = Trigger{Role: role, State: State(strings.Join(words[1:], " "))}
	return nil
}
