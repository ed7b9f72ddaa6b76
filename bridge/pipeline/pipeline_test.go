package pipeline_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/bridge/pipeline"
	"github.com/redobridge/redobridge/internal/checkpoint"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/testbed/pulsarmodel"
)

func TestOnlyCommittedWorkIsPublishedInCommitOrder(t *testing.T) {
	withRig(t, func(r *rig) {
		r.failover()
		first, second, undone := r.begin().insert(tableA, 1, "a"), r.begin().insert(tableB, 1, "b"), r.begin().insert(tableA, 2, "x")
		second.commit()
		undone.rollback()
		first.update(tableA, 1, "a", "never").undoLast(1).partialRollbackRow().update(tableA, 1, "a", "b").insert(tableB, 2, "c").commit()
		r.begin().insert(tableA, 3, "gone").undoLast(1).commit()
		r.wantClean()
		r.wantField("transaction", "seq", "1", "2")
	})
}

func TestCommitsAtOneSCNWithAFailoverBetween(t *testing.T) {
	withRig(t, func(r *rig) {
		first, second := r.begin().insert(tableA, 1, "a"), r.begin().insert(tableA, 2, "b")
		first.commit()
		r.failover()
		r.kill()
		second.commitAfter(0)
		r.failover()
		r.wantClean()
	})
}

func TestLateRowsSurfaceAfterAFailover(t *testing.T) {
	withRig(t, func(r *rig) {
		r.failover()
		late := r.begin()
		late.late = true
		late.insert(tableA, 1, "a")
		r.begin().insert(tableA, 2, "b").commit()
		r.settle()
		r.failover()
		late.insert(tableA, 3, "c").commit()
		r.wantClean()
	})
}

func TestAnOpenTransactionHoldsTheResumeMarkAndAnEmptyOneDoesNot(t *testing.T) {
	withRig(t, func(r *rig) {
		r.failover()
		empty := r.beginAs("EARLY")
		r.switchLog()
		r.settle()
		r.purge()
		open := r.begin().insert(tableA, 1, "a")
		r.switchLog()
		r.settle()
		r.failover()
		open.commit()
		empty.insert(tableB, 1, "b").commit()
		r.wantClean()
		if source := r.field("S.B", "source")[0]; !strings.Contains(source, `"user_name":"EARLY"`) {
			r.Errorf("the user did not survive the failover: %s", source)
		}
	})
}

func TestAnExcludedUserStaysExcludedAcrossAFailover(t *testing.T) {
	withRig(t, func(r *rig) {
		r.settings.ExcludedUsers = []string{"LOADER"}
		r.failover()
		load := r.beginAs("LOADER").insert(tableA, 1, "a")
		r.switchLog()
		r.settle()
		r.purge()
		r.failover()
		load.insert(tableA, 2, "b").commitUnexpected()
		r.begin().insert(tableA, 3, "c").commit()
		r.wantClean()
	})
}

// slowCommits makes each commit take a while, and counts them.
func slowCommits(count *atomic.Int64) pulsarmodel.Gate {
	return func(_ context.Context, s pulsarmodel.Step) error {
		if s.Op == pulsarmodel.Commit && !s.Reply {
			count.Add(1)
			time.Sleep(10 * time.Millisecond)
		}
		return nil
	}
}

func TestSourceTransactionsShareOnlyUnderLoadAndByLeave(t *testing.T) {
	for name, c := range map[string]struct {
		gap         time.Duration
		ungrouped   bool
		least, most int64
	}{
		"keeping up": {gap: 15 * time.Millisecond, least: 100, most: 105},
		"behind":     {least: 1, most: 10},
		"forbidden":  {ungrouped: true, least: 100, most: 105},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				var commits atomic.Int64
				r.gate, r.settings.Ungrouped = slowCommits(&commits), c.ungrouped
				r.failover()
				commits.Store(0)
				for id := range 100 {
					r.begin().insert(tableA, id, "a").commit()
					time.Sleep(c.gap)
				}
				r.wantClean()
				if n := commits.Load(); n < c.least || n > c.most {
					r.Errorf("100 source transactions took %d Pulsar transactions, want %d to %d", n, c.least, c.most)
				}
			})
		})
	}
}

