package faults

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// hangKubelet has the provider freeze a Machine's kubelet.
func hangKubelet() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:    HangKubelet,
			Params:  targets(chaos.WorkerMachine, chaos.ControlPlaneMachine),
			Fixture: true,
			New:     func(params map[string]string) chaos.Fault { return nodeUnknown{node: params[NodeParam]} },
		},
		ProviderMust:  "hang a kubelet",
		AimsAtMachine: true,
		MayBeCommand:  true,
	}
}

type nodeUnknown struct {
	permanent
	node string
}

// Inject first has the Node report, or its silence would prove nothing.
func (f nodeUnknown) Inject(ctx context.Context, t chaos.Target) error {
	return f.awaitUnknown(ctx, t, false, "is Unknown already")
}

func (f nodeUnknown) Verify(ctx context.Context, t chaos.Target) error {
	return f.awaitUnknown(ctx, t, true, "has not gone Unknown")
}

func (f nodeUnknown) awaitUnknown(ctx context.Context, t chaos.Target, want bool, otherwise string) error {
	workload, err := t.Workload(ctx)
	if err != nil {
		return err
	}
	return kube.Poll(ctx, time.Second/2, func(ctx context.Context) error {
		var node corev1.Node
		if err := workload.Get(ctx, client.ObjectKey{Name: f.node}, &node); err != nil {
			return err
		}
		if isUnknown(&node) != want {
			return fmt.Errorf("the Node %s %s", node.Name, otherwise)
		}
		return nil
	})
}

func isUnknown(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
	})
}
