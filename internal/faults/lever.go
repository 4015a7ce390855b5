package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// The levers: faults that only a provider can carry out, by the names that scenarios know.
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
	ExpireSessions  = "expire-sessions"
)

// The parameters that a lever with a target is given beside its own.
const (
	MachineParam = "machine"
	NodeParam    = "node"
)

// A lever wraps what a provider supplies. Where the contract can show its effect,
// that proof is required beside the provider's own.
type lever struct {
	chaos.Definition
	purpose  string
	contract func(params map[string]string) chaos.Fault
}

func levers() []lever {
	machines := targets(chaos.WorkerMachine, chaos.ControlPlaneMachine)
	return []lever{
		{chaos.Definition{Name: DestroyEndpoint}, "destroy its endpoint", endpointDown},
		{chaos.Definition{Name: DestroyMachine, Params: machines}, "destroy a machine", machineUnlisted},
		{chaos.Definition{Name: HangKubelet, Params: machines, Fixture: true}, "hang a kubelet", nodeUnknown},
		{chaos.Definition{Name: AttachVolume, Armed: true, Fixture: true, Params: map[string][]string{"holder": {"Pod", "DaemonSet"}}}, "attach a volume", newVolume},
		{chaos.Definition{Name: BreakCSI, Armed: true, Fixture: true}, "break its CSI driver", nil},
		{chaos.Definition{Name: SharedEntries, Fixture: true}, "put entries in a shared object", provedBy(entriesWritten)},
		{chaos.Definition{Name: BadSpec, Armed: true}, "spoil an infrastructure spec", nil},
		{chaos.Definition{Name: SlowCreate, Armed: true}, "slow the creation of a machine", nil},
		{chaos.Definition{Name: LoseCreateReply, Armed: true}, "lose a reply from its cloud", nil},
		{chaos.Definition{Name: CloudOutage, Armed: true}, "cut off its cloud", nil},
		{chaos.Definition{Name: ExpireSessions, Armed: true}, "expire its sessions", nil},
	}
}

func (l lever) over(supplied chaos.Definition) chaos.Definition {
	d := l.Definition
	d.Shared = supplied.Shared
	d.New = func(params map[string]string) chaos.Fault {
		p := &pulled{provider: Funcs{}, contractual: Funcs{}}
		if supplied.New != nil {
			p.provider = supplied.New(params)
		}
		if l.contract != nil {
			p.contractual = l.contract(params)
		}
		return p
	}
	return d
}

// Aim gives a lever that has a target the Machine to act on, and returns its UID. That comes before the
// fault is made, so that it can be written down. A Machine that is already harmed would prove a second fault by the first.
func Aim(name string, params map[string]string, t Access) (uids []string, err error) {
	role := target(params)
	if role == "" || !slices.ContainsFunc(levers(), func(l lever) bool { return l.Name == name }) {
		return nil, nil
	}
	// Levers act on the first cluster.
	machines := slices.DeleteFunc(slices.Concat(t.Unharmed(role), t.Objects(role)), func(m *unstructured.Unstructured) bool {
		return m.GetLabels()[kube.ClusterNameLabel] != t.Clusters()[0].Name
	})
	if len(machines) == 0 {
		return nil, fmt.Errorf("there is no %s", role)
	}
	params[MachineParam] = machines[0].GetName()
	params[NodeParam] = kube.String(machines[0], "status", "nodeRef", "name")
	return []string{string(machines[0].GetUID())}, nil
}

// pulled is one use of a lever.
type pulled struct{ provider, contractual chaos.Fault }

func (p *pulled) Inject(ctx context.Context, t chaos.Target) error {
	if err := p.contractual.Inject(ctx, t); err != nil {
		return err
	}
	return p.provider.Inject(ctx, t)
}

func (p *pulled) Verify(ctx context.Context, t chaos.Target) error {
	if err := p.contractual.Verify(ctx, t); err != nil {
		return err
	}
	return p.provider.Verify(ctx, t)
}

func (p *pulled) Undo(ctx context.Context, t chaos.Target) error {
	return errors.Join(p.contractual.Undo(ctx, t), p.provider.Undo(ctx, t))
}

func provedBy(proof func(context.Context, chaos.Target, map[string]string) error) func(map[string]string) chaos.Fault {
	return func(params map[string]string) chaos.Fault {
		return Funcs{OnVerify: func(ctx context.Context, t chaos.Target) error { return proof(ctx, t, params) }}
	}
}

// endpointDown first has the endpoint answer, or its silence would prove nothing.
func endpointDown(map[string]string) chaos.Fault {
	await := func(answers bool, what string) func(context.Context, chaos.Target) error {
		return func(ctx context.Context, t chaos.Target) error {
			if err := t.Await(ctx, func() bool { return AccessOf(t).Answers() == answers }); err != nil {
				return fmt.Errorf("waiting for the endpoint to %s: %w", what, err)
			}
			return nil
		}
	}
	return Funcs{OnInject: await(true, "answer"), OnVerify: await(false, "stop answering")}
}

// machineUnlisted first finds the machine in the inventory, or its absence would prove nothing.
func machineUnlisted(params map[string]string) chaos.Fault {
	expect := func(listed bool, otherwise string) func(context.Context, chaos.Target) error {
		return func(ctx context.Context, t chaos.Target) error {
			return kube.Poll(ctx, time.Second, func(ctx context.Context) error {
				resources, err := t.Inventory(ctx)
				if err == nil && listed != slices.ContainsFunc(resources, func(r chaos.Resource) bool { return r.Machine == params[MachineParam] }) {
					return errors.New(otherwise + params[MachineParam])
				}
				return err
			})
		}
	}
	return Funcs{OnInject: expect(true, "no resource in the inventory backs "), OnVerify: expect(false, "the inventory still lists ")}
}

func entriesWritten(ctx context.Context, t chaos.Target, _ map[string]string) error {
	return kube.Poll(ctx, 2*time.Second, func(ctx context.Context) error {
		keys, err := AccessOf(t).SharedEntries(ctx)
		if err == nil && len(keys) < len(t.Clusters()) {
			return fmt.Errorf("want an entry in a shared object for each of %d clusters, found [%s]", len(t.Clusters()), strings.Join(keys, ", "))
		}
		return err
	})
}

// Funcs makes a fault of functions. One that is nil does nothing.
type Funcs struct {
	OnInject, OnVerify, OnUndo func(context.Context, chaos.Target) error
}

func (f Funcs) Inject(ctx context.Context, t chaos.Target) error { return maybe(ctx, t, f.OnInject) }
func (f Funcs) Verify(ctx context.Context, t chaos.Target) error { return maybe(ctx, t, f.OnVerify) }
func (f Funcs) Undo(ctx context.Context, t chaos.Target) error   { return maybe(ctx, t, f.OnUndo) }

func maybe(ctx context.Context, t chaos.Target, do func(context.Context, chaos.Target) error) error {
	if do == nil {
		return nil
	}
	return do(ctx, t)
}