func TestAGroupEndsByItsAgeHoweverManyTransactionsWait(t *testing.T) {
	withRig(t, func(r *rig) {
		const transactions, each = 100, 100 * time.Millisecond
		docs := newTable("DOCS")
		docs.Columns[1].Kind = bridge.KindCLOB
		r.source, r.settings.LOBs = slowLOBs{r.redo, each}, pipeline.ReselectLOBs
		r.failover()
		for id := range transactions {
			s := r.begin()
			s.raw(bridge.Change{Table: docs, Op: bridge.Insert, RowID: rowID(id), Set: image(id, "")[:1]})
			s.commit()
		}
		time.Sleep(transactions / 2 * each)
		if n := len(r.broker.Topic("S.DOCS")); n < transactions/2-10 {
			r.Errorf("halfway through a backlog of %d transactions, readers have only %d", transactions, n)
		}
	})
}

func TestTheIgnoreListAndTheControlTopicStaySmallUnderLoad(t *testing.T) {
	withRig(t, func(r *rig) {
		var commits atomic.Int64
		r.gate = slowCommits(&commits)
		r.failover()
		const burst = 5
		for id := range 3000 {
			r.begin().insert(tableA, id, "a").commit()
			if id%burst == 0 {
				time.Sleep(20 * time.Millisecond)
				if n := len(r.checkpoint().Ignored); n > 4*burst {
					r.Fatalf("after %d transactions the ignore list has %d entries", id, n)
				}
			}
		}
		r.wantClean()
		if n := len(r.checkpoint().Ignored); n > 0 {
			r.Errorf("the ignore list has %d entries at rest", n)
		}
		if n := len(r.broker.Topic("control")); n > 250 || commits.Load() < 250 {
			r.Errorf("the control topic holds %d records after %d commits", n, commits.Load())
		}
	})
}

func TestASlowBrokerSlowsMining(t *testing.T) {
	withRig(t, func(r *rig) {
		r.settings.Memory = 1 << 20
		var stalled atomic.Bool
		r.gate = func(_ context.Context, s pulsarmodel.Step) error {
			for s.Op == pulsarmodel.Commit && stalled.Load() {
				time.Sleep(time.Second)
			}
			return nil
		}
		r.failover()
		stalled.Store(true)
		const transactions = 400
		for id := range transactions {
			r.begin().insert(tableA, id, strings.Repeat("x", 64<<10)).commit()
		}
		r.settle()
		if n := r.fed.Load() / 3; n > transactions/4*3 {
			r.Errorf("%d of %d transactions were mined while nothing committed", n, transactions)
		}
		stalled.Store(false)
		r.wantClean()
	})
}

func TestAnOutageIsRetriedShownAndHandedOver(t *testing.T) {
	withRig(t, func(r *rig) {
		r.failover()
		r.edit(func() { r.down = true })
		r.settle()
		if c := r.cluster.ClusterState().Condition; c.State != checkpoint.Starting || c.Error == nil || c.Error.Code != fault.DatabaseDown {
			r.Fatalf("during the outage the condition is %+v", c)
		}
		r.edit(func() { r.down = false })
		r.begin().insert(tableA, 1, "a").commit()
		r.wantClean()

		r.edit(func() { r.down = true })
		began := time.Now()
		if err := r.node.Err(); !fault.Is(err, fault.DatabaseDown) || time.Since(began) < 30*time.Second || time.Since(began) > 35*time.Second {
			r.Fatalf("after %s the leader gave up with %v", time.Since(began), err)
		}
	})
}

func TestDrainCommitsWhatIsInHandAndLeavesNothingOpen(t *testing.T) {
	withRig(t, func(r *rig) {
		var commits atomic.Int64
		r.gate = slowCommits(&commits)
		r.failover()
		r.begin().insert(tableA, 1, "a").commit()
		time.Sleep(time.Millisecond)
		if err := errors.Join(r.node.Drain(r.Context()), r.node.Err()); err != nil {
			r.Fatal(err)
		}
		if replica := r.cluster.ClusterState(); replica.Checkpoint.Seq != 1 || len(replica.OpenTxns) > 0 {
			r.Fatalf("after the drain Raft has seq %d and the open transactions %v", replica.Checkpoint.Seq, replica.OpenTxns)
		}
		r.wantClean()
	})
}

