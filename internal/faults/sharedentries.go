package faults

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/kube"
)

// sharedEntries has the provider keep an entry for each cluster in an object that they all share.
func sharedEntries() Definition {
	return Definition{
		Definition: chaos.Definition{
			Name:    SharedEntries,
			Fixture: true,
			New:     func(map[string]string) chaos.Fault { return Funcs{OnVerify: awaitSharedEntries} },
		},
		ProviderMust: "put entries in a shared object",
	}
}

func awaitSharedEntries(ctx context.Context, t chaos.Target) error {
	clusters := len(t.Clusters())
	return kube.Poll(ctx, 2*time.Second, func(ctx context.Context) error {
		keys, err := AccessOf(t).SharedEntries(ctx)
		if err != nil {
			return err
		}
		if len(keys) < clusters {
			return fmt.Errorf("want an entry in a shared object for each of %d clusters, found [%s]",
				clusters, strings.Join(keys, ", "))
		}
		return nil
	})
}
