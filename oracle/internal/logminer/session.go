package logminer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/oracle/internal/catalog"
	"github.com/redobridge/redobridge/oracle/internal/db"
	"github.com/redobridge/redobridge/oracle/internal/decode"
)

// miningSession is a session that runs DBMS_LOGMNR.
type miningSession struct {
	*db.Session
	archiveOnly bool
	database    *catalog.Database
	// added are the files that LogMiner has been given.
	added []logFile
	// cancel ends the query under way, if there is one.
	cancel context.CancelFunc
	// unreadable is shared with the Reader, which chooses other copies.
	unreadable map[string]bool
}

// errCutShort is the cause of a result that ends within a statement. It stands for the error that Oracle did not give.
var errCutShort = errors.New("ORA-01001: the result ends within a statement")

// mine calls each for the window's rows. The row is valid only during the call.
func (s *miningSession) mine(ctx context.Context, w Window, filter Filter, each func(*Row) error) error {
	doing := fmt.Sprintf("mining SCN %d to %d from %s on", filter.First, w.Last, w.files[0])
	ctx, s.cancel = context.WithCancel(ctx)
	defer s.cancel()
	if err := s.load(ctx, w.files); err != nil {
		return err
	}
	if err := s.Exec(ctx, s.database.Pool().BulkRequest(doing, sqlStartMining(w.start, w.Last, s.database.Standby))); err != nil {
		return err
	}
	piece := decode.Row{NoDictionary: s.database.Standby}
	var parent bridge.XID
	var row Row
	var pieces decode.Joiner
	var containerID, sid, serial int64
	var address, sql string
	dest := []any{
		db.Number(&piece.SCN), db.XID(&piece.XID), db.XID(&parent), db.Text(&address), db.Clock(&piece.Time, s.database.Zone()),
		db.Text(&piece.Owner), db.Text(&piece.Table), db.Text(&piece.RowID), db.Text(&piece.User), db.Text(&piece.Info), db.Text(&sql),
		db.Number(&containerID), db.Number(&piece.Code), db.Number(&piece.Thread), db.Number(&piece.SSN), db.Flag(&piece.Undo),
		db.Flag(&piece.Continued), db.Number(&piece.Status), db.Number(&piece.Object), db.Number(&sid), db.Number(&serial),
	}
	var sessions db.SessionNames
	query := s.database.Pool().BulkRequest(doing, sqlRedo(filter))
	err := s.Query(ctx, query, dest, func() error {
		if pieces.Unfinished(&piece) != nil {
			return db.Failure(doing, errCutShort)
		}
		if !pieces.Joining() {
			piece.Address, _ = decode.ParseAddress(address)
			piece.Session, row.parent = sessions.Name(sid, serial), parent
			row.Source = s.database.ContainerByRedoID(containerID)
			pieces.Converted = row.Source != nil && row.Source.Decoding.Charset != "AL32UTF8"
		}
		piece.SQL = append(piece.SQL[:0], sql...)
		whole := pieces.Add(&piece)
		if whole == nil {
			return nil
		}
		row.Row = *whole
		if row.Source != nil {
			row.Container, row.Database = row.Source.Tag, row.Source.Name
		}
		return each(&row)
	})
	if err == nil && pieces.Joining() {
		return db.Failure(doing, errCutShort)
	}
	return err
}

// Close may be called from within a query, which then ends.
func (s *miningSession) Close() {
	if s.cancel != nil {
		s.cancel()
	}
	s.Session.Close()
}

// load gives LogMiner the files, unless it has them. Starting a new list frees the memory of the old.
func (s *miningSession) load(ctx context.Context, files []logFile) error {
	if slices.Equal(files, s.added) {
		return nil
	}
	if s.added != nil {
		s.added = nil
		if err := s.Exec(ctx, db.NewRequest("ending LogMiner", sqlEndMining)); err != nil && db.Classify(err) != db.Unexpected {
			return err // ORA-01307, that none was started, is no failure
		}
	}
	for i, file := range files {
		if s.database.InPDB {
			break
		}
		if err := s.Exec(ctx, db.Request{Doing: "opening the redo log of " + file.String(), Statement: sqlAddLog(file.path, i == 0)}); err != nil {
			if db.Classify(err) == db.LogUnreadable {
				s.unreadable[file.path] = true
			}
			return err
		}
	}
	if err := s.checkNotReused(ctx, files); err != nil {
		return err
	}
	s.added = files
	return nil
}

// errReused stands for the error that Oracle gives only if a log is reused after it was added.
var errReused = errors.New("ORA-00310: its file holds another sequence by now")

// checkNotReused fails if an online log was written over between its listing and its adding.
// LogMiner takes whichever sequence it finds in a file, and may pass over the gap in silence.
func (s *miningSession) checkNotReused(ctx context.Context, files []logFile) error {
	if s.database.InPDB || s.archiveOnly {
		return nil
	}
	var now logFile
	dest := []any{db.Number(&now.thread), db.Number(&now.sequence), new(any), new(any), new(any), db.Text(&now.path)}
	return s.Query(ctx, db.NewRequest("reading V$LOG", sqlOnlineLogs), dest, func() error {
		if i := slices.IndexFunc(files, func(f logFile) bool { return f.path == now.path && f != now }); i >= 0 {
			return db.Failure("opening the redo log of "+files[i].String(), errReused)
		}
		return nil
	})
}
