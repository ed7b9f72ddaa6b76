// Package backlog measures how far a pipeline's readers are behind. A reader is a durable subscription to the
// transaction topic, and stands before the first record that it has not acknowledged.
//
// Pulsar's own backlog figures would not do, since they count transaction markers and aborted records too.
package backlog

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"golang.org/x/sync/errgroup"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/event"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/pulsar/read"
	"github.com/redobridge/redobridge/internal/pulsar/wire"
)

// readsAtOnce limits the short-lived consumers that a measurement has on the topic.
const readsAtOnce = 4

// Reader says how far one reader has come.
type Reader struct {
	// Name is its subscription's.
	Name      string
	Connected bool
	// Seq is the last that it has acknowledged, and Behind counts the later ones.
	Seq    bridge.Seq
	Behind uint64
	// WaitingSince is when the record after Seq was published. It is zero if there is none, or if Pulsar has removed it.
	WaitingSince time.Time
}

// Meter measures the readers of one pipeline, for which its role needs only the permission to consume.
// One goroutine at a time uses it.
type Meter struct {
	broker *read.Broker
	topic  string
	// unread has what the last measurement found after each position, so that only a reader that moves costs a read.
	unread map[wire.MessageID]*record
	// newest is the seq that the last measurement was given.
	newest bridge.Seq
}

// record is the first after a position. Its seq is 0 if there was none.
type record struct {
	seq       bridge.Seq
	published time.Time
}

// NewMeter makes no request. The broker stays the caller's to close.
func NewMeter(broker *read.Broker, pipeline string) *Meter {
	return &Meter{broker: broker, topic: pipeline + "." + event.TransactionTopic}
}

// Measure lists the readers by name. newest is a seq that was published before the call.
func (m *Meter) Measure(ctx context.Context, newest bridge.Seq) ([]Reader, error) {
	subscriptions, err := m.broker.Subscriptions(ctx, m.topic)
	if fault.Is(err, fault.TopicDeleted) && newest == 0 {
		return nil, nil // the topic comes with the first record
	}
	if err == nil {
		err = m.findUnread(ctx, subscriptions, newest)
	}
	if err != nil {
		return nil, err
	}
	var readers []Reader
	for _, s := range subscriptions {
		readers = append(readers, place(s, *m.unread[s.Acked], newest))
	}
	slices.SortFunc(readers, func(a, b Reader) int { return cmp.Compare(a.Name, b.Name) })
	return readers, nil
}

// findUnread brings unread up to date.
func (m *Meter) findUnread(ctx context.Context, subscriptions []read.Subscription, newest bridge.Seq) error {
	unread := map[wire.MessageID]*record{}
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(readsAtOnce)
	for _, s := range subscriptions {
		if unread[s.Acked] != nil {
			continue
		}
		if known := m.unread[s.Acked]; known != nil && (known.seq > 0 || newest == m.newest) {
			unread[s.Acked] = known
			continue
		}
		next := &record{}
		unread[s.Acked] = next
		reads.Go(func() (err error) {
			*next, err = m.recordAfter(ctx, s.Acked)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	m.unread, m.newest = unread, newest
	return nil
}

// recordAfter returns the first visible record after an entry, or the zero record if there is none.
func (m *Meter) recordAfter(ctx context.Context, entry wire.MessageID) (first record, _ error) {
	if err := ctx.Err(); err != nil {
		return record{}, err
	}
	entry.Entry++
	err := m.broker.Scan(ctx, m.topic, read.Options{From: entry, Prefetch: 10}, func(message pulsar.Message) (more bool, _ error) {
		parsed, err := event.ParseRecord(message.Payload())
		if err != nil {
			return false, fault.ForeignMessage.Errorf("message %v of %s: %w", message.ID(), m.topic, err)
		}
		first = record{bridge.Seq(parsed.Seq), message.PublishTime()}
		return false, nil
	})
	return first, err
}

// place finds a subscription's seq from the first record that it has not acknowledged.
func place(s read.Subscription, next record, newest bridge.Seq) Reader {
	r := Reader{Name: s.Name, Connected: s.Connected, Seq: newest}
	if next.seq > 0 {
		r.Seq, r.WaitingSince = next.seq-1, next.published
	}
	// A session stores its seq before it acknowledges. If that is lower, a TTL, a quota or an operator has moved it on.
	if stored, err := strconv.ParseUint(s.Properties[event.SessionSeqProperty], 10, 64); err == nil && bridge.Seq(stored) < r.Seq {
		r.Seq, r.WaitingSince = bridge.Seq(stored), time.Time{}
	}
	r.Behind = uint64(max(newest, next.seq) - r.Seq)
	return r
}
