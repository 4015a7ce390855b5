package framework_test

import (
	"context"
	"fmt"
	"log"

	"github.com/capsize-e2e/capsize/framework"
)

func Example() {
	ctx := context.Background()
	provider, err := framework.LoadProvider("capd-inmemory")
	if err != nil {
		log.Fatal(err)
	}
	options := framework.Options{Providers: []*framework.Provider{provider}}
	cases, err := framework.Select(options, "teardown/clean")
	if err != nil {
		log.Fatal(err)
	}
	env, err := framework.Start(ctx, options)
	if err != nil {
		log.Fatal(err)
	}
	defer env.Close(ctx)
	for _, c := range cases {
		result, err := env.Run(ctx, c.Provider, c.Scenario)
		fmt.Println(result.Scenario, result.Verdict, err)
	}
}

func ExampleSelect() {
	provider, err := framework.LoadProvider("capd-inmemory")
	if err != nil {
		log.Fatal(err)
	}
	options := framework.Options{Providers: []*framework.Provider{provider}}
	cases, err := framework.Select(options, "teardown/clean", "controller/restart")
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range cases {
		fmt.Println(c.Scenario.Name, c.Serial)
	}
	// Output:
	// teardown/clean/plain false
	// teardown/clean/clusterclass false
	// controller/restart true
}
