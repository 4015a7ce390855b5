package timeline

// An Effect is what the checks need to know of a fault. Most faults have none.
type Effect string

// The effects.
const (
	// CutsEndpoint: the endpoint is meant to stop answering. The profile's endpoint policy says what must follow.
	CutsEndpoint Effect = "cutsEndpoint"
	// DestroysMachine: the resource behind a Machine is gone, and Cluster API has not been told.
	DestroysMachine Effect = "destroysMachine"
	// Pauses: controllers must leave the fault's target alone.
	Pauses Effect = "pauses"
	// StripsFinalizers: finalizers may go although no controller removed them.
	StripsFinalizers Effect = "stripsFinalizers"
	// UpgradesProvider: a newer build has taken a manager's place, and must leave the Machines as they are.
	UpgradesProvider Effect = "upgradesProvider"
)

// effectBeforeRevision2 migrates records that name a fault and not its effect. No fault is ever added here.
func effectBeforeRevision2(fault string) Effect {
	switch fault {
	case "destroy-endpoint":
		return CutsEndpoint
	case "destroy-machine":
		return DestroysMachine
	case "pause":
		return Pauses
	case "force-delete":
		return StripsFinalizers
	}
	return ""
}
