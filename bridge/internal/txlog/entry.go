package txlog

import (
	"errors"
	"slices"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/varint"
)

// Entry is one buffered row of redo: a bridge.Change with its place. Its slices point into the block that it was read from.
// The encoding is the same in memory, in spill files and in the journal: see docs/formats.md.
type Entry struct {
	Table        *bridge.Table
	Op           bridge.Op
	Undo         bool
	NoDictionary bool
	At           bridge.SCN // the SCN of the row's bridge.Position
	Stamp        Stamp
	RowID        []byte
	Where, Set   bridge.Image
	LOB          bridge.LOBPiece
	Fault        *fault.Error
	SQL          []byte
}

// IsLOBPiece reports whether the entry is part of a LOB's value rather than a statement.
func (e *Entry) IsLOBPiece() bool { return e.Op >= bridge.LOBSelect }

const (
	opMask           = 0x0f
	undoFlag         = 0x10
	faultFlag        = 0x20
	noDictionaryFlag = 0x40
)

// AppendTo encodes the entry, whose table has the given number; 0 stands for none.
func (e *Entry) AppendTo(b []byte, table int) []byte {
	head := byte(e.Op)
	if e.Undo {
		head |= undoFlag
	}
	if e.Fault != nil {
		head |= faultFlag
	}
	if e.NoDictionary {
		head |= noDictionaryFlag
	}
	s := &e.Stamp
	b = varint.AppendNumbers(append(b, head), uint64(table), uint64(e.At), uint64(s.SCN), uint64(s.Thread),
		uint64(s.Address.Sequence), uint64(s.Address.Block), uint64(s.Address.Offset), uint64(s.Millis))
	b = appendImage(appendImage(varint.AppendBytes(b, e.RowID), e.Where), e.Set)
	if e.IsLOBPiece() {
		b = varint.AppendBytes(varint.AppendNumbers(b, uint64(e.LOB.Column), uint64(e.LOB.Offset), uint64(e.LOB.Amount)), e.LOB.Data)
	}
	if e.Fault != nil {
		b = varint.AppendBytes(varint.AppendBytes(varint.AppendNumbers(b, uint64(e.Fault.Code)), e.Fault.Message), e.SQL)
	}
	return b
}

var errBadEntry = errors.New("a buffered change is malformed")

// Decode reads what AppendTo wrote, reusing the entry's images. Table number n is tables[n-1].
func (e *Entry) Decode(data []byte, tables []*bridge.Table) error {
	if len(data) == 0 {
		return errBadEntry
	}
	head, r := data[0], varint.Reader{Rest: data[1:]}
	*e = Entry{Op: bridge.Op(head & opMask), Undo: head&undoFlag != 0, NoDictionary: head&noDictionaryFlag != 0, Where: e.Where, Set: e.Set}
	if n := r.Number(); n > uint64(len(tables)) {
		return errBadEntry
	} else if n > 0 {
		e.Table = tables[n-1]
	}
	e.At = bridge.SCN(r.Number())
	e.Stamp = Stamp{
		SCN:     bridge.SCN(r.Number()),
		Thread:  bridge.Thread(r.Number()),
		Address: bridge.Address{Sequence: uint32(r.Number()), Block: uint32(r.Number()), Offset: uint32(r.Number())},
		Millis:  int64(r.Number()),
	}
	e.RowID, e.Where, e.Set = r.Bytes(), readImage(&r, e.Where), readImage(&r, e.Set)
	if e.IsLOBPiece() {
		e.LOB = bridge.LOBPiece{Column: int(r.Number()), Offset: int(r.Number()), Amount: int(r.Number()), Data: r.Bytes()}
	}
	if head&faultFlag != 0 {
		e.Fault = &fault.Error{Code: fault.Code(r.Number()), Message: string(r.Bytes())}
		e.SQL = r.Bytes()
	}
	if r.Failed || len(r.Rest) > 0 {
		return errBadEntry
	}
	return nil
}

// Valid reports whether an entry that was read from the journal makes sense for its table.
func (e *Entry) Valid() bool {
	if e.Op < bridge.Insert || e.Op > bridge.LOBNull || min(e.LOB.Column, e.LOB.Offset, e.LOB.Amount) < 0 {
		return false
	}
	return e.Table == nil || max(len(e.Where), len(e.Set), e.LOB.Column+1) <= len(e.Table.Columns)
}

func appendImage(b []byte, image bridge.Image) []byte {
	b = varint.AppendNumbers(b, uint64(len(image)))
	for _, v := range image {
		b = varint.AppendBytes(b, v)
	}
	return b
}

func readImage(r *varint.Reader, reuse bridge.Image) bridge.Image {
	count := r.Count()
	image := slices.Grow(reuse[:0], count)[:count]
	for i := range image {
		image[i] = r.Bytes()
	}
	return image
}
