package profile

import (
	"errors"
	"reflect"
	"slices"

	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// AddTo asks a host for the programs that a profile needs. Two profiles share what both give alike.
func (s Settings) AddTo(spec *hostapi.Spec) error {
	for _, m := range s.Managers {
		isSame := func(other hostapi.Manager) bool { return other.Name == m.Name && other.Type == m.Type }
		if !slices.ContainsFunc(spec.Managers, isSame) {
			spec.Managers = append(spec.Managers, m)
		}
	}
	for _, helper := range s.Helpers {
		if containsEqual(spec.Helpers, helper) {
			continue
		}
		if err := checkBeside(helper, spec.Helpers); err != nil {
			return err
		}
		spec.Helpers = append(spec.Helpers, helper)
	}
	if s.SimulatedMachines != nil && !containsEqual(spec.Inventories, *s.SimulatedMachines) {
		spec.Inventories = append(spec.Inventories, *s.SimulatedMachines)
	}
	if s.CloudProxy == nil {
		return nil
	}
	if spec.CloudProxy != nil && !reflect.DeepEqual(spec.CloudProxy, s.CloudProxy) {
		return errors.New("a run has one cloud proxy, and two of its profiles give different ones")
	}
	spec.CloudProxy = s.CloudProxy
	return nil
}

func containsEqual[T any](list []T, wanted T) bool {
	return slices.ContainsFunc(list, func(other T) bool { return reflect.DeepEqual(other, wanted) })
}
