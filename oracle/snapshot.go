package oracle

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/fault"
)

// snapshots holds the tables that are still to be read.
//
// Chunks are read between two windows, as of the SCN just mined. So each is fed exactly where the stream stands,
// none waits in memory, and none needs undo older than a few seconds.
type snapshots struct {
	tables map[bridge.TableName]*tableSnapshot
	// due is when the rate cap allows more.
	due time.Time
	// off is set for a recording, which holds no snapshot.
	off bool
}

// tableSnapshot is the state of one table's.
type tableSnapshot struct {
	// through ends the last chunk that was fed.
	through bridge.Cursor
	// cleared, once set, is an SCN after which no transaction commits that wrote to the table before its capture.
	cleared bridge.SCN
	// rows is the size of chunks, which shrinks if they are too slow or too large.
	rows int
	// failures counts those in a row at the smallest size; failedAt is the SCN of the last, and retry when to go on.
	failures int
	failedAt bridge.SCN
	retry    time.Time
	refusals refusals
	tableFacts
}

// refusals is a run of chunks that failed because Oracle found the table changed. DDL explains a short one.
type refusals struct {
	count int
	began time.Time
}

// lasting adds one to the run, and reports whether waiting has stopped being the remedy.
func (r *refusals) lasting() bool {
	if r.count++; r.count == 1 {
		r.began = time.Now()
	}
	return r.count >= maxChunkFailures && time.Since(r.began) >= refusalPatience
}

const (
	minChunkRows     = 100
	maxChunkFailures = 5
	// refusalPatience is far longer than the few seconds after DDL in which ORA-01466 is usual.
	refusalPatience = 5 * time.Minute
)

func (s *snapshots) restore(unfinished []bridge.Snapshot) {
	for _, stored := range unfinished {
		t := &tableSnapshot{}
		if n := len(stored.Spans); n > 0 {
			t.through, t.cleared = stored.Spans[n-1].Through, stored.Spans[n-1].SCN
		}
		s.tables[stored.Table] = t
	}
}

// clear records that the table's transactions are all mined whole.
func (s *snapshots) clear(name bridge.TableName, scn bridge.SCN) {
	if t := s.tables[name]; t != nil {
		t.cleared = max(scn, 1)
	}
}

// unread reports whether the table waits for its first chunk, so that none of its changes is published.
func (s *snapshots) unread(name bridge.TableName) bool {
	t := s.tables[name]
	return t != nil && t.through == nil
}

// running reports whether a part of the table has been published, and another has not.
func (s *snapshots) running(name bridge.TableName) bool {
	t := s.tables[name]
	return t != nil && t.through != nil
}

// shorten ends a pause when the rate cap allows the next chunk.
func (s *snapshots) shorten(pause time.Duration) time.Duration {
	if wait := time.Until(s.due); wait > 0 {
		return min(pause, wait)
	}
	return pause
}

// readSnapshots reads chunks for about as long as the window took, so that neither starves the other.
func (s *stream) readSnapshots(ctx context.Context, w window, budget time.Duration) (read bool, err error) {
	// A chunk may follow no commit above its SCN, such as one of a window that failed.
	if s.snapshots.off || w.last < s.tail.mined || w.last < s.committed {
		return false, nil
	}
	at := moment{w.last, cmp.Or(s.reached, w.now.time)}
	for began := time.Now(); !time.Now().Before(s.snapshots.due); {
		batch, err := s.planBatch(ctx, at)
		if err != nil || len(batch) == 0 {
			return read, err
		}
		var readers sync.WaitGroup
		for _, c := range batch {
			readers.Go(func() { c.err = s.miner.readChunk(ctx, c) })
		}
		readers.Wait()
		fed, err := s.feedBatch(ctx, batch, began)
		if read = read || fed; err != nil || !fed || time.Since(began) >= budget {
			return read && !time.Now().Before(s.snapshots.due), err
		}
	}
	return false, nil
}

// planBatch chooses the chunks to read at once: the next of the first table, and of others if it has too few.
func (s *stream) planBatch(ctx context.Context, at moment) (batch []*chunk, err error) {
	config := s.miner.config.Snapshot
	rows, readers := config.ChunkRows, config.Readers
	if config.RowsPerSecond > 0 { // a batch is a second's worth at most
		rows = min(rows, config.RowsPerSecond)
		readers = min(readers, config.RowsPerSecond/rows)
	}
	var live map[bridge.TxnID]*liveTxn
	for _, name := range sortedNames(s.snapshots.tables) {
		state, t := s.snapshots.tables[name], s.history.at(name, endless)
		if t == nil {
			delete(s.snapshots.tables, name)
			continue
		}
		if len(batch) == readers {
			break
		}
		if state.cleared == 0 {
			if err := s.tryToClear(ctx, t, &live); err != nil {
				return nil, err
			}
		}
		if state.cleared == 0 || at.scn < max(state.cleared, t.Since-1) || at.scn == state.failedAt && s.miner.config.ArchiveOnly || time.Now().Before(state.retry) {
			continue
		}
		state.rows = cmp.Or(state.rows, rows)
		chunks, err := s.catalog.planChunks(ctx, t, state, at, readers-len(batch))
		if err != nil {
			if err := s.chunkFailed(ctx, t, at.scn, err); err != nil {
				return nil, err
			}
		}
		batch = append(batch, chunks...)
	}
	return batch, nil
}

