package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/steps"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

var errConfined = errors.New("on an existing cluster, opt in to that with --allow-shared-faults")

func outsideNamespace(target chaos.Role) error {
	return fmt.Errorf("%s is outside the scenario's namespace; %w", target, errConfined)
}

// checkScenario fills in the scenario's variables, and refuses a kind that the management cluster does not have.
func (r *run) checkScenario() error {
	if err := r.fillScenario(); err != nil {
		return err
	}
	tracked, others := steps.Targets(r.Provider.Catalog, r.filled)
	for _, written := range slices.Concat(tracked, others) {
		target := timeline.ParseTarget(written)
		if target.Kind == "" {
			continue
		}
		kind, err := kube.FindKind(r.Kinds, target.Kind)
		switch {
		case err != nil:
			return fmt.Errorf("the management cluster has no %s: %w", written, err)
		case !kind.Namespaced && slices.Contains(tracked, written):
			return fmt.Errorf("a %s is in no namespace, so only await, eventually and always can follow it", kind.Name)
		case !kind.Namespaced && r.Confined:
			return outsideNamespace(written)
		}
	}
	if err := r.checkSharedWrites(); err != nil {
		return err
	}
	return r.checkCounts()
}

// checkSharedWrites refuses a change to an object in no namespace, if other scenarios could feel it.
// Only the server knows which kinds those are, so the scenario could not be made to run alone beforehand.
func (r *run) checkSharedWrites() error {
	for _, step := range r.filled.Steps {
		for _, written := range steps.Changes(step) {
			target := timeline.ParseTarget(written)
			kind, err := kube.FindKind(r.Kinds, target.Kind)
			switch {
			case err != nil || kind.Namespaced:
			case r.Confined:
				return outsideNamespace(written)
			case target.Name == "" && step.Selector == "":
				return fmt.Errorf("a %s is in no namespace, so the step needs a name or a selector", kind.Name)
			case !strings.Contains(target.Name, r.Token) && !r.Provider.Serial(r.Scenario):
				return fmt.Errorf("%s is in no namespace, so other scenarios would feel the change; "+
					"put ${CLUSTER_NAME} in its name, or give the scenario alone: true", written)
			}
		}
	}
	return nil
}

// trackedKinds returns, as Kind.group, those that the steps need in the record beside Cluster API's own.
func (r *run) trackedKinds() []string {
	tracked, _ := steps.Targets(r.Provider.Catalog, r.filled)
	for _, step := range r.filled.Steps {
		if step.In != chaos.Workload && step.Namespace == "" {
			tracked = append(tracked, step.Delete)
		}
	}
	var kinds []string
	for _, written := range tracked {
		if kind, err := kube.FindKind(r.Kinds, timeline.ParseTarget(written).Kind); err == nil {
			kinds = append(kinds, kind.Qualified())
		}
	}
	return kinds
}

// Find implements steps.Runner.
func (r *run) Find(_ context.Context, step chaos.Step, written chaos.Role) (kube.Query, error) {
	selector, err := labels.Parse(string(step.Selector))
	if err != nil {
		return kube.Query{}, fmt.Errorf("reading the selector: %w", err)
	}
	if step.In == chaos.Workload {
		return r.findInWorkload(written, step.Namespace, selector)
	}
	site := r.sites.current()
	target := timeline.ParseTarget(written)
	kindName, err := r.kindOf(target)
	if err != nil {
		return kube.Query{}, err
	}
	kind, err := kube.FindKind(site.Kinds, kindName)
	if err != nil {
		return kube.Query{}, err
	}
	query := site.query(kind, cmp.Or(step.Namespace, r.Namespace))
	query.Name = target.Name
	query.Selector = selector
	switch target.Role {
	case chaos.Namespace:
		query.Name = r.Namespace
		return query, nil
	case chaos.ControlPlaneMachine, chaos.WorkerMachine:
		inRole, _ := metav1.LabelSelectorAsSelector(timeline.MachineSelector(target.Role)) // It is well formed.
		requirements, _ := inRole.Requirements()
		query.Selector = selector.Add(requirements...)
	}
	if r.Confined && (!kind.Namespaced || query.Namespace != r.Namespace) {
		return query, outsideNamespace(written)
	}
	return query, nil
}

func (e *Env) query(kind kube.Kind, namespace string) kube.Query {
	return kube.Query{Client: e.Dynamic, Kind: kind, Namespace: namespace, Selector: labels.Everything()}
}

// kindOf returns a target's kind, as KIND or KIND.GROUP.
func (r *run) kindOf(target timeline.Target) (string, error) {
	switch target.Role {
	case "":
		return target.Kind, nil
	case chaos.Namespace:
		return "Namespace.", nil
	case chaos.ControlPlaneMachine, chaos.WorkerMachine:
		return "Machine." + kube.CoreGroup, nil
	case chaos.InfraCluster, chaos.ControlPlane, chaos.InfraMachine:
		return r.providersKind(target.Role)
	}
	return string(target.Role) + "." + kube.CoreGroup, nil
}

// providersKind learns a role's kind from the objects that have had the role.
func (r *run) providersKind(role chaos.Role) (string, error) {
	kinds := timeline.Read(r.recorder, func(s *timeline.State) sets.Set[string] {
		kinds := sets.New[string]()
		for _, o := range s.InRole(role) {
			kinds.Insert(o.Kind + "." + o.Group)
		}
		return kinds
	})
	switch len(kinds) {
	case 0:
		return "", fmt.Errorf("there has been no %s yet, so its kind is not known", role)
	case 1:
		return sets.List(kinds)[0], nil
	}
	return "", fmt.Errorf("the role %s has the kinds %v; name one", role, sets.List(kinds))
}

// findInWorkload learns the kinds anew, since a workload cluster gets its CRDs late.
func (r *run) findInWorkload(written chaos.Role, namespace string, selector labels.Selector) (kube.Query, error) {
	config, err := r.workloadConfig(r.Namespace, r.ClusterNames[0])
	if err != nil {
		return kube.Query{}, err
	}
	config.QPS = -1
	discovery := rest.CopyConfig(config)
	discovery.Timeout = probeLimit // Discovery takes no context.
	kinds, _, err := kube.WatchableKinds(discovery)
	if err != nil {
		return kube.Query{}, err
	}
	kindName, name, _ := strings.Cut(string(written), "/")
	kind, err := kube.FindKind(kinds, kindName)
	if err != nil {
		return kube.Query{}, fmt.Errorf("the workload cluster has no %s: %w", written, err)
	}
	workload, err := dynamic.NewForConfig(config)
	return kube.Query{Client: workload, Kind: kind, Namespace: namespace, Name: name, Selector: selector}, err
}

// Variable implements steps.Runner.
func (r *run) Variable(name string) string {
	value, _ := r.Provider.Variables.Lookup(name)
	return value
}
