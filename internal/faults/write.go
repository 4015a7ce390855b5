package faults

import (
	"context"
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

const (
	// RecordWrites only has the managers' writes recorded, with their calls to the cloud.
	RecordWrites = "record-writes"
	// WriteParam is the parameter that names a write.
	WriteParam = "write"
)

func recordWrites() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:    RecordWrites,
			Armed:   true,
			Fixture: true,
			New:     func(map[string]string) chaos.Fault { return Funcs{OnVerify: awaitAnyWrite} },
		},
		Traits: Traits{NeedsProxy: true},
	}
}

func awaitAnyWrite(ctx context.Context, t chaos.Target) error {
	anyWrite := func(timeline.Write) bool { return true }
	return t.Await(ctx, func() bool { return AccessOf(t).Wrote(anyWrite) })
}

// atWrite has the proxy take one of its actions at the first write that fits a name. The fault has the action's name.
func atWrite(action string) Definition {
	kills := hostapi.Kills(action)
	return Definition{
		Definition: chaos.Definition{
			Name:   action,
			Params: map[string][]string{WriteParam: nil},
			Armed:  true,
			Shared: hostapi.DisturbsManager(action),
			New: func(params map[string]string) chaos.Fault {
				return &proxyRule{rule: hostapi.Rule{Fault: action, Write: params[WriteParam]}}
			},
		},
		Traits:      Traits{NeedsProxy: true, KillsManager: kills},
		WasFreeName: action == hostapi.StaleAfterWrite,
		// A manager can be slow to restart, and until it has, the fault has not lifted.
		BoundStartsAtProof: hostapi.DisturbsManager(action),
		Validate: func(params map[string]string) error {
			return yamlfile.At(timeline.ValidateWriteName(params[WriteParam]), WriteParam)
		},
	}
}

// A proxyRule is proved by the proxy's record of the write that it caught.
type proxyRule struct{ rule hostapi.Rule }

func (f *proxyRule) Inject(ctx context.Context, t chaos.Target) error {
	f.rule.Injection = AccessOf(t).Injection()
	return AccessOf(t).Intercept(ctx, f.rule, true)
}

func (f *proxyRule) Verify(ctx context.Context, t chaos.Target) error {
	caught := func(w timeline.Write) bool { return w.Fault != "" && w.Injection == f.rule.Injection }
	if err := t.Await(ctx, func() bool { return AccessOf(t).Wrote(caught) }); err != nil {
		return fmt.Errorf("no controller made the write %q: %w", f.rule.Write, err)
	}
	return nil
}

func (f *proxyRule) Undo(ctx context.Context, t chaos.Target) error {
	return AccessOf(t).Intercept(ctx, f.rule, false)
}
