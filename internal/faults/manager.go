package faults

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/timeline"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

// This file holds what the faults that act on a manager share.

const (
	managerParam = "name"
	kindParam    = "kind"
	// infrastructure is the manager of the provider under test.
	infrastructure = "infrastructure"
)

func managerRoles() []string { return []string{"core", "control-plane", "bootstrap", infrastructure} }

var managerName = regexp.MustCompile(`^[a-z0-9]+([-.][a-z0-9]+)*$`)

// anyManager is the OtherValues of a fault that takes a manager's name.
func anyManager() map[string]func(string) error {
	return map[string]func(string) error{managerParam: validateManager}
}

// validateManager refuses a name that is close to a role. Only the management cluster knows all the others.
func validateManager(name string) error {
	const maxTypo = 2
	_, edits := yamlfile.Nearest(name, managerRoles())
	if edits <= maxTypo || !managerName.MatchString(name) {
		return yamlfile.OneOf(managerParam, name, managerRoles()...)
	}
	return nil
}

func validateKind(params map[string]string) error {
	kind := chaos.Role(params[kindParam])
	if kind == "" {
		return errors.New("kind is required, as in with: {kind: Machine}")
	}
	target := timeline.ParseTarget(kind)
	partOfKind := target.Role == chaos.WorkerMachine || target.Role == chaos.ControlPlaneMachine
	if target.Name != "" || partOfKind || target.Role == chaos.Manifest {
		return yamlfile.At(fmt.Errorf("%s is not a whole kind", kind), kindParam)
	}
	return yamlfile.At(timeline.ValidateTarget(kind), kindParam)
}

// A disruption is a fault that the host carries out, and proves. It ends by itself if the runner dies.
type disruption struct {
	hostapi.ManagerFault
	// kind, if set, is the target whose resource the fault is about.
	kind chaos.Role
	// unproved says what did not happen, if the proof does not come.
	unproved string
	inForce  *hostapi.Disruption
}

func (f *disruption) Inject(ctx context.Context, t chaos.Target) (err error) {
	access := AccessOf(t)
	if !access.RunsProcesses() {
		return errors.New("only the local backend can do this")
	}
	if f.kind != "" {
		query, err := access.Find(ctx, chaos.Step{}, f.kind)
		if err != nil {
			return err
		}
		f.Resource = query.Kind.Resource.GroupResource()
	}
	f.ID = rand.Text()
	f.Manager = access.Manager(f.Manager)
	f.Namespace = t.Clusters()[0].Namespace
	f.inForce, err = access.HostAPI().Disrupt(ctx, f.ManagerFault)
	return err
}

func (f *disruption) Verify(ctx context.Context, _ chaos.Target) error {
	if err := f.inForce.AwaitProof(ctx); err != nil {
		return fmt.Errorf("%s: %w", f.unproved, err)
	}
	return nil
}

func (f *disruption) Undo(ctx context.Context, _ chaos.Target) error {
	if f.inForce == nil {
		return nil
	}
	return f.inForce.Lift(ctx)
}
