package faults

import (
	"errors"
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/hostapi"
	"github.com/capsize-e2e/capsize/internal/yamlfile"
)

const verbParam = "verb"

// deny has the proxy refuse the managers' requests of one verb and kind, in the scenario's namespace.
func deny() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:   "deny",
			Params: map[string][]string{verbParam: nil, kindParam: nil, managerParam: nil},
			Armed:  true,
			New:    newDenial,
		},
		WasFreeName: true,
		OtherValues: anyManager(),
		Validate:    validateDenial,
		Traits:      Traits{NeedsProxy: true},
	}
}

func validateDenial(params map[string]string) error {
	verb := params[verbParam]
	if verb == "" {
		return errors.New("verb is required, as in with: {verb: create, kind: Machine}")
	}
	err := yamlfile.OneOf(verbParam, verb, "get", "list", "create", "update", "patch", "delete")
	return yamlfile.First(yamlfile.At(err, verbParam), validateKind(params))
}

func newDenial(params map[string]string) chaos.Fault {
	verb, kind := params[verbParam], params[kindParam]
	return &disruption{
		ManagerFault: hostapi.ManagerFault{Action: hostapi.DenyRequests, Manager: params[managerParam], Verb: verb},
		kind:         chaos.Role(kind),
		unproved:     fmt.Sprintf("no manager asked to %s a %s", verb, kind),
	}
}
