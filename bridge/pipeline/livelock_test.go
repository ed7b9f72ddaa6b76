package pipeline_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redobridge/redobridge/internal/testbed/must"
)

// livelockSeconds is over a thousand times what a schedule takes.
const livelockSeconds = 60

func howToReplay(seed uint64) string {
	return fmt.Sprintf("to replay: make simulation ARGS='-seed %d -schedules 1'", seed)
}

// watchForLivelock calls fail unless it is stopped in time. It needs the real clock, so it is called outside a schedule.
// It counts seconds one by one, so that a pause of the process is not held against the schedule, and it starts no
// goroutine at first, which could reorder the schedule's.
func watchForLivelock(seed uint64, fail func(report string)) (stop func()) {
	var stopped atomic.Bool
	first := time.AfterFunc(time.Second, func() {
		for seconds := 1; !stopped.Load(); seconds++ {
			if seconds == livelockSeconds {
				fail(fmt.Sprintf("seed %d has not ended after %d s\n%s", seed, seconds, howToReplay(seed)))
				return
			}
			time.Sleep(time.Second)
		}
	})
	return func() {
		stopped.Store(true)
		first.Stop()
	}
}

func TestOnlyAScheduleThatNeverEndsIsReportedWithItsSeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reports := make(chan string, 2)
		stop := watchForLivelock(1, func(report string) { reports <- report })
		time.Sleep(livelockSeconds * time.Second / 2)
		stop()
		defer watchForLivelock(2, func(report string) { reports <- report })()
		must.Mention(t, <-reports, "-seed 2 ")
	})
}
