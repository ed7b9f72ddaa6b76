package pipeline_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/bridge/internal/publish"
	"github.com/redobridge/redobridge/internal/checkpoint"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/testbed/must"
	"github.com/redobridge/redobridge/internal/testbed/pulsarmodel"
)

// failWhile has the nodes that start from now on fail one kind of step, while the flag that it returns is set.
func (r *rig) failWhile(fails func(pulsarmodel.Step) bool, err error) *atomic.Bool {
	var on atomic.Bool
	r.gate = func(_ context.Context, s pulsarmodel.Step) error {
		if on.Load() && fails(s) {
			return err
		}
		return nil
	}
	return &on
}

// dropCommit has the broker drop a commit on some topics, and the leader die before it can do anything about it.
func (r *rig) dropCommit(topics ...string) {
	cutOff := r.failWhile(func(s pulsarmodel.Step) bool { return s.Op == pulsarmodel.Connect }, errors.New("refused"))
	r.failover()
	cutOff.Store(true)
	r.broker.MoveDuringCommit(topics...)
	r.begin().insert(tableA, 1, "moved").insert(tableB, 1, "moved").commit()
	r.settle()
	r.kill()
	r.gate = nil
}

// expireUnrecordedTxns waits out the Pulsar transactions that Raft lacks, such as those an epoch was opening when it ended.
// While one is open, no partition aborts a later commit that was dropped, so its repair cannot begin.
func (r *rig) expireUnrecordedTxns() { time.Sleep(publish.TxnTimeout) }

func (r *rig) wantRepairs(count int, kinds ...string) {
	r.Helper()
	r.wantField("ops", "kind", kinds...)
	if got := r.checkpoint().Repairs.Count; got != count {
		r.Errorf("the checkpoint counts %d repairs, want %d", got, count)
	}
}

func TestASuccessorRepairsACommitThatTheBrokerDropped(t *testing.T) {
	for _, topics := range [][]string{{"S.A"}, {"transaction"}, {"control"}, {"S.A", "S.B", "transaction"}, {"S.A", "S.B", "control"}} {
		t.Run(strings.Join(topics, " and "), func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.dropCommit(topics...)
				r.failover()
				r.failover()
				r.begin().update(tableA, 1, "moved", "next").commit()
				r.wantClean()
				r.wantRepairs(1, "commit_repaired")
				must.Mention(t, r.field("ops", "partitions")[0], topics...)
			})
		})
	}
}

func TestACommitThatWasDroppedEverywhereIsMinedAgain(t *testing.T) {
	withRig(t, func(r *rig) {
		r.dropCommit("S.A", "S.B", "transaction", "control")
		r.failover()
		r.wantClean()
		r.wantRepairs(0)
	})
}

func TestALeaderRepairsACommitThatWasDroppedWithNoSign(t *testing.T) {
	withRig(t, func(r *rig) {
		r.failover()
		lost := false
		r.broker.LoseMarkers(func(_ bridge.SinkTxnID, n int) bool {
			lose := n == 1 && !lost
			lost = lost || lose
			return lose
		})
		r.begin().insert(tableA, 1, "a").insert(tableB, 1, "a").commit()
		r.begin().update(tableB, 1, "a", "next").commit()
		r.settle()
		r.wantClean()
		r.wantRepairs(1, "commit_repaired")
	})
}

func TestACommandToAPausedPipelineIsRepairedAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		action        bridge.Action
		dropped       string
		bySuccessor   bool
		endsStreaming bool
	}{
		"by the leader":            {action: bridge.Restart, dropped: "ops"},
		"by its successor":         {action: bridge.Restart, dropped: "ops", bySuccessor: true},
		"and a resume then starts": {action: bridge.Resume, dropped: "control", endsStreaming: true},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.gate = func(ctx context.Context, s pulsarmodel.Step) error {
					if c.bySuccessor && r.broker.LacksMarkers() { // the leader freezes at the commit
						time.Sleep(2 * time.Minute)
					}
					return context.Cause(ctx)
				}
				r.failover()
				r.do(bridge.Command{Action: bridge.Pause})
				r.expireUnrecordedTxns()
				r.begin().insert(tableA, 1, "a").commit()
				r.broker.MoveDuringCommit(c.dropped)
				ctx, cancel := context.WithTimeout(r.Context(), time.Second)
				defer cancel()
				_, err := r.node.Do(ctx, bridge.Command{Action: c.action})
				must.FailWith(r.T, err, fault.BrokerDown)
				if r.gate = nil; c.bySuccessor {
					r.failover()
				}
				r.settle()
				r.wantRepairs(1, "pause", string(c.action), "commit_repaired")
				if c.endsStreaming {
					r.wantClean()
					return
				}
				r.wantState(checkpoint.Paused)
				r.wantField("transaction", "seq")
			})
		})
	}
}

func TestARepairThatIsDroppedIsRepairedAndReportedOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		r.dropCommit("S.A", "S.B")
		r.broker.MoveDuringCommit("S.B")
		r.failover()
		r.expireUnrecordedTxns()
		r.wantClean()
		r.wantRepairs(1, "commit_repaired")
	})
}

func TestARepairNeedsNoRaft(t *testing.T) {
	withRig(t, func(r *rig) {
		r.dropCommit("S.A", "control")
		r.cluster = pulsarmodel.NewCluster("rebuilt")
		r.failover()
		r.wantFailed(fault.NotOwner)
		r.expireUnrecordedTxns() // only the lost Raft knew of them
		r.do(bridge.Command{Action: bridge.Adopt})
		r.wantClean()
		r.wantRepairs(1, "commit_repaired", "checkpoint_adopt")
	})
}

func TestACommitWithoutProofStopsThePipelineUntilARestart(t *testing.T) {
	corrupt := func(kind byte) func(*rig) {
		return func(r *rig) {
			r.broker.Rewrite(bridge.RecoveryLog, func(record []byte) []byte {
				if record[1] == kind {
					record[len(record)/2]++
				}
				return record
			})
		}
	}
	for name, c := range map[string]struct {
		damage      func(*rig)
		says        string
		republished bool
	}{
		"the messages were removed":  {func(r *rig) { r.broker.Trim("S.A") }, "p.S.A", true},
		"the recovery topic is gone": {func(r *rig) { r.broker.Trim("recovery") }, "deleted", false},
		"the copy is damaged":        {corrupt('M'), "its copy", false},
		"the intent is damaged":      {corrupt('I'), "damaged record", false},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.dropCommit("S.A")
				c.damage(r)
				for range 2 {
					r.failover()
					r.wantFailed(fault.CommitDropped, c.says)
				}
				r.do(bridge.Command{Action: bridge.Restart})
				r.failover()
				r.wantState(checkpoint.Streaming)
				r.wantRepairs(0, "commit_unproven", "restart")
				if c.republished {
					r.wantClean()
				}
			})
		})
	}
}

func TestAConfirmedCommitNeedsNoProofAgain(t *testing.T) {
	withRig(t, func(r *rig) {
		r.failover()
		r.begin().insert(tableA, 1, "a").commit()
		r.settle()
		r.kill()
		r.broker.Trim("S.A")
		r.failover()
		r.wantState(checkpoint.Streaming)
		if kept := len(r.broker.Topic("recovery")); kept > 6 {
			r.Errorf("the recovery topic keeps %d records", kept)
		}
	})
}
