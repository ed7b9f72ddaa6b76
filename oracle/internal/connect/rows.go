package connect

import (
	"context"
	"database/sql/driver"
)

// Any row may wait for the database, but a goroutine for each would slow mining. So one call reads up to this much.
const (
	batchRows  = 250
	batchBytes = 256 << 10
)

type rows struct {
	inner   driver.Rows
	conn    *conn
	ctx     context.Context
	columns []string
	// batch holds the values of whole rows, unread is its rest, and err is what follows them.
	batch, unread []driver.Value
	err           error
}

func (r *rows) Columns() []string { return r.columns }

func (r *rows) Next(dest []driver.Value) error {
	if len(r.unread) == 0 && r.err == nil {
		r.batch, r.err = r.readBatch(r.batch[:0])
		r.unread = r.batch
	}
	if len(r.unread) == 0 {
		return r.err
	}
	r.unread = r.unread[copy(dest, r.unread):]
	return nil
}

// readBatch appends the rows that came before an error, and returns the error too.
// A call that is abandoned may go on writing to values, so they are not returned, and no batch follows.
func (r *rows) readBatch(values []driver.Value) ([]driver.Value, error) {
	clear(values[:cap(values)]) // or a short batch would keep the LOBs of an earlier one alive
	var last error
	err := r.conn.call(r.ctx, func() error {
		row := make([]driver.Value, len(r.columns))
		for count, size := 0, 0; count < batchRows && size < batchBytes; count++ {
			if last = r.inner.Next(row); last != nil {
				return r.ctx.Err() // which explains a break better than ORA-01013 does
			}
			values, size = append(values, row...), size+sizeOf(row)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return values, last
}

func sizeOf(row []driver.Value) (size int) {
	for _, value := range row {
		switch value := value.(type) {
		case string:
			size += len(value)
		case []byte:
			size += len(value)
		}
	}
	return size
}

func (r *rows) Close() error {
	return r.conn.release(closeTimeout, func() error {
		if r.inner == nil {
			return nil
		}
		return r.inner.Close()
	})
}
