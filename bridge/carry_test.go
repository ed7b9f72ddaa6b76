package bridge_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/fault"
)

// carry lets the resume mark pass every row so far.
func (r *rig) carry() {
	r.Helper()
	r.switchLog()
	r.age(6 * time.Minute)
	if resume := r.checkpoint().Resume; resume != r.current {
		r.Fatalf("the checkpoint resumes at %d, not %d", resume, r.current)
	}
}

func TestATransactionThatLostRowsToAnExclusionIsNeverPublishedInPart(t *testing.T) {
	for name, journaledFirst := range map[string]bool{"excluded from its start": false, "excluded once journaled": true} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				batch := r.beginAs("BATCH")
				if journaledFirst {
					r.failover()
					batch.insert(tableA, 1, "journaled")
					r.carry()
				}
				r.settings.ExcludedUsers = []string{"BATCH"}
				r.failover()
				batch.insert(tableA, 2, "dropped")
				r.carry()
				r.settings.ExcludedUsers = nil
				r.failover()
				batch.insert(tableA, 3, "the rest").commitUnexpected()
				r.begin().insert(tableB, 1, "next").commit()
				r.wantClean()
			})
		})
	}
}

// undoBySlot writes an undo row whose id names only the undo slot.
func (s *session) undoBySlot() {
	last := len(s.undo) - 1
	undo := s.undo[last]
	s.undo, s.changes = s.undo[:last], s.changes[:last]
	s.write(1, func(f bridge.Feed, r *bridge.Redo) error {
		copy(r.Txn.XID[4:], "\xff\xff\xff\xff")
		return f.Change(r, &undo)
	})
}

// rewound mines from an earlier resume mark, as after a checkpoint that carried transactions and had yet to move it.
type rewound struct {
	*redo
	resume bridge.SCN
}

func (r rewound) Mine(ctx context.Context, from bridge.Bookmark, feed bridge.Feed) error {
	from.Resume = r.resume
	return r.redo.Mine(ctx, from, feed)
}

func TestACarriedTransactionKeepsItsSlotWhenAnEarlierOneIsMinedAgain(t *testing.T) {
	withRig(t, func(r *rig) {
		first := r.begin().insert(tableB, 1, "holds the resume mark")
		earlier := r.begin().insert(tableA, 1, "a")
		earlier.commit()
		later := earlier.successor()
		later.insert(tableA, 2, "kept").insert(tableA, 3, "undone")
		r.failover()
		resume := r.checkpoint().Resume
		r.carry()
		r.source = rewound{r.redo, resume}
		r.failover()
		later.undoBySlot()
		later.commit()
		first.commit()
		r.wantClean()
	})
}

// redefining gives table A another layout, as a source does when the settings have changed.
type redefining struct {
	*redo
	table *bridge.Table
}

func (r redefining) Mine(ctx context.Context, from bridge.Bookmark, feed bridge.Feed) error {
	if err := feed.Define(r.table, false); err != nil {
		return err
	}
	return r.redo.Mine(ctx, from, feed)
}

func TestJournaledRowsNeverShowAColumnThatWasHiddenSince(t *testing.T) {
	for _, treatment := range []bridge.Treatment{bridge.Excluded, bridge.Masked, bridge.Hashed} {
		for _, deadLetter := range []bool{false, true} {
			withRig(t, func(r *rig) {
				r.settings.DeadLetter = deadLetter
				r.failover()
				long := r.begin()
				if deadLetter {
					long.raw(bridge.Change{Table: tableB, Op: bridge.Insert, Fault: &fault.Error{Code: fault.UnreadableValue, Message: "unreadable"}})
				}
				long.insert(tableA, 1, "secret")
				r.carry()
				hiding := newTable("A")
				hiding.Since, hiding.Columns[1].Treatment = 2, treatment
				r.source = redefining{r.redo, hiding}
				r.failover()
				long.commitUnexpected()
				r.settle()
				for _, m := range append(r.broker.Topic("S.A"), r.broker.Topic("dlq")...) {
					if strings.Contains(string(m.Value), "secret") {
						r.Fatalf("%s shows the %s value", m.Topic, treatment)
					}
				}
				r.wantFailed(fault.SelectionUnfit, `"V"`, "S.A", long.id.String())
				r.do(bridge.Command{Action: bridge.Skip, Txn: long.id})
				r.wantState(bridge.Streaming)
			})
		}
	}
}

func TestAReleasedTransactionWithOnlyDDLLeavesARecord(t *testing.T) {
	withRig(t, func(r *rig) {
		r.failover()
		orphan := r.begin()
		orphan.write(1, func(f bridge.Feed, row *bridge.Redo) error {
			return f.DDL(row, bridge.DDL{Table: tableA, Effect: bridge.Truncates})
		})
		r.settle()
		r.begin().write(1, func(f bridge.Feed, _ *bridge.Redo) error { return f.Release(orphan.id) })
		r.settle()
		orphan.commit()
		r.wantFailed(fault.OrphanCommitted, orphan.id.String())
	})
}
