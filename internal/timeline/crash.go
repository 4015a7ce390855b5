package timeline

import "time"

// A Crash is one exit of a manager that no fault caused, or one panic that it logged and recovered from.
type Crash struct {
	// ID is the same each time that this crash is listed, in any process.
	ID string `json:"id"`
	// Manager names its Deployment, and Component its provider, as known issues do.
	Manager   string    `json:"manager"`
	Component string    `json:"component,omitempty"`
	Time      time.Time `json:"time"`
	// Exit says how the process ended. It is empty for a panic that the manager recovered from.
	Exit string `json:"exit,omitempty"`
	// Summary is one line: the panic's value and the function that it came from, or else the last line of the log.
	Summary string `json:"summary"`
	// Log is the entry with the panic and its stack, or the end of the log.
	Log string `json:"log,omitempty"`
	// Excuse is set if the platform ended a sound manager, as by a lost lease, and says how.
	Excuse string `json:"excuse,omitempty"`
	// Ours means that the log names this scenario's cluster, or that no other scenario was running.
	Ours bool `json:"ours,omitempty"`
}
