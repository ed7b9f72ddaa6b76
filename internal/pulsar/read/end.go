package read

import (
	"context"
	"time"

	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/pulsar/conn"
	"github.com/redobridge/redobridge/internal/pulsar/wire"
)

const (
	// stall is how long a broker may neither deliver nor pass over an entry that it has.
	stall = 2 * time.Minute
	// replaceAfter is when such a broker gets a new consumer. It can stop serving a subscription for good, while it
	// serves new ones (apache/pulsar issues 24697 and 26164).
	replaceAfter = 5 * time.Second
	// A reader that nears the end asks how far its cursor has come, after pauses that grow between these two.
	shortestPause, longestPause = 4 * time.Millisecond, 500 * time.Millisecond
	// suspectAfter is the pause from which it also asks whether an open transaction is in the way.
	suspectAfter = 50 * time.Millisecond
)

// end is where a partition ended when FindEnd asked.
//
// GetLastMessageId would name the last committed message, but it walks back over aborted entries one at a time, which
// can take many minutes, and its answer can be stale. So this is the last stored entry of any kind. The broker itself
// acknowledges markers and aborted entries as it passes over them. A cursor whose reader has acknowledged all that
// it received therefore reaches the end exactly when there is nothing left to deliver.
type end struct {
	entry wire.MessageID
	// pending is set until the cursor is known to have reached the entry.
	pending bool
	// blocked is set if the entry was moved back to the last before an open transaction.
	blocked bool
}

// FindEnd notes where the partition ends now, for More.
func (p *Partition) FindEnd(ctx context.Context) error {
	s, err := p.broker.storage(ctx, p.Name)
	if err == nil {
		p.end = end{entry: s.LastConfirmedEntry.MessageID}
		p.end.pending = !p.reachedEnd(s)
	}
	return err
}

// More waits until there is a message to Peek at that was visible at FindEnd, or until it is certain that there is none.
// It is not for a durable subscription, whose acknowledgements are the caller's.
func (p *Partition) More(ctx context.Context) (bool, error) {
	var (
		cursor   wire.MessageID
		replaced bool
	)
	for pause, moved := shortestPause, time.Now(); ; pause = min(2*pause, longestPause) {
		if m := p.Peek(); m != nil {
			return EntryOf(m.ID()).Compare(p.end.entry) <= 0, context.Cause(ctx)
		}
		if !p.end.pending {
			return false, nil
		}
		came, err := Await(ctx, pause, p)
		if err != nil {
			return false, err
		}
		if came {
			continue
		}
		now, err := p.checkEnd(ctx, pause >= suspectAfter)
		switch {
		case err != nil && !isOutage(err):
			return false, err
		case now.Compare(cursor) > 0:
			cursor, moved = now, time.Now()
		case time.Since(moved) > replaceAfter && !replaced: // only once, so that a broker which is just slow can finish
			p.consumer.Load().lose()
			cursor, replaced = wire.MessageID{}, true
		case time.Since(moved) > stall && err != nil:
			return false, err
		case time.Since(moved) > stall:
			return false, fault.BrokerDown.Errorf("the broker has more entries on %s, and has read none for %v", p.Name, stall)
		}
	}
}

// checkEnd acknowledges all that has been received, and asks how far the cursor has come.
func (p *Partition) checkEnd(ctx context.Context, mayBeBlocked bool) (cursor wire.MessageID, err error) {
	if p.newest != nil {
		_ = p.AckThrough(p.newest) // it fails on a lost consumer, whose successor begins after that message
	}
	if mayBeBlocked {
		// A broker without transactions refuses the question, and has none open.
		buffer, err := p.broker.Admin.TransactionBuffer(ctx, p.broker.FullName(p.Name))
		var visible conn.Position
		if err == nil && buffer.Recovered() && buffer.Open > 0 &&
			visible.UnmarshalText([]byte(buffer.MaxReadPosition)) == nil && visible.Compare(p.end.entry) < 0 {
			p.end.entry, p.end.blocked = visible.MessageID, true
		}
	}
	s, err := p.broker.storage(ctx, p.Name)
	if err != nil {
		return cursor, err
	}
	p.end.pending = !p.reachedEnd(s)
	cursor, _ = s.acknowledged(p.consumer.Load().subscription)
	return cursor, nil
}

func (p *Partition) reachedEnd(s storage) bool {
	last, found := s.lastEntryUpTo(p.end.entry)
	cursor, attached := s.acknowledged(p.consumer.Load().subscription)
	return !found || attached && cursor.Compare(last) >= 0
}

// Outcome is what Drain found. Of several partitions' outcomes, the greatest holds for them all.
type Outcome int

// The outcomes.
const (
	Drained Outcome = iota // every committed message has been taken, and no transaction is open
	Blocked                // every visible message has been taken, and an open transaction hides what follows
	Unread                 // there is a message to take, or one is on its way
)

// Drain finds out whether partitions hold a message that has not been taken. It waits while the broker passes over
// aborted entries.
func Drain(ctx context.Context, partitions ...*Partition) (Outcome, error) {
	all := Drained
	for _, p := range partitions {
		outcome, err := p.drain(ctx)
		if all = max(all, outcome); all == Unread || err != nil {
			return all, err
		}
	}
	return all, nil
}

func (p *Partition) drain(ctx context.Context) (Outcome, error) {
	if p.Peek() != nil {
		return Unread, nil
	}
	if p.options.Subscription != "" {
		return p.drainCopy(ctx)
	}
	if err := p.FindEnd(ctx); err != nil {
		return Unread, err
	}
	switch _, err := p.More(ctx); {
	case err != nil || p.Peek() != nil:
		return Unread, err
	case p.end.blocked:
		return Blocked, nil
	default:
		return Drained, nil
	}
}

// drainCopy drains a non-durable reader that stands where a durable one does, and may acknowledge freely.
func (p *Partition) drainCopy(ctx context.Context) (Outcome, error) {
	s, err := p.broker.storage(ctx, p.Name)
	if err != nil {
		return Unread, err
	}
	twin := &Partition{Name: p.Name, broker: p.broker, options: Options{Prefetch: 10}, newest: p.newest}
	if acked, found := s.acknowledged(p.options.Subscription); found && (p.newest == nil || acked.Compare(EntryOf(p.newest)) >= 0) {
		twin.newest, twin.options.From = nil, wire.MessageID{Ledger: acked.Ledger, Entry: acked.Entry + 1}
	}
	if err := twin.connect(ctx); err != nil {
		return Unread, err
	}
	defer twin.Close()
	return twin.drain(ctx)
}
