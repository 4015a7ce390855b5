package vspheresim

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/kube"
)

const (
	cloneMethod  = "CloneVM_Task"
	missingImage = "no-such-image"

	// CallFault is the fault that meets one call to vCenter.
	CallFault = "vcenter-call"
	// NotTriggered is the reason of a fault that no call came to.
	NotTriggered = "nothing has run into it"
	// Refusal is part of the message with which the simulated provider blocks the deletion of an endpoint.
	Refusal = "is the endpoint of a live cluster"
)

// Faults returns the simulated vSphere's provider-supplied faults.
func Faults() []chaos.Definition {
	return []chaos.Definition{
		defineFuncs(faults.DestroyEndpoint, faults.Funcs{OnInject: deleteService}),
		defineFuncs(faults.BadSpec, faults.Funcs{OnInject: nameMissingImage, OnVerify: awaitMissingImage}),
		defineFuncs(faults.SharedEntries, faults.Funcs{}),
		defineFuncs(faults.AttachVolume, faults.Funcs{OnUndo: deleteDisks}),
		defineRule(faults.HangKubelet, Rule{Action: HangKubelet}),
		defineRule(faults.DestroyMachine, Rule{Action: DestroyVM}),
		defineRule(faults.BreakCSI, Rule{Action: BreakCSI}),
		defineRule(faults.SlowCreate, Rule{Action: HoldCall, Method: cloneMethod}),
		defineRule(faults.LoseCreateReply, Rule{Action: LoseReply, Method: cloneMethod, Nth: 1}),
		defineRule(faults.CloudOutage, Rule{Action: DropConnection}),
		armed(defineRule(faults.HangCloud, Rule{Action: HoldCall})),
		defineRule(faults.ExpireSessions, Rule{Action: ExpireSessions}),
		defineCallFault(),
	}
}

func defineFuncs(name string, funcs faults.Funcs) chaos.Definition {
	return chaos.Definition{
		Name: name,
		New:  func(map[string]string) chaos.Fault { return funcs },
	}
}

func defineRule(name string, rule Rule) chaos.Definition {
	return chaos.Definition{
		Name: name,
		New: func(params map[string]string) chaos.Fault {
			fault := &ruleFault{rule}
			fault.Machine = params[faults.MachineParam]
			return fault
		},
	}
}

func armed(definition chaos.Definition) chaos.Definition {
	definition.Armed = true
	return definition
}

func defineCallFault() chaos.Definition {
	return chaos.Definition{
		Name:  CallFault,
		Armed: true,
		Params: map[string][]string{
			"action": {string(FailCall), string(DropConnection), string(LoseReply), string(HoldCall)},
			"method": {
				cloneMethod, "PowerOnVM_Task", "PowerOffVM_Task", "Destroy_Task", "AttachDisk_Task", "DetachDisk_Task",
			},
			"nth": {"1", "2", "3", "4", "5", "every"},
		},
		New: func(params map[string]string) chaos.Fault {
			nth, _ := strconv.Atoi(params["nth"]) // "every" is 0.
			return &ruleFault{Rule{Action: Action(params["action"]), Method: params["method"], Nth: nth}}
		},
	}
}

// ruleFault is a rule in the cloud, verified by the cloud's own count of its effects.
type ruleFault struct{ Rule }

// on returns a client for the target's cloud, and the rule for the target's cluster.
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
		if err != nil {
			return err
		}
		if hits == 0 {
			return errors.New(NotTriggered)
		}
		return nil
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
	cluster := t.Clusters()[0]
	service := &unstructured.Unstructured{}
	service.SetAPIVersion("vmoperator.vmware.com/v1alpha5")
	service.SetKind("VirtualMachineService")
	service.SetNamespace(cluster.Namespace)
	service.SetName(cluster.Name)
	err := t.Management().Delete(ctx, service)
	if err != nil && strings.Contains(err.Error(), Refusal) {
		return fmt.Errorf("%w: %w", chaos.ErrRefused, err)
	}
	return err
}

func nameMissingImage(_ context.Context, t chaos.Target) error {
	for _, o := range t.Objects(chaos.Manifest) {
		if o.GetKind() != "VSphereMachineTemplate" {
			continue
		}
		err := unstructured.SetNestedField(o.Object, missingImage, "spec", "template", "spec", "imageName")
		if err != nil {
			return err
		}
	}
	return nil
}

func awaitMissingImage(ctx context.Context, t chaos.Target) error {
	return t.Await(ctx, func() bool {
		return slices.ContainsFunc(t.Objects(chaos.InfraMachine), reportsMissingImage)
	})
}

func reportsMissingImage(machine *unstructured.Unstructured) bool {
	for _, condition := range kube.Conditions(machine) {
		if strings.Contains(condition.Message, missingImage) {
			return true
		}
	}
	return false
}
