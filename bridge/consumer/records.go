package consumer

import (
	"cmp"
	"context"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/redobridge/redobridge/internal/event"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/pulsar/read"
	"github.com/redobridge/redobridge/internal/pulsar/wire"
)

// record is a message of the transaction topic.
type record struct {
	*event.Record
	id        wire.MessageID
	published time.Time
}

// recordReader reads the transaction topic, and lets no seq go missing.
type recordReader struct {
	broker   *read.Broker
	topic    string
	prefetch int
	reader   *read.Partition
	// done is the last seq handed out. Until a resumed session has read a record, it is only an upper bound.
	done     uint64
	resuming *resumePoint
	// lookedBack is set while a search from the oldest record has yet to find the seq after done.
	lookedBack bool
	again      *record
	// err is the error that a message has caused. Reading on would pass over that message.
	err error
}

func (rs *recordReader) openAt(ctx context.Context, id wire.MessageID) error {
	return rs.open(ctx, read.Options{From: id})
}

func (rs *recordReader) open(ctx context.Context, from read.Options) error {
	from.Prefetch = rs.prefetch
	reader, err := rs.broker.Subscribe(ctx, rs.topic, from)
	if err != nil {
		return err
	}
	if rs.reader != nil {
		rs.reader.Close()
	}
	rs.reader = reader
	return nil
}

var oldest = wire.MessageID{Ledger: -1, Entry: -1}

// resume goes on after the last record that Pulsar knows to be acknowledged.
func (rs *recordReader) resume(ctx context.Context, from resumePoint) error {
	rs.done, rs.resuming = from.atMost, &from
	return rs.openAt(ctx, from.position())
}

func (rs *recordReader) startAfter(ctx context.Context, seq uint64, from resumePoint) error {
	last, err := rs.last(ctx)
	if err != nil {
		return err
	}
	if seq > last.Seq && last.Seq > 0 {
		return fault.ReaderMisuse.Errorf("the stored seq is %d, and %s ends at %d: it is another pipeline's, or the topic was made anew", seq, rs.topic, last.Seq)
	}
	rs.done = seq
	switch {
	case seq == last.Seq:
		return rs.openAt(ctx, last.id)
	case from.position().Compare(last.id) < 0:
		return rs.openAt(ctx, from.position())
	default: // the application is behind its own acknowledgements
		return rs.openAt(ctx, oldest)
	}
}

// startAt makes a seq the first. It is looked for from a time on, and if that was too late, from the oldest record.
func (rs *recordReader) startAt(ctx context.Context, seq uint64, since time.Time) error {
	rs.done = seq - 1
	return rs.open(ctx, read.Options{Since: since})
}

// startAtEnd returns the record that it starts after, as last does.
func (rs *recordReader) startAtEnd(ctx context.Context) (record, error) {
	last, err := rs.last(ctx)
	if err != nil {
		return last, err
	}
	rs.done = last.Seq
	if last.Seq == 0 { // retention may have emptied the topic, so any seq may come first
		rs.done, rs.resuming = anySeq, &resumePoint{}
	}
	return last, rs.openAt(ctx, last.id)
}

const anySeq = 1 << 63

// last returns the newest record, or one of seq 0 if there is none.
func (rs *recordReader) last(ctx context.Context) (record, error) {
	m, err := rs.broker.Last(ctx, rs.topic)
	if err != nil || m == nil {
		return record{Record: &event.Record{}, id: oldest}, err
	}
	return rs.parse(m)
}

func (rs *recordReader) parse(m pulsar.Message) (record, error) {
	parsed, err := event.ParseRecord(m.Payload())
	if err != nil {
		return record{}, fault.ForeignMessage.Errorf("message %v of %s: %w", m.ID(), rs.topic, err)
	}
	return record{parsed, read.EntryOf(m.ID()), m.PublishTime()}, nil
}

// confirms reports whether a later Pulsar transaction proves that all of a record's messages were committed.
func (rs *recordReader) confirms(ctx context.Context, r record) (bool, error) {
	newest, err := rs.broker.NewestCommit(ctx, rs.topic)
	return r.id.Compare(newest) < 0, err
}

func (rs *recordReader) putBack(r record) { rs.again = &r }

// next returns the record after the last one handed out, or a repeat of one that is done with.
func (rs *recordReader) next(ctx context.Context) (r record, repeat bool, err error) {
	if again := rs.again; again != nil {
		rs.again = nil
		return *again, false, nil
	}
	for rs.err == nil {
		if came, err := read.Await(ctx, time.Hour, rs.reader); err != nil {
			return r, false, cmp.Or(ctx.Err(), err)
		} else if !came {
			continue
		}
		m := rs.reader.Peek()
		rs.reader.Pop()
		if rs.resuming != nil && read.EntryOf(m.ID()).Compare(rs.resuming.position()) <= 0 {
			continue
		}
		r, rs.err = rs.parse(m)
		if rs.err != nil {
			break
		}
		if rs.resuming != nil && r.Seq <= rs.done+1 {
			rs.done, rs.resuming = r.Seq-1, nil
		}
		switch {
		case r.Seq <= rs.done:
			return r, true, nil
		case r.Seq == rs.done+1:
			rs.done, rs.lookedBack = r.Seq, false
			return r, false, nil
		case rs.lookedBack || rs.resuming != nil:
			rs.err = gap(rs.topic, rs.done+1, r.Seq-1)
		default: // the start was too late
			rs.err, rs.lookedBack = rs.openAt(ctx, oldest), true
		}
	}
	return r, false, rs.err
}

// resumePoint is where a named session stands in the transaction topic.
type resumePoint struct {
	// acked is the last record acknowledged, if known is set.
	acked wire.MessageID
	known bool
	// atMost is stored before each acknowledgement. If the subscription is past it, something else has moved it.
	atMost uint64
}

func (b resumePoint) position() wire.MessageID {
	if !b.known {
		return oldest
	}
	return b.acked
}