// tryToClear clears a table unless a transaction that wrote to it before its capture is open.
// Those early changes were not mined, so the transaction must end before any chunk is read.
func (s *stream) tryToClear(ctx context.Context, t *bridge.Table, live *map[bridge.TxnID]*liveTxn) (err error) {
	if *live == nil {
		if *live, err = s.miner.liveTransactions(ctx, s.database); err != nil {
			return err
		}
	}
	// Once the first version is forgotten, a later one's SCN stands in, which can only lengthen the wait.
	captured := s.history.versions[t.Name][0].Since
	for _, version := range s.history.versions[t.Name] {
		if version.Gone {
			captured = t.Since
		}
	}
	for _, txn := range *live {
		if txn.start < captured && txn.wrote(t.Name, t.Objects[0]) {
			return nil
		}
	}
	// A standby knows the primary's transactions only by their redo.
	if s.database.standby && slices.ContainsFunc(s.feed.Open(), func(txn bridge.OpenTxn) bool { return txn.FirstSCN < captured }) {
		return nil
	}
	now, err := s.miner.now(ctx, s.database)
	if err == nil {
		s.snapshots.clear(t.Name, now.scn)
	}
	return err
}

func (s *stream) feedBatch(ctx context.Context, batch []*chunk, began time.Time) (fed bool, err error) {
	var checked, broken *bridge.Table
	for _, c := range batch {
		// Tables are read by name. If that has passed to another, the rows are not this one's, and the DDL is on its way.
		if c.Table != checked {
			present, err := s.catalog.tablesOf(ctx, c.in, c.Table.Objects[0])
			if err != nil {
				return fed, err
			}
			if checked = c.Table; present[c.Table.Name] != c.Table.Objects[0] {
				broken = c.Table
			}
		}
		if c.Table == broken { // the chunk before fell short, so this one would leave a gap
			continue
		}
		if c.err != nil {
			if broken, err = c.Table, s.chunkFailed(ctx, c.Table, c.SCN, c.err); err != nil {
				return fed, err
			}
			continue
		}
		if err := s.feed.Chunk(&c.Chunk); err != nil {
			return fed, err
		}
		state := s.snapshots.tables[c.Table.Name]
		fed, state.through, state.failures, state.refusals = true, c.Through, 0, refusals{}
		if c.Through == nil {
			delete(s.snapshots.tables, c.Table.Name)
		}
		if state.learn(c); c.short {
			broken = c.Table
		}
		if rate := s.miner.config.Snapshot.RowsPerSecond; rate > 0 {
			if s.snapshots.due.Before(began) {
				s.snapshots.due = began
			}
			s.snapshots.due = s.snapshots.due.Add(time.Duration(len(c.Rows)) * time.Second / time.Duration(rate))
		}
	}
	return fed, nil
}

// chunkFailed returns nil if the chunk can be read again after the next window.
func (s *stream) chunkFailed(ctx context.Context, t *bridge.Table, scn bridge.SCN, cause error) error {
	state := s.snapshots.tables[t.Name]
	switch troubleOf(cause) {
	case undoGone, overloaded:
		if state.rows <= minChunkRows {
			state.failures++
		}
		if state.failures == maxChunkFailures {
			return explain(ctx, cause)
		}
		state.rows = max(state.rows/2, min(state.rows, minChunkRows))
	case tableChanged:
		if state.refusals.lasting() {
			return fault.SnapshotRefused.Errorf("%d chunks in a row have failed, over %v: %v",
				state.refusals.count, time.Since(state.refusals.began).Round(time.Second), cause)
		}
	case noSuchObject:
		if later, err := s.ddlOn(ctx, t, scn); err != nil || len(later) == 0 {
			return cmp.Or(err, cause)
		}
	default:
		return cause
	}
	state.failedAt, state.retry = scn, time.Now().Add(s.miner.config.Poll)
	s.miner.config.Logger.Info("a chunk will be read again", "rows", state.rows, "cause", cause)
	return nil
}
