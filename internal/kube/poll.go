package kube

import (
	"context"
	"fmt"
	"time"
)

// Poll calls attempt until it returns nil, for state that no watch reports.
// When ctx ends first, the error is the last attempt's.
func Poll(ctx context.Context, every time.Duration, attempt func(context.Context) error) error {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	var last error
	for {
		err := attempt(ctx)
		if err == nil {
			return nil
		}
		// An attempt that ctx cut short says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), last)
		case <-ticker.C:
		}
	}
}
