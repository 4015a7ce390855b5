package scaffold

import (
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/internal/cli/scaffold/survey"
	"github.com/capsize-e2e/capsize/internal/faults"
	"github.com/capsize-e2e/capsize/internal/providers/profile"
)

// anyCloudURL stands for the variable that tells a manager where its cloud is.
const anyCloudURL = "CLOUD_API_URL"

// An addition is something that the user can add to the written profile.
type addition struct {
	// name is the field that it adds, and advice says what that is.
	name, advice string
	// yaml goes into the profile, commented out.
	yaml string

	// The rest is its effect on the selection of scenarios.
	stopsAt      profile.Stage
	faults       []string
	inventory    bool
	waivesOptIns bool
	topology     bool
}

// cloudAdditions is the table of additions for an infrastructure provider. Each builds on those above it.
func cloudAdditions() []addition {
	return []addition{
		{
			name:   "helpers",
			advice: "A fake cloud to run beside the manager. Then set stopsAt to machines.",
			yaml: `helpers:
  - name: cloud
    command: [bin/fake-cloud, --listen, "{address}"]
    exports: {CLOUD_API_URL: "http://{address}"}`,
			stopsAt: profile.Machines,
		},
		{
			name:      "inventory",
			advice:    "A command that lists the cloud's resources. Without it, no scenario sees a leaked machine.",
			yaml:      `inventory: {command: [bin/fake-cloud, list]}`,
			inventory: true,
		},
		{
			name:         "simulatedMachines",
			advice:       "Makes clusters on the fake cloud become ready, with no opt-in flags. It replaces stopsAt.",
			yaml:         `simulatedMachines: true`,
			stopsAt:      profile.Ready,
			faults:       []string{faults.HangKubelet},
			waivesOptIns: true,
		},
		{
			name:   "cloudProxy",
			advice: "Lets Capsize break the manager's calls to the cloud. Name the call that creates a machine.",
			yaml: `cloudProxy:
  upstream: cloud
  exports: {CLOUD_API_URL: "http://{address}"}
  createMachine: POST /v1/servers`,
			faults: []string{
				faults.CloudOutage,
				faults.HangCloud,
				faults.ExpireSessions,
				faults.LoseCreateReply,
				faults.SlowCreate,
			},
		},
		{
			name:   "faults",
			advice: "Commands that destroy resources behind the provider's back.",
			yaml: `faults:
  destroy-endpoint: {command: [bin/fake-cloud, delete-load-balancer, "{cluster}"]}
  destroy-machine: {command: [bin/fake-cloud, delete-machine, "{machine}"]}`,
			faults: []string{faults.DestroyEndpoint, faults.DestroyMachine},
		},
	}
}

// additionsFor returns those that suit a provider.
func additionsFor(p *survey.Provider) []addition {
	if p.Base != "" && p.IsEssential() {
		advice := "Delete stopsAt, if this provider's clusters become ready on in-memory machines."
		return []addition{{name: "stopsAt", advice: advice, stopsAt: profile.Ready}}
	}
	if p.Base != "" {
		return nil
	}
	additions := cloudAdditions()
	for i := range additions {
		additions[i].yaml = strings.ReplaceAll(additions[i].yaml, anyCloudURL, cloudURLOf(p))
	}
	isTopology := func(t survey.Template) bool { return t.Key == survey.TopologyFlavor }
	if !slices.ContainsFunc(p.Templates, isTopology) {
		advice := "A template that uses a ClusterClass, as topology under templates."
		additions = append(additions, addition{name: "templates.topology", advice: advice, topology: true})
	}
	return additions
}

// cloudURLOf takes a variable for the cloud's only if it is the provider's name and no more. Any other stays a hint.
func cloudURLOf(p *survey.Provider) string {
	ownName := strings.ToUpper(strings.ReplaceAll(p.Name, "-", "_"))
	for _, ending := range []string{"_API_URL", "_API_ENDPOINT", "_BASE_URL", "_URL", "_ENDPOINT"} {
		if variable := ownName + ending; slices.Contains(p.CloudURLs, variable) {
			return variable
		}
	}
	return anyCloudURL
}
