package consumer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/redobridge/redobridge/internal/event"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/pulsar/read"
)

// Session reads one pipeline. It and its batches are for one goroutine at a time.
type Session struct {
	*connection
	records *recordReader
	topics  map[string]*topicReader
	// backfill is the one that the application's copy began with, or 0.
	backfill uint64
	// layouts is nil until the application asks for one.
	layouts *layoutReader
	// open is the batch that the application holds, and used the topic readers that it has read from.
	open *Batch
	used []*topicReader
	// acks is reused by takenMessages.
	acks []partitionAck
}

// Open starts a session. While another reader holds its name, it waits: the two never share.
// The context governs only the opening.
func Open(ctx context.Context, config Config) (*Session, error) {
	config = config.withDefaults()
	if err := config.validate(); err != nil {
		return nil, err
	}
	config.Name = config.subscriptionName()
	broker, err := read.Connect(ctx, config.connection(), config.Namespace, config.Pipeline)
	if err != nil {
		return nil, err
	}
	s := &Session{connection: &connection{config: config, broker: broker}, topics: map[string]*topicReader{}}
	s.records = &recordReader{broker: broker, topic: config.Pipeline + "." + event.TransactionTopic, prefetch: config.Prefetch}
	if err := s.start(ctx); err != nil {
		_ = s.Close() // nothing has been committed
		return nil, err
	}
	return s, nil
}

func (s *Session) start(ctx context.Context) (err error) {
	var from resumePoint
	if s.config.Name != "" {
		if s.subscription, err = acquire(ctx, s.broker, s.records.topic, s.config); err != nil {
			return err
		}
		from = s.subscription.found
	}
	switch {
	case s.config.Latest:
		last, err := s.records.startAtEnd(ctx)
		if err == nil && s.subscription != nil && last.Seq > 0 {
			// What is skipped would otherwise count as the session's lag.
			s.subscription.advance(last, nil)
			s.subscription.ack()
		}
		return err
	case !s.config.Since.IsZero():
		return s.records.startSince(ctx, s.config.Since)
	case s.config.After != nil || s.config.Resume != nil:
		stored, err := s.config.storedPosition(ctx)
		if err != nil {
			return fmt.Errorf("reading the stored position: %w", err)
		}
		if stored.Seq == 0 && s.config.FromBackfill {
			return s.startAtBackfill(ctx)
		}
		s.backfill = stored.Backfill
		return s.records.startAfter(ctx, stored.Seq, from)
	case s.config.FromBackfill:
		return s.startAtBackfill(ctx)
	default:
		return s.records.resume(ctx, from)
	}
}

// storedPosition asks Resume or After, whichever is set.
func (c *Config) storedPosition(ctx context.Context) (Position, error) {
	if c.Resume != nil {
		return c.Resume(ctx)
	}
	seq, err := c.After(ctx)
	return Position{Seq: seq}, err
}

// Next waits for the next batch. The previous one must have been committed or rolled back.
// If ctx ends first, the session stays usable.
func (s *Session) Next(ctx context.Context) (*Batch, error) {
	if s.open != nil {
		return nil, fault.ReaderMisuse.Errorf("Next was called before seq %d was committed or rolled back", s.open.Seq)
	}
	for {
		if err := s.explain(ctx.Err()); err != nil {
			return nil, err
		}
		r, repeat, err := s.records.next(ctx)
		if err != nil {
			return nil, s.explain(err)
		}
		if repeat {
			if s.subscription != nil {
				s.subscription.advance(r, nil)
			}
			continue
		}
		if r.Abandoned && s.startedFrom(r.Backfill) {
			s.records.putBack(r)
			return nil, fault.BackfillAbandoned.Errorf("%w at seq %d, so its tables lack rows", ErrBackfillAbandoned, r.Seq)
		}
		b := s.newBatch(r)
		s.open = b
		if b.Kind == DDL {
			if b.Schema, err = s.schemaChange(ctx, r); err != nil {
				b.Rollback()
				return nil, s.explain(err)
			}
		}
		if b.wanted() {
			return b, nil
		}
		if err := b.Commit(ctx); err != nil {
			return nil, err
		}
	}
}

// Behind reports whether a later batch has arrived already. It does not ask the broker.
func (s *Session) Behind() bool { return s.records.again != nil || s.records.reader.Peek() != nil }

// Await is Behind, but waits up to limit for a batch. A backlog arrives in bursts, and Behind is false between them.
func (s *Session) Await(ctx context.Context, limit time.Duration) bool {
	if s.Behind() {
		return true
	}
	came, _ := read.Await(ctx, limit, s.records.reader) // Next meets the error too
	return came
}

// Ack lets Pulsar forget the batches that have been committed. Only [Config.ManualAck] makes it necessary.
func (s *Session) Ack() {
	if s.subscription != nil {
		s.subscription.ack()
	}
}

// schemaChange reads a DDL record's message on the schema topic.
func (s *Session) schemaChange(ctx context.Context, r record) (*SchemaChange, error) {
	t := s.topicReader(s.config.Pipeline + "." + event.SchemaTopic)
	if err := s.openTopics(ctx); err != nil {
		return nil, err
	}
	part, err := t.find(ctx, r, 1)
	if err != nil {
		return nil, err
	}
	return schemaChangeOf(part.take().layout), nil
}

// topicReader returns a topic's reader, for the open batch to read from.
func (s *Session) topicReader(topic string) *topicReader {
	t := s.topics[topic]
	if t == nil {
		t = &topicReader{
			conn: s.connection, records: s.records, topic: topic,
			ofSchemas: topic == s.config.Pipeline+"."+event.SchemaTopic, sizes: map[string]int64{},
		}
		s.topics[topic] = t
	}
	if !t.inUse {
		t.inUse, s.used = true, append(s.used, t)
	}
	return t
}

// openTopics subscribes the open batch's closed readers. It does so concurrently, since each takes several round trips.
func (s *Session) openTopics(ctx context.Context) error {
	if !slices.ContainsFunc(s.used, (*topicReader).isClosed) {
		return nil // spares nearly every batch the group's allocations
	}
	var all errgroup.Group
	all.SetLimit(topicsAtOnce)
	for _, t := range s.used {
		if t.isClosed() {
			all.Go(func() error { return t.open(ctx, s.open.record) })
		}
	}
	return all.Wait()
}

// takenMessages returns the last message that the open batch has taken from each partition, and forgets them.
// The result is valid until the next call.
func (s *Session) takenMessages() []partitionAck {
	s.acks = s.acks[:0]
	for _, t := range s.used {
		for _, part := range t.partitions {
			if part.taken != nil {
				s.acks, part.taken = append(s.acks, partitionAck{part.Partition, part.taken}), nil
			}
		}
	}
	return s.acks
}

func (s *Session) endBatch() {
	for _, t := range s.used {
		t.inUse = false
	}
	s.used, s.open = s.used[:0], nil
}

// Close tells Pulsar what has been committed, and frees the session's name. An open batch will come again.
// After an error, so may some that were committed.
func (s *Session) Close() error {
	if s.closed {
		return nil
	}
	s.closed = true
	if s.subscription != nil {
		return s.subscription.release()
	}
	s.broker.Close()
	return nil
}
