package encode

import (
	"context"
	"slices"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/bridge/internal/assemble"
	"github.com/redobridge/redobridge/bridge/internal/keyorder"
	"github.com/redobridge/redobridge/bridge/internal/resolve"
	"github.com/redobridge/redobridge/bridge/internal/txlog"
	"github.com/redobridge/redobridge/internal/checkpoint"
	"github.com/redobridge/redobridge/internal/event/message"
	"github.com/redobridge/redobridge/internal/fault"
)

// txnEvents lists the events of one committed transaction. It reads the rows more than once: first to check and
// count them, so that a fault is found before anything is sent, then to send them.
type txnEvents struct {
	options    *Options
	checkpoint *checkpoint.Checkpoint
	topics     *topicSet
	tables     bridge.TableReader
	database   bridge.RowReader // nil for a recording
	txn        *assemble.Committed

	rows  *resolve.Txn
	count *Tally
	first txlog.Stamp
	// partial is set if events are left out because a snapshot has their outcome, or because Debezium has sent them.
	partial bool
	sent    sentByDebezium
	// mayHideDefaults is set if a table has a column whose NULL may stand for a default. defaults says which do.
	mayHideDefaults bool
	defaults        unstoredDefaults
	// keylessLOBs is set if a table has LOBs and no key.
	keylessLOBs bool
	// movesRows is set if a row may have moved to another partition, which redo shows as a delete and then an insert.
	movesRows bool
	// order is nil unless two rows may have held one key at once.
	order *keyorder.Order
	// reread holds an update for each row that was read as of the commit. They follow the transaction's own events.
	reread []resolve.Event
	// reconciled names the topics whose events give the transaction's outcome, though not each of its statements.
	reconciled []string
	// lobNotes is filled while the events are sent.
	lobNotes []lobNote
}

// rowFault is a fault of the data, which the dead-letter topic may take.
type rowFault struct{ error }

func (r rowFault) Unwrap() error { return r.error }

// reselectBytes is added to a transaction's size for each row that is read from the database,
// so that the Pulsar transaction's timeout allows for the query.
const reselectBytes = 64 << 10

// eachInRedo visits the events that the statements give, in their order.
func (te *txnEvents) eachInRedo(visit func(*resolve.Event) error) error {
	var (
		enc      *tableEncoder
		snapshot *bridge.Snapshot
		e        resolve.Event
		deleted  bool // by the statement before
		number   int
	)
	pass := func(op byte, before, after bridge.Image) error {
		e.Op, e.Before, e.After = op, before, after
		if held, err := te.inSnapshot(snapshot, &e); held || err != nil || te.sent.has(&e) {
			return err
		}
		return visit(&e)
	}
	return te.rows.Each(func(s *resolve.Statement) (err error) {
		if number++; s.Table == nil {
			return rowFault{s.Fault}
		}
		if enc == nil || enc.table != s.Table {
			if enc, err = te.encoderOfRows(s.Table); err != nil {
				return err
			}
			snapshot = te.snapshotOf(enc)
			te.mayHideDefaults = te.mayHideDefaults || slices.ContainsFunc(s.Table.Columns, mayHideDefault)
			te.keylessLOBs = te.keylessLOBs || te.findsRowsByLOBs(s.Table)
		}
		te.movesRows = te.movesRows || deleted && s.Op == bridge.Insert && len(s.Table.Objects) > 1
		deleted = s.Op == bridge.Delete
		if snapshot.HoldsAll(te.txn.Commit.At.SCN) {
			te.partial = true
			return nil
		}
		if bad := enc.faultOf(s); bad != nil && bad.Code == fault.DefaultUnknown {
			return needsSnapshot(s.Table, bad)
		} else if bad != nil {
			return rowFault{bad}
		}
		te.defaults.fill(s)
		before, after, err := enc.filter.images(s)
		if err != nil {
			return err
		}
		if bad := enc.formatFault(before, after); bad != nil {
			return rowFault{bad}
		}
		e = resolve.Event{Index: s.Index, Number: number, Table: s.Table, NoDictionary: s.NoDictionary, Stamp: s.Stamp, RowID: s.RowID}
		e.Moved = s.ChangesKey() || snapshot.Crosses(s.Table, s.Before, s.After)
		if !e.Moved && before != nil && after != nil {
			return pass('u', before, after)
		}
		if before != nil {
			e.OtherKey = te.otherKey(s, after)
			err = pass('d', before, nil)
		}
		if after != nil && err == nil {
			e.OtherKey = te.otherKey(s, before)
			err = pass('c', nil, after)
		}
		return err
	})
}

