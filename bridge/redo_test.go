package bridge_test

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/audit"
	"github.com/redobridge/redobridge/internal/envelope"
	"github.com/redobridge/redobridge/internal/fault"
)

func newTable(name string) *bridge.Table {
	return &bridge.Table{
		Name: bridge.TableName{Database: "PDB", Schema: "S", Table: name}, Since: 1, Key: []int{0},
		Columns: []bridge.Column{{Name: "ID", Type: "NUMBER(9)", Kind: bridge.KindInteger}, {Name: "V", Type: "VARCHAR2(9)", Kind: bridge.KindText}},
	}
}

var tableA, tableB = newTable("A"), newTable("B")

func image(id int, v string) bridge.Image {
	return bridge.Image{bridge.Value(strconv.Itoa(id)), bridge.Value(strconv.Quote(v))}
}

// redo is a redo log that tests write by hand, and a Source that mines it. It knows what committed.
type redo struct {
	fed atomic.Int64 // calls of the feed

	mu      sync.Mutex
	rows    []row // as written
	scn     bridge.SCN
	current bridge.SCN // the first SCN of the current log
	purged  bridge.SCN
	down    bool
	lastXID uint32
	truth   audit.Truth
	written chan struct{}
}

type row struct {
	bridge.Redo
	feed func(bridge.Feed, *bridge.Redo) error
}

func newRedo() *redo { return &redo{scn: 100, current: 100, written: make(chan struct{})} }

func (r *redo) edit(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	close(r.written)
	r.written = make(chan struct{})
}

// tick lets the database's SCN and time move on.
func (r *redo) tick() { r.edit(func() { r.scn++ }) }

// switchLog needs all late rows to have surfaced.
func (r *redo) switchLog() { r.edit(func() { r.scn++; r.current = r.scn }) }

// purge deletes every switched log.
func (r *redo) purge() { r.edit(func() { r.purged = r.current }) }

func (r *redo) Locate(_ context.Context, start bridge.Start) (bridge.Origin, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return bridge.Origin{Database: bridge.Database{Name: "PDB", ID: "1"}, Resume: max(r.purged, 1), After: start.SCN}, nil
}

func (r *redo) Mine(ctx context.Context, from bridge.Bookmark, feed bridge.Feed) error {
	return r.mine(ctx, from, feed, func(context.Context) error { r.fed.Add(1); return nil })
}

