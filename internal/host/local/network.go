package local

import "context"

// A network is a network namespace for one manager. The manager has all its ports to itself there,
// and still reaches the cluster's other programs at their addresses on loopback.
type network struct {
	// ip is where the other programs reach the manager.
	ip string
	// calls go to the thread that is in the namespace.
	calls chan func()
}

// do calls a function inside the namespace. A process that it starts stays there.
func (n *network) do(ctx context.Context, call func() error) error {
	done := make(chan error, 1)
	select {
	case n.calls <- func() { done <- call() }:
		return <-done
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
