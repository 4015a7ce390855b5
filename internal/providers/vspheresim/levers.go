package vspheresim

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/kube"
)

const (
	cloneMethod = "CloneVM_Task"
	// CallFault is the fault that meets one call to vCenter.
	CallFault = "vcenter-call"
	// NeverMet is the reason of a fault that no call came to.
	NeverMet = "nothing has run into it"
	// Refusal is part of the message with which the stand-in blocks the deletion of an endpoint.
	Refusal = "is the endpoint of a live cluster"
)

// Faults returns how the simulated vSphere carries out the faults that need a provider.
func Faults() []chaos.Definition {
	fixed := func(name string, fault chaos.Fault) chaos.Definition {
		return chaos.Definition{Name: name, New: func(map[string]string) chaos.Fault { return fault }}
	}
	ruled := func(name string, rule Rule) chaos.Definition {
		return chaos.Definition{Name: name, New: func(params map[string]string) chaos.Fault {
			f := &ruleFault{rule}
			f.Machine = params[faults.MachineParam]
			return f
		}}
	}
	return []chaos.Definition{
		fixed(faults.DestroyEndpoint, faults.Funcs{OnInject: deleteService}),
		fixed(faults.BadSpec, faults.Funcs{OnInject: nameMissingImage, OnVerify: awaitMissingImage}),
		fixed(faults.SharedEntries, faults.Funcs{}),
		fixed(faults.AttachVolume, faults.Funcs{OnUndo: deleteDisks}),
		ruled(faults.HangKubelet, Rule{Action: HangKubelet}),
		ruled(faults.DestroyMachine, Rule{Action: DestroyVM}),
		ruled(faults.BreakCSI, Rule{Action: BreakCSI}),
		ruled(faults.SlowCreate, Rule{Action: HoldCall, Method: cloneMethod}),
		ruled(faults.LoseCreateReply, Rule{Action: LoseReply, Method: cloneMethod, Nth: 1}),
		ruled(faults.CloudOutage, Rule{Action: DropConnection}),
		ruled(faults.ExpireSessions, Rule{Action: ExpireSessions}),
		{Name: CallFault, Armed: true,
			Params: map[string][]string{
				"action": {string(FailCall), string(DropConnection), string(LoseReply), string(HoldCall)},
				"method": {cloneMethod, "PowerOnVM_Task", "PowerOffVM_Task", "Destroy_Task", "AttachDisk_Task", "DetachDisk_Task"},
				"nth":    {"1", "2", "3", "4", "5", "every"},
			},
			New: func(params map[string]string) chaos.Fault {
				nth, _ := strconv.Atoi(params["nth"]) // "every" is 0.
				return &ruleFault{Rule{Action: Action(params["action"]), Method: params["method"], Nth: nth}}
			}},
	}
}

// ruleFault is a rule in the cloud, proved by the cloud's own count of its effects.
type ruleFault struct{ Rule }

func (f *ruleFault) on(t chaos.Target) (*Client, Rule) {
	rule := f.Rule
	rule.Cluster = t.Clusters()[0].Name
	return &Client{Management: t.Management(), Dial: faults.AccessOf(t).Dial}, rule
}

func (f *ruleFault) Inject(ctx context.Context, t chaos.Target) error {
	// `capsize clean` makes the fault anew and only undoes it, so it must be without an ID until now.
	f.ID = rand.Text()
	cloud, rule := f.on(t)
	return cloud.Apply(ctx, rule)
}

func (f *ruleFault) Verify(ctx context.Context, t chaos.Target) error {
	cloud, rule := f.on(t)
	return kube.Poll(ctx, time.Second/2, func(ctx context.Context) error {
		hits, err := cloud.Hits(ctx, rule)
		if err == nil && hits == 0 {
			return errors.New(NeverMet)
		}
		return err
	})
}

func (f *ruleFault) Undo(ctx context.Context, t chaos.Target) error {
	cloud, rule := f.on(t)
	return cloud.Lift(ctx, rule)
}

func deleteDisks(ctx context.Context, t chaos.Target) error {
	deletion := &ruleFault{Rule{Action: DeleteDisks}}
	return deletion.Inject(ctx, t)
}

// deleteService deletes the control plane's VirtualMachineService, which CAPV names after the Cluster.
func deleteService(ctx context.Context, t chaos.Target) error {
	service := &unstructured.Unstructured{}
	service.SetAPIVersion("vmoperator.vmware.com/v1alpha5")
	service.SetKind("VirtualMachineService")
	service.SetNamespace(t.Clusters()[0].Namespace)
	service.SetName(t.Clusters()[0].Name)
	err := t.Management().Delete(ctx, service)
	if err != nil && strings.Contains(err.Error(), Refusal) {
		return fmt.Errorf("%w: %w", chaos.ErrRefused, err)
	}
	return err
}

func nameMissingImage(_ context.Context, t chaos.Target) error {
	for _, o := range t.Objects(chaos.Manifest) {
		if o.GetKind() == "VSphereMachineTemplate" {
			if err := unstructured.SetNestedField(o.Object, "no-such-image", "spec", "template", "spec", "imageName"); err != nil {
				return err
			}
		}
	}
	return nil
}

func awaitMissingImage(ctx context.Context, t chaos.Target) error {
	return t.Await(ctx, func() bool {
		for _, o := range t.Objects(chaos.InfraMachine) {
			for _, c := range kube.Conditions(o) {
				if strings.Contains(c.Message, "no-such-image") {
					return true
				}
			}
		}
		return false
	})
}
