// Command fake-digitalocean serves a fake of DigitalOcean's API, and is the inventory and the faults of capsize.yaml.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"example.com/digitalocean/fake"
)

const (
	provisionTime = 2 * time.Second
	usage         = "usage: fake-digitalocean serve ADDRESS | list | delete-droplet NAME | delete-load-balancer CLUSTER"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 2 && args[0] == "serve" {
		server := &http.Server{Addr: args[1], Handler: fake.New(provisionTime), ReadHeaderTimeout: time.Minute}
		return server.ListenAndServe()
	}
	cloud, err := newAccount(os.Getenv("DIGITALOCEAN_API_URL"))
	if err != nil {
		return err
	}
	switch {
	case len(args) == 1 && args[0] == "list":
		resources, err := cloud.list(ctx)
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(resources)
	case len(args) == 2 && args[0] == "delete-droplet":
		return cloud.deleteDroplet(ctx, args[1])
	case len(args) == 2 && args[0] == "delete-load-balancer":
		return cloud.deleteLoadBalancer(ctx, args[1])
	default:
		return errors.New(usage)
	}
}
