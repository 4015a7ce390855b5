package hostapi

import (
	"context"
	"errors"
	"strings"
	"testing"
)

// A stubDisrupter proves a fault when it is told to, and says when one is lifted.
type stubDisrupter struct {
	stubCluster
	prove, lifted chan struct{}
}

func (d stubDisrupter) Disrupt(_ context.Context, fault ManagerFault) (InForce, error) {
	if fault.Manager != "core" {
		return InForce{}, errors.New("unknown controller")
	}
	awaitProof := func(ctx context.Context) error {
		select {
		case <-d.prove:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	lift := func(context.Context) error {
		close(d.lifted)
		return nil
	}
	return InForce{AwaitProof: awaitProof, Lift: lift}, nil
}

func disrupt(t *testing.T, manager string) (stubDisrupter, *Disruption, error) {
	stub := stubDisrupter{stubCluster: newStubCluster(nil), prove: make(chan struct{}), lifted: make(chan struct{})}
	injecting, cancel := context.WithCancel(t.Context())
	defer cancel()
	inForce, err := offer(t, stub, Host{}).Disrupt(injecting, ManagerFault{ID: "1", Manager: manager})
	return stub, inForce, err
}

func TestAFaultOutlastsItsInjectionAndIsLiftedOnce(t *testing.T) {
	stub, inForce, err := disrupt(t, "core")
	if err != nil {
		t.Fatal(err)
	}
	stub.prove <- struct{}{}
	if err := errors.Join(inForce.AwaitProof(t.Context()), inForce.Lift(t.Context())); err != nil {
		t.Error(err)
	}
	<-stub.lifted
}

func TestAFaultEndsWithItsRunnerAndIsThenNotProved(t *testing.T) {
	stub, inForce, err := disrupt(t, "core")
	if err != nil {
		t.Fatal(err)
	}
	inForce.hangUp()
	<-stub.lifted
	if inForce.AwaitProof(t.Context()) == nil {
		t.Error("it was proved")
	}
}

func TestAFaultThatTheHostRefusesIsAnError(t *testing.T) {
	if _, _, err := disrupt(t, "cor"); err == nil || !strings.Contains(err.Error(), "unknown controller") {
		t.Errorf("got %v", err)
	}
}
