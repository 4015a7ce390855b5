package hostapi

// The actions that the proxy can take at a write. Scenarios know them as faults of the same names.
const (
	RefuseWrite     = "refuse-write"
	LoseWriteReply  = "lose-write-reply"
	HoldWrite       = "hold-write"
	KillBeforeWrite = "kill-before-write"
	KillAfterWrite  = "kill-after-write"
	StaleAfterWrite = "stale-after-write"
)

// Kills holds for an action that kills the manager which made the write.
func Kills(action string) bool { return action == KillBeforeWrite || action == KillAfterWrite }

// DisturbsManager holds for an action that every cluster of that manager feels.
func DisturbsManager(action string) bool { return Kills(action) || action == StaleAfterWrite }

// A Rule has the proxy take an action at the first write that fits a name.
type Rule struct {
	Fault, Write string
	// Injection tells apart rules that are otherwise alike.
	Injection int
}
