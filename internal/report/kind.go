package report

import (
	"fmt"
	"strings"

	"github.com/capsize-e2e/capsize/framework"
)

// needKind names the scenarios that real CAPD can run only with containers.
func needKind() string {
	cases := func(backend framework.Backend, name string) []framework.Case {
		provider, err := framework.LoadProvider(name)
		if err != nil {
			return nil
		}
		all, _ := framework.Select(framework.Options{Backend: backend, Providers: []*framework.Provider{provider}})
		return all
	}
	inMemory, inContainers := cases(framework.Local, "capd-inmemory"), cases(framework.Kind, "capd-docker")
	var names []string
	for i := range min(len(inMemory), len(inContainers)) {
		if inMemory[i].Skip != "" && inContainers[i].Skip == "" {
			names = append(names, inContainers[i].Scenario.Name)
		}
	}
	return fmt.Sprintf("With real kubelets and load balancers these need kind (make e2e BACKEND=kind):\n  capsize run --backend kind %s\n", strings.Join(names, " "))
}
