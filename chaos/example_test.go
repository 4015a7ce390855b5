package chaos_test

import (
	"fmt"

	"github.com/capsize-e2e/capsize/chaos"
)

// A scenario as a Go value has the fields of a scenario file.
func ExampleScenario() {
	scenario := chaos.Scenario{
		Name: "mine/held-machine",
		Steps: []chaos.Step{
			{Create: chaos.Manifest},
			{
				When:   chaos.Trigger{Role: chaos.Cluster, State: chaos.Ready},
				Inject: "hold-finalizer",
				With:   map[string]string{"target": "InfraMachine"},
			},
			{Delete: chaos.Cluster},
			{Lift: "hold-finalizer"},
			{Expect: chaos.Terminates, Within: "wait-delete-cluster"},
		},
	}
	fmt.Println(scenario.Steps[1].When)
	// Output: Cluster ready
}
