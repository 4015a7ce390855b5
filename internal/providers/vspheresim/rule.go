package vspheresim

// A Rule is a fault in the cloud. Each touches only one cluster, so that others can run beside it.
type Rule struct {
	// ID tells apart the rules of stacked faults, which can be the same in all else.
	ID      string `json:",omitempty"`
	Action  Action
	Cluster string
	// Machine is for HangKubelet and DestroyVM.
	Machine string `json:",omitempty"`
	// Method limits a rule in front of vCenter to one method, and Nth to one of the matching calls, from 1.
	Method string `json:",omitempty"`
	Nth    int    `json:",omitempty"`
}

// An Action is what a rule does.
type Action string

// The actions. The first five happen in front of vCenter.
const (
	FailCall       Action = "fail"
	DropConnection Action = "drop"
	LoseReply      Action = "lose-reply"
	HoldCall       Action = "hold"
	ExpireSessions Action = "expire-sessions"
	HangKubelet    Action = "hang-kubelet"
	BreakCSI       Action = "break-csi"
	DestroyVM      Action = "destroy-vm"
	// DeleteDisks clears a cluster's user data away, once it has been judged.
	DeleteDisks Action = "delete-disks"
)
