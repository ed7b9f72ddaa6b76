package testdb

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"strings"
)

// The values of OPERATION_CODE that scripts look for.
const (
	OpInsert   = 1
	OpUpdate   = 3
	OpDDL      = 5
	OpStart    = 6
	OpCommit   = 7
	OpRollback = 36
)

// RedoRow is a row of V$LOGMNR_CONTENTS, with the pieces of its statement joined. Its JSON is a line of a recording.
type RedoRow struct {
	SCN    int64  `json:"SCN"`
	Code   int    `json:"OPERATION_CODE"`
	XID    string `json:"XID"`
	PXID   string `json:"PXID,omitempty"`
	Time   string `json:"TIMESTAMP,omitempty"`
	Thread int    `json:"THREAD#"`
	// Address is RS_ID. Addresses of one thread sort as text.
	Address string `json:"RS_ID,omitempty"`
	SSN     int64  `json:"SSN,omitempty"`
	Owner   string `json:"SEG_OWNER,omitempty"`
	Table   string `json:"TABLE_NAME,omitempty"`
	Object  int64  `json:"DATA_OBJ#,omitempty"`
	RowID   string `json:"ROW_ID,omitempty"`
	Undo    int    `json:"ROLLBACK,omitempty"`
	Status  int    `json:"STATUS,omitempty"`
	Info    string `json:"INFO,omitempty"`
	SQL     string `json:"SQL_REDO,omitempty"`
}

// Redo mines all that the script has done so far. It asks LogMiner directly, and shares no code with the miner.
// The rows are in LogMiner's order, and none is of another schema or of another schema's transaction.
func (s *Script) Redo() (rows []RedoRow) {
	s.atHome(func(c *conn) (err error) {
		rows, err = s.mine(s.ctx, c)
		return err
	})
	return rows
}

// CountRedo mines one log file, and returns only the number of its rows.
func (s *Script) CountRedo(log string, first, last int64) (n int64) {
	s.atHome(func(c *conn) error {
		if err := s.startMining(s.ctx, c, []string{log}, first, last); err != nil {
			return err
		}
		return c.query(s.ctx, sqlCountRedo, nil, []any{&n}, nil)
	})
	return n
}

func (s *Script) mine(ctx context.Context, c *conn) ([]RedoRow, error) {
	var now int64
	if err := c.query(ctx, sqlSCN, nil, []any{&now}, nil); err != nil {
		return nil, err
	}
	logs, err := listLogs(ctx, c, s.began)
	if err == nil {
		err = s.startMining(ctx, c, logs, s.began, now)
	}
	if err != nil {
		return nil, err
	}
	var container int64
	if s.inRoot {
		container = s.containerID
	}
	picked := newRedoFilter(s.Owner, s.tables)
	var r RedoRow
	var continues int
	var joining bool
	var statement strings.Builder
	err = c.query(ctx, sqlRedo, []any{container, container, s.Owner}, []any{
		&r.SCN, &r.Code, orZero(&r.XID), orZero(&r.PXID), orZero(&r.Time), orZero(&r.Thread), orZero(&r.Address), orZero(&r.SSN),
		orZero(&r.Owner), orZero(&r.Table), orZero(&r.Object), orZero(&r.RowID), orZero(&r.Undo), orZero(&continues),
		orZero(&r.Status), orZero(&r.Info), orZero(&r.SQL),
	}, func() {
		if !joining {
			statement.Reset()
		}
		statement.WriteString(r.SQL)
		if joining = continues != 0; !joining {
			r.SQL, r.Address = statement.String(), strings.TrimSpace(r.Address)
			picked.offer(r)
		}
	})
	return picked.rows(), err
}

// listLogs names one copy of each log that ends above an SCN.
func listLogs(ctx context.Context, c *conn, above int64) ([]string, error) {
	paths := map[[2]int64]string{}
	var thread, sequence int64
	var path string
	// In this order, a log that is archived meanwhile is listed twice rather than not at all.
	for _, query := range []string{sqlUnarchivedLogs, sqlArchivedLogs} {
		err := c.query(ctx, query, []any{above}, []any{&thread, &sequence, &path}, func() { paths[[2]int64{thread, sequence}] = path })
		if err != nil {
			return nil, err
		}
	}
	return slices.Sorted(maps.Values(paths)), nil
}

// startMining needs a session that has not mined before.
func (d *Database) startMining(ctx context.Context, c *conn, logs []string, first, last int64) error {
	if d.PDB != "" && !d.inRoot {
		logs = nil // inside a PDB, LogMiner finds them itself
	}
	for _, log := range logs {
		if err := c.exec(ctx, sqlAddLog, log); err != nil {
			return err
		}
	}
	return c.exec(ctx, sqlStartMining, first, last)
}

// orZero scans NULL as the zero value.
func orZero[T any](into *T) sql.Scanner { return zeroScanner[T]{into} }

type zeroScanner[T any] struct{ into *T }

func (z zeroScanner[T]) Scan(value any) error {
	var scanned sql.Null[T]
	err := scanned.Scan(value)
	*z.into = scanned.V
	return err
}
