package wait

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestSleepEndsWithItsTimeOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		for _, step := range []struct {
			asked, slept time.Duration
			err          error
		}{
			{time.Second, time.Second, nil},
			{time.Hour, 2 * time.Second, context.DeadlineExceeded},
			{0, 0, context.DeadlineExceeded},
		} {
			began := time.Now()
			if err := Sleep(ctx, step.asked); !errors.Is(err, step.err) || time.Since(began) != step.slept {
				t.Errorf("a sleep of %s took %s and gave %v, want %s and %v", step.asked, time.Since(began), err, step.slept, step.err)
			}
		}
	})
}
