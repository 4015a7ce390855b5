package faults

import (
	"context"
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// The faults that the proxy in front of the API server carries out, each at the first write that fits a name.
const (
	RefuseWrite     = "refuse-write"
	LoseWriteReply  = "lose-write-reply"
	HoldWrite       = "hold-write"
	KillBeforeWrite = "kill-before-write"
	KillAfterWrite  = "kill-after-write"
	// RecordWrites only has them recorded, with the calls to the cloud.
	RecordWrites = "record-writes"
	WriteParam   = "write"
)

// WriteFaults lists those that take a write's name.
func WriteFaults() []string {
	return []string{RefuseWrite, LoseWriteReply, HoldWrite, KillBeforeWrite, KillAfterWrite}
}

// Kills holds for a fault that kills a manager at a write.
func Kills(fault string) bool { return fault == KillBeforeWrite || fault == KillAfterWrite }

// UsesWrites holds for a scenario that needs the proxy.
func UsesWrites(s chaos.Scenario) bool {
	return slices.ContainsFunc(s.Steps, func(step chaos.Step) bool {
		return step.Inject == RecordWrites || slices.Contains(WriteFaults(), step.Inject) || slices.Contains([]chaos.Role{step.When.Role, step.Before.Role, step.Until.Role}, chaos.Write)
	})
}

func writeFaults() []chaos.Definition {
	definitions := []chaos.Definition{{Name: RecordWrites, Armed: true, Fixture: true, New: func(map[string]string) chaos.Fault {
		return Funcs{OnVerify: func(ctx context.Context, t chaos.Target) error {
			return t.Await(ctx, func() bool { return AccessOf(t).Wrote(func(timeline.Write) bool { return true }) > 0 })
		}}
	}}}
	for _, name := range WriteFaults() {
		definitions = append(definitions, chaos.Definition{Name: name, Armed: true, Shared: Kills(name), Params: map[string][]string{WriteParam: nil},
			New: func(params map[string]string) chaos.Fault {
				return &atWrite{rule: hostapi.Rule{Fault: name, Write: params[WriteParam]}}
			}})
	}
	return definitions
}

// atWrite is a rule in the proxy, proved by the proxy's record of the write that it caught.
type atWrite struct{ rule hostapi.Rule }

func (f *atWrite) Inject(ctx context.Context, t chaos.Target) error {
	f.rule.Injection = AccessOf(t).Injection()
	return AccessOf(t).Intercept(ctx, f.rule, true)
}

func (f *atWrite) Verify(ctx context.Context, t chaos.Target) error {
	caught := func(w timeline.Write) bool { return w.Fault != "" && w.Injection == f.rule.Injection }
	if err := t.Await(ctx, func() bool { return AccessOf(t).Wrote(caught) > 0 }); err != nil {
		return fmt.Errorf("no controller made the write %q: %w", f.rule.Write, err)
	}
	return nil
}

func (f *atWrite) Undo(ctx context.Context, t chaos.Target) error {
	return AccessOf(t).Intercept(ctx, f.rule, false)
}
