package oracle

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"slices"
	"time"

	"github.com/godror/godror"
)

// briefTimeout is the deadline of a login, and of a statement that reads neither redo nor a table.
const briefTimeout = time.Minute

// session is one Oracle session, with the miner's settings.
type session struct {
	conn *sql.Conn
	// pdb is the container that it was switched to, or empty for the one that the connect string leads to.
	pdb    string
	opened time.Time
}

func openSession(ctx context.Context, db *sql.DB, pdb string) (*session, error) {
	login, cancel := context.WithTimeout(ctx, briefTimeout)
	defer cancel()
	conn, err := db.Conn(login)
	if err != nil {
		return nil, &dbError{doing: "connecting to Oracle", cause: err, connecting: true}
	}
	s := &session{conn: conn, pdb: pdb, opened: time.Now()}
	settings := []string{sqlSessionSettings, sqlSessionZone}
	if pdb != "" {
		settings = slices.Insert(settings, 0, sqlSetContainer(pdb))
	}
	for _, text := range settings {
		if err := s.exec(ctx, request{doing: "setting up a session", statement: statement{text: text}}); err != nil {
			s.close()
			return nil, err
		}
	}
	return s, nil
}

// close ends the session. Given back to database/sql, it would pass its container and LogMiner's memory to another user.
func (s *session) close() {
	_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
	_ = s.conn.Close()
}

// request is a statement, and how to run it.
type request struct {
	statement
	// doing completes "failed while …".
	doing string
	// timeout is briefTimeout unless set, and fetchRows the driver's choice.
	timeout   time.Duration
	fetchRows int
}

func ask(doing, text string) request { return request{doing: doing, statement: statement{text: text}} }

func (r request) deadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, cmp.Or(r.timeout, briefTimeout))
}

func (r request) failed(ctx context.Context, cause error) error {
	return &dbError{doing: r.doing, cause: cause, expired: ctx.Err() != nil}
}

func (s *session) exec(ctx context.Context, r request) error {
	ctx, cancel := r.deadline(ctx)
	defer cancel()
	if _, err := s.conn.ExecContext(ctx, r.text, r.args...); err != nil {
		return r.failed(ctx, err)
	}
	return nil
}

// query scans each row into dest and then calls each, which may be nil, and whose errors it returns unchanged.
func (s *session) query(ctx context.Context, r request, dest []any, each func() error) error {
	ctx, cancel := r.deadline(ctx)
	defer cancel()
	args := r.args
	if r.fetchRows > 0 {
		args = append(slices.Clip(args), godror.FetchArraySize(r.fetchRows), godror.PrefetchCount(r.fetchRows+1))
	}
	rows, err := s.conn.QueryContext(ctx, r.text, args...)
	if err != nil {
		return r.failed(ctx, err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return r.failed(ctx, err)
		}
		if each != nil {
			if err := each(); err != nil {
				return err
			}
		}
	}
	// godror reports a statement that was closed under a fetch as the end of its rows.
	if err := cmp.Or(rows.Err(), ctx.Err()); err != nil {
		return r.failed(ctx, err)
	}
	return nil
}
