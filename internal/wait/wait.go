// Package wait holds the sleep that a context can cut short.
package wait

import (
	"context"
	"time"
)

// Sleep returns nil once d has passed, or ctx.Err() if ctx has ended by then, even where d is not positive.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
