package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// The names under which a provider supplies the faults that Capsize cannot carry out.
const (
	DestroyEndpoint = "destroy-endpoint"
	DestroyMachine  = "destroy-machine"
	HangKubelet     = "hang-kubelet"
	AttachVolume    = "attach-volume"
	BreakCSI        = "break-csi"
	SharedEntries   = "shared-entries"
	BadSpec         = "bad-spec"
	SlowCreate      = "slow-create"
	LoseCreateReply = "lose-create-reply"
	CloudOutage     = "cloud-outage"
	HangCloud       = "hang-cloud"
	ExpireSessions  = "expire-sessions"
)

// The parameters that a fault which aims at a Machine is given beside its own.
const (
	MachineParam = "machine"
	NodeParam    = "node"
)

// leftToProvider defines a fault whose effect the contract cannot show, so that the provider's proof is the only one.
func leftToProvider(name, providerMust string) Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:  name,
			Armed: true,
			New:   func(map[string]string) chaos.Fault { return Funcs{} },
		},
		ProviderMust: providerMust,
	}
}

// breakCSI stays in place through the teardown, which is when volumes must be detached.
func breakCSI() Definition {
	definition := leftToProvider(BreakCSI, "break its CSI driver")
	definition.Fixture = true
	return definition
}

func hangCloud() Definition {
	definition := leftToProvider(HangCloud, "hang the calls to its cloud")
	definition.WasFreeName = true
	return definition
}

// carriedOutBy completes a definition with the provider's part.
func (d Definition) carriedOutBy(supplied chaos.Definition) Definition {
	newOurs := d.New
	d.Shared = supplied.Shared
	d.New = func(params map[string]string) chaos.Fault {
		fault := providedFault{ours: newOurs(params), providers: Funcs{}}
		if supplied.New != nil {
			fault.providers = supplied.New(params)
		}
		return fault
	}
	return d
}

// A providedFault needs Capsize's proof as well as the provider's own.
type providedFault struct{ ours, providers chaos.Fault }

func (f providedFault) Inject(ctx context.Context, t chaos.Target) error {
	if err := f.ours.Inject(ctx, t); err != nil {
		return err
	}
	return f.providers.Inject(ctx, t)
}

func (f providedFault) Verify(ctx context.Context, t chaos.Target) error {
	if err := f.ours.Verify(ctx, t); err != nil {
		return err
	}
	return f.providers.Verify(ctx, t)
}

func (f providedFault) Undo(ctx context.Context, t chaos.Target) error {
	return errors.Join(f.ours.Undo(ctx, t), f.providers.Undo(ctx, t))
}

// Aim picks the Machine for a fault that acts on one, adds it to params, and returns its UID.
// That comes before the fault is made, so that the choice can be written down.
func (d Definition) Aim(t Access, params map[string]string) (uids []string, err error) {
	if !d.AimsAtMachine {
		return nil, nil
	}
	role := targetRole(params)
	firstCluster := t.Clusters()[0].Name
	// A Machine that is already harmed comes last, since the first fault would seem to prove the second.
	for _, machine := range slices.Concat(t.Unharmed(role), t.Objects(role)) {
		if machine.GetLabels()[kube.ClusterNameLabel] != firstCluster {
			continue
		}
		params[MachineParam] = machine.GetName()
		params[NodeParam] = kube.String(machine, "status", "nodeRef", "name")
		return []string{string(machine.GetUID())}, nil
	}
	return nil, fmt.Errorf("there is no %s", role)
}