func TestASecondClusterFailsWithoutDisturbingTheOwner(t *testing.T) {
	withRig(t, func(r *rig) {
		r.failover()
		epoch := r.cluster.ClusterState().Epoch
		rival := *r
		rival.cluster, rival.node = pulsarmodel.NewCluster("two"), nil
		defer rival.kill()
		rival.failover()
		rival.wantFailed(fault.NotOwner)
		if _, err := rival.node.Do(r.Context(), bridge.Command{Action: bridge.Restart}); !fault.Is(err, fault.NotOwner) {
			r.Fatalf("restart gave %v", err)
		}
		r.begin().insert(tableA, 1, "a").commit()
		r.wantClean()
		if now := r.cluster.ClusterState().Epoch; now != epoch {
			r.Errorf("the owner had to go from epoch %d to %d", epoch, now)
		}

		rival.do(bridge.Command{Action: bridge.Adopt})
		r.begin().insert(tableA, 2, "b").commit()
		rival.wantClean()
		r.wantFailed(fault.NotOwner)
	})
}

func TestAChangedPartitionCountStopsUntilAccepted(t *testing.T) {
	withRig(t, func(r *rig) {
		r.begin().insert(tableA, 1, "a").commit()
		r.failover()
		r.kill() // or this leader might still publish, by the count that it knows
		r.broker.Repartition("S.A", 3)
		r.begin().insert(tableB, 1, "b").commit()
		r.begin().insert(tableA, 2, "b").commit()
		r.failover()
		r.wantFailed(fault.PartitionsChanged, "p.S.A", "2", "3")
		r.wantField("transaction", "seq", "1", "2")
		r.do(bridge.Command{Action: bridge.AcceptPartitions})
		r.wantClean()
	})
}

var undecodable = bridge.Change{Table: tableA, Op: bridge.Insert, RowID: "BAD", SQL: "insert nonsense", Fault: &fault.Error{Code: fault.Undecidable, Message: "nonsense"}}

func TestAFaultStopsAtItsCommitAndDoesNotBounce(t *testing.T) {
	withRig(t, func(r *rig) {
		r.begin().raw(undecodable).raw(bridge.Change{Table: tableA, Op: bridge.Delete, Undo: true, RowID: "BAD"}).insert(tableA, 1, "a").commit()
		bad := r.begin().insert(tableB, 1, "b").raw(undecodable)
		for id := range 10 {
			r.begin().insert(tableA, 10+id, "a").commit()
		}
		bad.commitUnexpected()
		r.begin().insert(tableA, 2, "c").commit()
		r.failover()
		r.wantFailed(fault.Undecidable, bad.id.String())
		if n := len(r.field("transaction", "seq")); n != 11 || len(r.broker.Topic("S.B")) > 0 {
			r.Fatalf("%d transactions were published, want the 11 before the fault and nothing of it", n)
		}
		fences := len(r.broker.Topic("control"))
		r.failover()
		if r.wantFailed(fault.Undecidable); len(r.broker.Topic("control")) != fences {
			r.Error("a new leader took over a failed pipeline")
		}
		r.do(bridge.Command{Action: bridge.Skip, Txn: bad.id})
		r.wantClean()
		r.wantField("ops", "kind", "ignore_add", "skipped")
	})
}

func TestADeadLetterTakesTheWholeTransaction(t *testing.T) {
	withRig(t, func(r *rig) {
		r.settings.DeadLetter = true
		r.begin().insert(tableB, 1, "b").raw(undecodable).commitUnexpected()
		r.begin().insert(tableA, 2, "c").commit()
		r.failover()
		r.failover()
		r.wantClean()
		r.wantField("transaction", "kind", "dead_letter", "transaction")
		r.wantField("transaction", "restarts", `["p.S.B","p.S.A"]`, "")
		r.wantField("dlq", "after", `{"ID":1,"V":"b"}`, "")
		r.wantField("dlq", "sql", "", "insert nonsense")
		r.wantField("ops", "kind", "dead_letter")
	})
}

func TestAvroEventsSayWhatJSONOnesDo(t *testing.T) {
	withRig(t, func(r *rig) {
		r.settings.Format = pipeline.Avro
		r.begin().insert(tableA, 1, "a").update(tableA, 1, "a", "b").delete(tableA, 1, "b").commit()
		r.failover()
		r.wantClean()
		if m := r.broker.Topic("S.A")[0]; m.Schema == "" || m.Value[0] == '{' {
			r.Errorf("the event is not Avro: %q", m.Value)
		}
	})
}
