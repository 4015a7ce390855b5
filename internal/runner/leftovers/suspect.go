package leftovers

import (
	"fmt"
	"strings"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/check"
	"github.com/capsize-e2e/capsize/internal/kube"
	"github.com/capsize-e2e/capsize/internal/policy"
	"github.com/capsize-e2e/capsize/internal/runner/leakscan"
	"github.com/capsize-e2e/capsize/internal/timeline"
)

// A suspect is an addition to the management cluster or, if resource is set, to a cloud.
type suspect struct {
	addition leakscan.Addition
	resource *chaos.Resource
	// run is the index of the run whose marks it has, or noRun.
	run int
}

const noRun = -1

func (s suspect) unmarked() bool { return s.run == noRun }

// category is the same for things that are alike.
func (s suspect) category() string {
	if s.resource != nil {
		return timeline.CountInventory + s.resource.Kind
	}
	return s.addition.Category()
}

func (s suspect) judge(allowances []policy.Allowance) (violations []check.Violation, notes []string) {
	if s.resource != nil {
		return check.Leftovers(nil, []chaos.Resource{*s.resource}, allowances)
	}
	return check.Leftovers([]timeline.Leftover{s.addition.Leftover}, nil, allowances)
}

func (s suspect) String() string {
	if s.resource != nil {
		return fmt.Sprintf("%s %s in the inventory", s.resource.Kind, s.resource.ID)
	}
	object := kube.Describe(s.addition.Kind, s.addition.Namespace, s.addition.Name)
	return strings.TrimSpace(object + " " + strings.Join(s.addition.Keys, ", "))
}

// byProvider goes by who wrote an object. An inventory does not say who made a resource, so there only a mark can.
func (s suspect) byProvider(controllers map[string]bool) bool {
	a := s.addition
	if len(a.By) == 0 {
		return !s.unmarked()
	}
	var byController, bySomeoneElse bool
	for _, manager := range a.By {
		if controllers[manager] {
			byController = true
		} else if !kube.IsKubernetes(manager) {
			bySomeoneElse = true
		}
	}
	// Controllers adopt and report on what people make, such as a ClusterClass.
	// A provider's shared object is another matter.
	sharedObject := len(a.Keys) > 0 && !strings.HasSuffix(a.Group, kube.CoreGroup)
	if bySomeoneElse && !sharedObject && s.unmarked() {
		return false
	}
	return byController
}
