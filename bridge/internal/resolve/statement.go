package resolve

import (
	"bytes"
	"slices"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/bridge/internal/txlog"
	"github.com/redobridge/redobridge/internal/fault"
)

// Statement is what one DML statement did to one row. It is valid only during its visit.
type Statement struct {
	Index         int // of its first entry
	Table         *bridge.Table
	Op            bridge.Op
	at            bridge.SCN
	Stamp         txlog.Stamp
	RowID         []byte
	Before, After bridge.Image // nil where the operation has none; else as long as the table's columns
	Set           bridge.Image // what its first entry inserts or assigns
	NoDictionary  bool
	// JoinedByValues is set if a part of it may be another statement, on a row that is equal in all but its LOBs.
	JoinedByValues bool
	Fault          *fault.Error
	SQL            []byte
}

// ChangesKey reports whether the statement is an update that gives its row another key.
func (s *Statement) ChangesKey() bool {
	return s.Op == bridge.Update && slices.ContainsFunc(s.Table.Key, func(i int) bool { return !bytes.Equal(s.Before[i], s.After[i]) })
}

// Line names, for a message, the statement's line if it comes from a recording. Otherwise it is empty.
func (s *Statement) Line() string {
	if s.at == s.Stamp.SCN {
		return ""
	}
	return " (line " + s.at.String() + ")"
}

// begin starts the statement at its first entry. It points to the entry's values, and reuses before and after.
func (s *Statement) begin(i int, e *txlog.Entry, before, after *bridge.Image) {
	*s = Statement{Index: i, Table: e.Table, Op: statementOp(e), at: e.At, Stamp: e.Stamp, RowID: e.RowID, Fault: e.Fault, SQL: e.SQL}
	s.Set, s.NoDictionary = e.Set, e.NoDictionary
	if e.Table == nil {
		if s.Fault == nil {
			s.Fault = &fault.Error{Code: fault.Undecidable, Message: "a piece of a LOB at SCN " + e.Stamp.SCN.String() + " follows no row that selects it"}
		}
		return
	}
	if s.Op != bridge.Insert {
		*before = overlay((*before)[:0], e.Table, e.Where, nil)
		s.Before = *before
	}
	if s.Op != bridge.Delete {
		*after = overlay((*after)[:0], e.Table, e.Where, e.Set)
		s.After = *after
	}
}

// nullUnnamedXML fills in the XML columns of an insert, which redo never names there.
// Pieces follow unless the value is NULL, and then replace this.
func (s *Statement) nullUnnamedXML(options Options) {
	if s.Op != bridge.Insert || options.SkipLOBs {
		return
	}
	for i, v := range s.After {
		if len(v) == 0 && s.Table.Columns[i].Kind == bridge.KindXML {
			s.After[i] = nullValue
		}
	}
}

// statementOp is the operation of the statement that an entry begins.
func statementOp(e *txlog.Entry) bridge.Op {
	if e.IsLOBPiece() {
		return bridge.Update
	}
	return e.Op
}

const (
	emptyLOB = `""`
	jsonNull = "null"
)

var nullValue = bridge.Value(jsonNull)

// overlay appends a value for each column: from set if it is there, else from where.
func overlay(image bridge.Image, t *bridge.Table, where, set bridge.Image) bridge.Image {
	image = slices.Grow(image, len(t.Columns))
	for i := range t.Columns {
		v := set.At(i)
		if len(v) == 0 {
			v = where.At(i)
		}
		image = append(image, v)
	}
	return image
}
