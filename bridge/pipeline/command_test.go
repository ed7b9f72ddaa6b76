package pipeline_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/checkpoint"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/testbed/must"
	"github.com/redobridge/redobridge/internal/testbed/pulsarmodel"
)

func TestAPauseOutlivesTheLeaderAndRaft(t *testing.T) {
	withRig(t, func(r *rig) {
		r.failover()
		r.do(bridge.Command{Action: bridge.Pause})
		r.begin().insert(tableA, 1, "a").commit()
		r.failover()
		r.wantState(checkpoint.Paused)
		r.cluster = pulsarmodel.NewCluster("rebuilt")
		r.failover()
		r.do(bridge.Command{Action: bridge.Adopt})
		r.wantState(checkpoint.Paused)
		r.wantField("transaction", "seq")
		r.do(bridge.Command{Action: bridge.Resume})
		r.wantClean()
	})
}

func TestANewStartPointSaysWhatItDoesAndSeqGoesOn(t *testing.T) {
	withRig(t, func(r *rig) {
		r.begin().insert(tableA, 1, "a").commit()
		middle := r.scn
		r.begin().insert(tableA, 2, "b").commit()
		r.failover()
		back := bridge.Command{Action: bridge.SetStart, Start: bridge.Start{SCN: middle}}
		if _, err := r.node.Do(r.Context(), back); !fault.Is(err, fault.CommandRefused) {
			r.Fatalf("without a reason: %v", err)
		}
		back.Preview = true
		if summary := r.do(back); !strings.Contains(summary, "published again") {
			r.Errorf("the preview says %q", summary)
		}
		r.wantField("ops", "kind")
		back.Preview = false
		r.do(back)
		if summary := r.do(bridge.Command{Action: bridge.SetStart, Start: bridge.Start{SCN: r.scn + 3}}); !strings.Contains(summary, "never published") {
			r.Errorf("the outcome is %q", summary)
		}
		r.begin().insert(tableA, 3, "skipped").commit()
		r.begin().insert(tableA, 4, "d").commit()
		r.settle()
		r.wantField("transaction", "kind", "transaction", "transaction", "reset", "transaction", "reset", "transaction")
		r.wantField("transaction", "seq", "1", "2", "3", "4", "5", "6")
		r.wantField("ops", "reason", "the test says so", "the test says so")
	})
}

func TestLogStateWritesThePictureWithoutATakeover(t *testing.T) {
	withRig(t, func(r *rig) {
		open := r.begin().insert(tableA, 1, "a")
		r.failover()
		r.do(bridge.Command{Action: bridge.LogState})
		if picture := r.field("ops", "buffer"); len(picture) != 1 || !strings.Contains(picture[0], open.id.String()) || r.node.Stats().Takeovers != 1 {
			r.Errorf("ops has %q after %d takeovers", picture, r.node.Stats().Takeovers)
		}
	})
}

func TestACommandThatGetsNoAnswerIsLogged(t *testing.T) {
	withRig(t, func(r *rig) {
		var log bytes.Buffer
		r.settings.Logger = slog.New(slog.NewTextHandler(&log, nil))
		var hung atomic.Bool
		r.gate = pulsarmodel.HangRaftWhile(&hung)
		r.failover()
		hung.Store(true)
		for range 2 {
			ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
			_, err := r.node.Do(ctx, bridge.Command{Action: bridge.Restart})
			cancel()
			must.FailWith(r.T, err, fault.BrokerDown)
		}
		r.kill()
		must.Mention(r.T, log.String(), "action=restart begun=true", "action=restart begun=false")
	})
}