// mine asks admit before each call of the feed.
func (r *redo) mine(ctx context.Context, from bridge.Bookmark, feed bridge.Feed, admit func(context.Context) error) error {
	paced := func(call func() error) error {
		if err := admit(ctx); err != nil {
			return err
		}
		return call()
	}
	for _, t := range []*bridge.Table{tableA, tableB} {
		if err := paced(func() error { return feed.Define(t, false) }); err != nil {
			return err
		}
	}
	edge := bridge.Position{Thread: 1}
	for {
		r.mu.Lock()
		rows, scn, floor, purged, down, written := r.rows, r.scn, r.current, r.purged, r.down, r.written
		r.mu.Unlock()
		switch {
		case down:
			return fault.DatabaseDown.Errorf("the test has stopped the database")
		case edge.SCN == 0 && from.Resume < purged:
			return fault.Internal.Errorf("redo from SCN %d is purged", from.Resume)
		}
		window := slices.DeleteFunc(slices.Clone(rows), func(row row) bool { return row.At.SCN < from.Resume || bridge.Mark{edge}.Covers(row.At) })
		slices.SortStableFunc(window, func(a, b row) int { return cmp.Compare(a.At.SCN, b.At.SCN) })
		for _, row := range window {
			if err := paced(func() error { return row.feed(feed, &row.Redo) }); err != nil {
				return err
			}
		}
		edge.SCN, edge.Address.Block = scn, uint32(len(rows))
		progress := bridge.Progress{Mined: bridge.Mark{edge}, Floor: floor, Time: time.Now(), Head: scn}
		if err := paced(func() error { return feed.Advance(progress) }); err != nil {
			return err
		}
		select {
		case <-written:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// session is one source transaction.
type session struct {
	redo *redo
	id   bridge.TxnID
	// late holds rows back, with their SCNs, until the commit or surface.
	late    bool
	held    []row
	changes []audit.Change
	undo    []bridge.Change
}

func (r *redo) begin() *session { return r.beginAs("APP") }

func (r *redo) beginAs(user string) *session { return r.start(&session{redo: r}, user) }

// beginLate holds back the first row too, so that nothing tells the miner of the transaction.
func (r *redo) beginLate() *session { return r.start(&session{redo: r, late: true}, "APP") }

func (r *redo) start(s *session, user string) *session {
	r.edit(func() {
		r.lastXID++
		binary.LittleEndian.PutUint32(s.id.XID[:], r.lastXID)
		s.id.XID[4] = 1
	})
	s.write(1, func(f bridge.Feed, r *bridge.Redo) error { r.User = user; return f.Begin(r) })
	return s
}

func (s *session) write(step bridge.SCN, feed func(bridge.Feed, *bridge.Redo) error) {
	s.redo.edit(func() {
		s.redo.scn += step
		at := bridge.Position{Thread: 1, SCN: s.redo.scn}
		s.held = append(s.held, row{bridge.Redo{Txn: s.id, At: at, SCN: at.SCN, Thread: 1, Time: time.Now()}, feed})
	})
	if !s.late {
		s.surface()
	}
}

func (s *session) surface() {
	s.redo.edit(func() {
		for _, row := range s.held {
			row.At.Address.Block = uint32(len(s.redo.rows) + 1)
			s.redo.rows = append(s.redo.rows, row)
		}
		s.held = nil
	})
}

func (s *session) raw(c bridge.Change) *session {
	s.write(1, func(f bridge.Feed, r *bridge.Redo) error { return f.Change(r, &c) })
	return s
}

func auditRow(im bridge.Image) envelope.Row {
	if im == nil {
		return nil
	}
	return envelope.Row{"ID": []byte(im[0]), "V": []byte(im[1])}
}

func (s *session) change(t *bridge.Table, op, inverse bridge.Op, rowID string, before, after bridge.Image) *session {
	s.changes = append(s.changes, audit.Change{Schema: "S", Table: t.Name.Table, Op: string(" cud"[op]), Key: []string{"ID"}, Before: auditRow(before), After: auditRow(after)})
	s.undo = append(s.undo, bridge.Change{Table: t, Op: inverse, Undo: true, RowID: rowID})
	return s.raw(bridge.Change{Table: t, Op: op, RowID: rowID, Where: before, Set: after})
}

func rowID(id int) string { return fmt.Sprint("ROW", id) }

func (s *session) insert(t *bridge.Table, id int, v string) *session {
	return s.change(t, bridge.Insert, bridge.Delete, rowID(id), nil, image(id, v))
}

func (s *session) update(t *bridge.Table, id int, old, v string) *session {
	return s.change(t, bridge.Update, bridge.Update, rowID(id), image(id, old), image(id, v))
}

func (s *session) delete(t *bridge.Table, id int, old string) *session {
	return s.change(t, bridge.Delete, bridge.Insert, rowID(id), image(id, old), nil)
}

// undoLast rolls back to a savepoint n changes ago.
func (s *session) undoLast(n int) *session {
	for range n {
		last := len(s.undo) - 1
		s.raw(s.undo[last])
		s.undo, s.changes = s.undo[:last], s.changes[:last]
	}
	return s
}

func (s *session) commit() { s.commitAfter(1) }

// commitAfter commits step SCNs after the last row of any transaction; 0 shares its SCN.
func (s *session) commitAfter(step bridge.SCN) {
	s.late = false
	s.write(step, func(f bridge.Feed, r *bridge.Redo) error { return f.Commit(r, nil) })
	if len(s.changes) > 0 {
		s.redo.edit(func() {
			s.redo.truth.Transactions = append(s.redo.truth.Transactions,
				audit.Transaction{ID: s.id.XID.String(), CommitSCN: uint64(s.redo.scn), Thread: 1, Changes: s.changes})
		})
	}
}

// commitUnexpected commits a transaction that must not be published.
func (s *session) commitUnexpected() {
	s.changes = nil
	s.commit()
}

func (s *session) rollback() {
	s.undoLast(len(s.undo))
	s.late = false
	s.write(1, func(f bridge.Feed, r *bridge.Redo) error { return f.Rollback(r) })
}

// partialRollbackRow writes the row that may end a rollback, or may only close one to a savepoint.
func (s *session) partialRollbackRow() *session {
	s.write(1, func(f bridge.Feed, r *bridge.Redo) error {
		copy(r.Txn.XID[4:], "\xff\xff\xff\xff")
		return f.Rollback(r)
	})
	return s
}

// ledger returns what committed, with the tables that it left.
func (r *redo) ledger() *audit.Truth {
	r.mu.Lock()
	defer r.mu.Unlock()
	truth := r.truth
	for _, name := range []string{"A", "B"} {
		rows := map[string]envelope.Row{}
		for _, txn := range truth.Transactions {
			for _, c := range txn.Changes {
				if c.Table == name && c.Before != nil {
					delete(rows, string(c.Before["ID"]))
				}
				if c.Table == name && c.After != nil {
					rows[string(c.After["ID"])] = c.After
				}
			}
		}
		truth.Tables = append(truth.Tables, audit.Table{Database: "PDB", Schema: "S", Table: name, Key: []string{"ID"}, Rows: slices.Collect(maps.Values(rows))})
	}
	return &truth
}
