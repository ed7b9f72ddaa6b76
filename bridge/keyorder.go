package bridge

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/redobridge/redobridge/internal/fault"
)

// keyOrder puts right the events of rows that hold one key at the same time, as under SET id = id + 1.
// Oracle checks keys only when a statement ends, so a row can take a key before another gives it up.
// The newcomer's events then wait until that delete is out, which keeps the key's chain unbroken.
type keyOrder struct {
	uses  []keyUse
	waits map[eventID]keyWait
	held  map[int32][]heldEvent // by the statement whose delete they wait for
	bytes int64
	limit int64
}

// eventID tells the two events of a key change apart.
type eventID struct {
	statement int32
	deletes   bool
}

// keyWait names the statement whose delete an event must follow, and its row's turn among those that wait for it.
type keyWait struct{ until, turn int32 }

type heldEvent struct {
	event
	turn int32
}

// keyUse is one event, cut down to what tells whose it is. Hashes of 0 stand for "none" or "unknown".
type keyUse struct {
	key           uint64
	index         int32
	rowID         uint32
	before, after uint32
	op            byte
	moved         bool // half of a key change
}

const bytesPerKeyUse = 32

var keySeed = maphash.MakeSeed()

// hashRow stands for the values that redo repeats in every statement on a row.
func hashRow(t *Table, row Image) uint32 {
	if row == nil {
		return 0
	}
	var h maphash.Hash
	h.SetSeed(keySeed)
	for i, c := range t.Columns {
		if c.Kind.IsLOB() || c.Kind == KindUnsupported || c.Treatment == Excluded {
			continue
		}
		if len(row[i]) == 0 {
			return 0
		}
		_, _ = h.Write(row[i])
		_ = h.WriteByte(0)
	}
	return uint32(h.Sum64()) | 1
}

func (o *keyOrder) note(e *event, key []byte) {
	use := keyUse{
		key:   maphash.Bytes(keySeed, key) ^ maphash.Comparable(keySeed, e.table.Name),
		index: int32(e.index), op: e.op, moved: e.moved, before: hashRow(e.table, e.before), after: hashRow(e.table, e.after),
	}
	if len(e.rowID) > 0 {
		use.rowID = uint32(maphash.Bytes(keySeed, e.rowID)) | 1
	}
	o.uses = append(o.uses, use)
}

// mayContinue reports whether the event is of the row that has this hold on a key, though their ROWIDs do not say so.
// Different ROWIDs decide only around a key change: elsewhere the row may have moved.
func (u *keyUse) mayContinue(hold []keyUse) bool {
	last := &hold[len(hold)-1]
	if last.after != 0 && u.before != 0 && last.after != u.before {
		return false
	}
	return u.rowID == 0 || last.rowID == 0 || !u.moved && !hold[0].moved
}

// plan works out who waits for whom.
func (o *keyOrder) plan() {
	slices.SortFunc(o.uses, func(a, b keyUse) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.index, b.index)) })
	for rest := o.uses; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].key == rest[0].key {
			n++
		}
		if n > 1 {
			o.planKey(rest[:n])
		}
		rest = rest[n:]
	}
	o.uses = nil
}

// planKey gives each row's hold on one key a turn: first the row that held it before the transaction,
// then the others in the order in which they give it up. A turn begins when the one before has ended.
func (o *keyOrder) planKey(uses []keyUse) {
	var turns, holders [][]keyUse
	free := int32(-1) // the statement after which the key is free
	for _, use := range uses {
		own := slices.IndexFunc(holders, func(h []keyUse) bool { return use.rowID != 0 && h[len(h)-1].rowID == use.rowID })
		if own < 0 {
			own = slices.IndexFunc(holders, func(h []keyUse) bool { return use.mayContinue(h) })
		}
		switch {
		case use.op == 'c':
			holders = append(holders, []keyUse{use})
		case own < 0 && use.op == 'd' && free < 0:
			free = use.index
		case own < 0:
		case use.op == 'u':
			holders[own] = append(holders[own], use)
		default:
			turns = append(turns, append(holders[own], use))
			holders = slices.Delete(holders, own, own+1)
		}
	}
	for turn, hold := range append(turns, holders...) {
		for _, use := range hold {
			if use.index < free {
				put(&o.waits, eventID{use.index, use.op == 'd'}, keyWait{free, int32(turn)})
			} else if use.op == 'd' {
				free = use.index
			}
		}
	}
}

// pass hands on an event, or holds it back, and then hands on those that waited for it.
func (o *keyOrder) pass(e *event, visit func(*event) error) error {
	index := int32(e.index)
	if w, waits := o.waits[eventID{index, e.op == 'd'}]; waits {
		if o.bytes += heldSize(e); o.bytes > o.limit {
			return fault.BufferExhausted.Errorf("rows of %s that wait for their keys to come free need more than %s of `buffer.memory`", e.table.Name, byteSize(o.limit))
		}
		kept := heldEvent{*e, w.turn}
		kept.rowID, kept.before, kept.after = bytes.Clone(e.rowID), e.before.clone(), e.after.clone()
		put(&o.held, w.until, append(o.held[w.until], kept))
		return nil
	}
	if err := visit(e); err != nil || e.op != 'd' {
		return err
	}
	waiting := o.held[index]
	delete(o.held, index)
	slices.SortStableFunc(waiting, func(a, b heldEvent) int { return cmp.Compare(a.turn, b.turn) })
	for i := range waiting {
		o.bytes -= heldSize(&waiting[i].event)
		if err := visit(&waiting[i].event); err != nil {
			return err
		}
	}
	return nil
}

func heldSize(e *event) int64 {
	return int64(smallItem + e.before.size() + e.after.size() + 24*(len(e.before)+len(e.after)))
}
