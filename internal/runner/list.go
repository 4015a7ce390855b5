package runner

import (
	"context"
	"errors"
	"time"

	"github.com/capsize-e2e/capsize/chaos"
	"github.com/capsize-e2e/capsize/internal/command"
	"github.com/capsize-e2e/capsize/internal/e2econfig"
	"github.com/capsize-e2e/capsize/internal/runner/listing"
)

// inventoryRetries is how often a listing that fails, as a throttled one does, is tried again.
const inventoryRetries = 4

// List calls the inventory, if there is one.
func (p *Provider) List(ctx context.Context) ([]chaos.Resource, error) {
	if p.Inventory == nil {
		return nil, nil
	}
	return p.listSince(ctx, time.Now(), func(error) bool { return true })
}

// listSince returns a listing that began no earlier than a time. It asks retry about each failure but the last.
func (p *Provider) listSince(ctx context.Context, since time.Time, retry func(error) bool) ([]chaos.Resource, error) {
	for failures := 0; ; failures++ {
		resources, err := p.listOnce(ctx, since)
		isFinal := err == nil || ctx.Err() != nil || errors.Is(err, command.ErrTooLarge)
		if isFinal || failures == inventoryRetries || !retry(err) {
			return resources, err
		}
		if letPass(ctx, time.Second<<failures) != nil {
			return nil, err
		}
		since = time.Now()
	}
}

func (p *Provider) listOnce(ctx context.Context, since time.Time) ([]chaos.Resource, error) {
	interval, _ := p.Intervals.Bound("default", e2econfig.WaitInventory) // With none, nothing is shared.
	if interval == 0 || p.ListingFile == "" {
		return p.callInventory(ctx)
	}
	return listing.Shared{Path: p.ListingFile, Interval: interval, Inventory: p.callInventory}.List(ctx, since)
}

func (p *Provider) callInventory(ctx context.Context) (resources []chaos.Resource, err error) {
	err = catchPanic(func() error {
		resources, err = p.Inventory(ctx)
		return err
	})
	return resources, err
}
