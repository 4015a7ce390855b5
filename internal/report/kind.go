package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsize-e2e/capsize/framework"
)

// kindHint names the scenarios that real CAPD can run only with containers. It is empty unless CAPD ran without them.
func (r Report) kindHint(style Style) string {
	ranInMemory := slices.ContainsFunc(r.Results, func(result framework.Result) bool {
		return result.Provider == "capd-inmemory"
	})
	if !ranInMemory || r.Backend != framework.Local {
		return ""
	}
	inMemory := allCases(framework.Local, "capd-inmemory")
	inContainers := allCases(framework.Kind, "capd-docker")
	var names []string
	for i := range min(len(inMemory), len(inContainers)) {
		if inMemory[i].Skip != "" && inContainers[i].Skip == "" {
			names = append(names, inContainers[i].Scenario.Name)
		}
	}
	if !style.Verbose {
		const hint = "With real kubelets and load balancers, %d more scenarios run on kind: make e2e BACKEND=kind\n"
		return fmt.Sprintf(hint, len(names))
	}
	return "With real kubelets and load balancers these need kind (make e2e BACKEND=kind):\n" +
		"  capsize run --backend kind " + strings.Join(names, " ") + "\n"
}

// allCases drops errors, since a hint is not worth failing a report for.
func allCases(backend framework.Backend, providerName string) []framework.Case {
	provider, err := framework.LoadProvider(providerName)
	if err != nil {
		return nil
	}
	cases, _ := framework.Select(framework.Options{Backend: backend, Providers: []*framework.Provider{provider}})
	return cases
}