// otherKey returns the key of one of a statement's images, if the statement changes it and the format links the two events.
func (te *txnEvents) otherKey(s *resolve.Statement, row bridge.Image) bridge.Image {
	if te.options.Format != message.Debezium || row == nil || !s.ChangesKey() {
		return nil
	}
	return s.Table.KeyOf(row)
}

func (te *txnEvents) eachReread(visit func(*resolve.Event) error) error {
	for i := range te.reread {
		if err := visit(&te.reread[i]); err != nil {
			return err
		}
	}
	return nil
}

// eachToSend visits the events in their final order, with their LOBs reselected.
func (te *txnEvents) eachToSend(ctx context.Context, send func(*resolve.Event) error) error {
	send = te.marking(send)
	lobs := lobReader{events: te, send: send}
	finish := func(e *resolve.Event) error { return lobs.add(ctx, e) }
	visit := finish
	if te.order != nil {
		visit = func(e *resolve.Event) error { return te.order.Pass(e, finish) }
	}
	if err := te.eachInRedo(visit); err != nil {
		return err
	}
	if err := lobs.flush(ctx); err != nil {
		return err
	}
	return te.eachReread(send)
}

func (te *txnEvents) countEvents() error {
	te.count = &Tally{}
	count := func(e *resolve.Event) error {
		if te.order.Omits(e) {
			return nil
		}
		if te.count.events == 0 {
			te.first = e.Stamp
		}
		s := te.count.add(te.topics.encoders[e.Table].output, e)
		if te.lobsToRead(e) != nil {
			te.count.bytes += reselectBytes
		}
		s.deletedAfter = s.deletedAfter || s.created && e.Op == 'd'
		s.created = s.created || e.Op == 'c'
		s.keysMove = s.keysMove || e.Moved || (e.Table.DeferrableKey || te.movesRows) && len(e.Table.Key) > 0
		return nil
	}
	if err := te.eachInRedo(count); err != nil {
		return err
	}
	return te.eachReread(count)
}

// planKeys sets order if two rows may have held one key at once.
func (te *txnEvents) planKeys() error {
	uses := 0
	for _, s := range te.count.tables {
		if s.deletedAfter && s.keysMove {
			uses += s.events
		}
	}
	if uses == 0 {
		return nil
	}
	order, err := keyorder.New(uses, te.txn.Log.Len(), te.options.Resolve.ScratchLimit())
	if err != nil {
		return err
	}
	var key []byte
	err = te.eachInRedo(func(e *resolve.Event) error {
		enc := te.topics.encoders[e.Table]
		if s := &te.count.tables[enc.output.slot]; s.deletedAfter && s.keysMove {
			key = enc.appendKey(key[:0], e.Row())
			order.Note(e, key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	te.order = order
	return order.Plan()
}

// encoderOfRows refuses rows that were decoded before the settings hid a column, as journaled ones can be.
func (te *txnEvents) encoderOfRows(t *bridge.Table) (*tableEncoder, error) {
	enc, err := te.topics.encoderFor(t)
	if err != nil {
		return nil, err
	}
	if newest := te.checkpoint.Tables[enc.output.tableKey].Newest(); newest != nil && newest != t {
		if column := newest.HidesMoreThan(t); column != nil {
			return nil, fault.SelectionUnfit.Errorf("transaction %s has rows of %s from before column %q was %s. Drop it with `redobridge ignore add`, "+
				"which by default brings new snapshots of its tables, or publish it under the earlier settings", te.txn.ID, t.Name, column.Name, column.Treatment)
		}
	}
	return enc, nil
}

func (te *txnEvents) markReconciled(t *bridge.Table) {
	if topic := te.topics.encoders[t].output.topic.Name; !slices.Contains(te.reconciled, topic) {
		te.reconciled = append(te.reconciled, topic)
	}
}

func opLetter(op bridge.Op) byte { return " cud"[op] }
