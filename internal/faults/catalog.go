// Package faults holds the built-in faults. Each has a file, and a line in builtin.
package faults

import (
	"cmp"
	"maps"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/hostapi"
)

// builtin is the table of faults.
func builtin() []Definition {
	return []Definition{
		// These need only the Cluster API contract.
		unknownInfraKind(),
		missingInfraObject(),
		denyDelete(),
		holdFinalizer(),
		pause(),
		forceDelete(),
		healthCheck(),
		runPod(),
		drainTimeout(),
		detachTimeout(),

		// These act on a manager.
		killController(),
		stopController(),
		deny(),
		staleWatch(),
		partition(),
		upgradeProvider(),

		// The proxy in front of the API server carries these out.
		recordWrites(),
		atWrite(hostapi.RefuseWrite),
		atWrite(hostapi.LoseWriteReply),
		atWrite(hostapi.HoldWrite),
		atWrite(hostapi.KillBeforeWrite),
		atWrite(hostapi.KillAfterWrite),
		atWrite(hostapi.StaleAfterWrite),

		// The proxy in front of a profile's cloud carries these out.
		AtCall(hostapi.FailCall),
		AtCall(hostapi.LoseCallReply),
		AtCall(hostapi.HoldCall),

		// A provider carries these out, and Capsize verifies them.
		destroyEndpoint(),
		destroyMachine(),
		hangKubelet(),
		attachVolume(),
		sharedEntries(),

		// A provider both carries these out and verifies them.
		breakCSI(),
		leftToProvider(BadSpec, "spoil an infrastructure spec"),
		leftToProvider(SlowCreate, "slow the creation of a machine"),
		leftToProvider(LoseCreateReply, "lose a reply from its cloud"),
		leftToProvider(CloudOutage, "cut off its cloud"),
		hangCloud(),
		leftToProvider(ExpireSessions, "expire its sessions"),
	}
}

// A Catalog holds the faults that scenarios can name with one provider.
type Catalog struct {
	Definitions map[string]Definition
	// Lacking says, for each built-in fault that this provider cannot carry out, what it has no way to do.
	Lacking map[string]string
}

// NewCatalog joins the built-in faults with a provider's. A provider's definition supplies the built-in
// fault of its name, or replaces it if that needs no provider. Any other name adds a fault.
func NewCatalog(provided []chaos.Definition) Catalog {
	catalog := Catalog{Definitions: map[string]Definition{}, Lacking: map[string]string{}}
	for _, definition := range provided {
		catalog.Definitions[definition.Name] = Definition{Definition: definition}
	}
	for _, definition := range builtin() {
		supplied, isSupplied := catalog.Definitions[definition.Name]
		switch {
		case isSupplied && definition.yieldsTo(supplied.Definition):
			continue
		case definition.ProviderMust != "" && isSupplied:
			definition = definition.carriedOutBy(supplied.Definition)
		case definition.ProviderMust != "":
			catalog.Lacking[definition.Name] = definition.ProviderMust
		case isSupplied:
			// The traits stay, so that a replacement needs the same opt-ins.
			definition.Definition = supplied.Definition
		}
		catalog.Definitions[definition.Name] = definition
	}
	return catalog
}

// Of returns the definition of the fault that a step injects, or of the one that stands in for it.
func (c Catalog) Of(step chaos.Step) Definition {
	definition := c.Definitions[step.Inject]
	if standIn := c.standInFor(step); standIn != "" {
		definition = c.Definitions[standIn]
		definition.Name = step.Inject
	}
	return definition
}

func (c Catalog) standInFor(step chaos.Step) string {
	if standIn := c.Definitions[step.Inject].StandIn; standIn != nil {
		return standIn(c.Params(step))
	}
	return ""
}

// Lacks says what the provider has no way to do for a step's fault, or returns "".
func (c Catalog) Lacks(step chaos.Step) string {
	return c.Lacking[cmp.Or(c.standInFor(step), step.Inject)]
}

// Params returns a step's parameters, with the defaults of those that it leaves out.
func (c Catalog) Params(step chaos.Step) map[string]string {
	params := map[string]string{}
	for name, values := range c.Definitions[step.Inject].Params {
		if len(values) > 0 {
			params[name] = values[0]
		}
	}
	maps.Copy(params, step.With)
	return params
}

// Traits returns those of the fault that a step injects, with the role that the step aims it at.
func (c Catalog) Traits(step chaos.Step) Traits {
	definition := c.Of(step)
	traits := definition.Traits
	if definition.AimsAtManager() {
		traits.Manager = c.Params(step)[managerParam]
	}
	traits.RunsAlone = traits.RunsAlone || definition.Shared
	if role := targetRole(c.Params(step)); role != "" {
		traits.NeedsRoles = append([]chaos.Role{role}, traits.NeedsRoles...)
	}
	return traits
}
