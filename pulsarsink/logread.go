package pulsarsink

import (
	"context"
	"errors"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/backoff"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/pulsar/wire"
)

const (
	// suspectAfter is how long Read waits for a record before it suspects that an aborted transaction blocks the log.
	suspectAfter = 2 * time.Second
	// readAhead is how many records a reader holds, of at most maxRecord bytes each.
	readAhead = 64
)

// errRecordMoved says that a log no longer holds the record that a read was to begin with.
var errRecordMoved = errors.New("the record is not where it was")

// errDisconnected ends a read, because pulsar-client-go would resume it a record too early or too late.
var errDisconnected = errors.New("the reader lost its connection")

var errReaderSilent = errors.New("the reader got no answer in time")

// logReader is one pass over a log.
type logReader struct {
	logs *logSet
	log  bridge.Log
	// peek ends the pass at the last record that was visible when it began.
	peek  bool
	visit bridge.Visit
}

func (r logReader) run(ctx context.Context, from bridge.MessageID) error {
	if r.logs.writer(r.log) == nil {
		// A reader would make the broker create the topic, with no policies.
		name := r.logs.config.logName(r.log)
		partitions, exists, err := r.logs.wire.Partitions(ctx, name)
		switch {
		case err != nil:
			return err
		case !exists && r.peek:
			return nil
		case !exists:
			return fault.Internal.Errorf("%s was read before it was created", name)
		case partitions > 0:
			return partitionedError(name, partitions)
		}
	}
	if start, ok := parseRecordID(from); ok {
		if err := r.pass(ctx, &start); !errors.Is(err, errRecordMoved) {
			return err
		}
	}
	return r.pass(ctx, nil)
}

// pass reads from a record on, or from the oldest if start is nil.
func (r logReader) pass(ctx context.Context, start *recordID) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	broken := r.logs.Broken()
	defer context.AfterFunc(broken, func() { cancel(context.Cause(broken)) })()

	last, err := r.lastPosition(ctx)
	switch {
	case err != nil:
		return wire.Fault(err, "reading %s", r.logs.config.logName(r.log))
	case start != nil && start.position.Compare(last) > 0:
		return errRecordMoved
	case r.peek && last.Entry < 0:
		return nil
	}
	reader, err := r.open(ctx, start, func() { cancel(errDisconnected) })
	if err != nil {
		return wire.Fault(err, "reading %s", r.logs.config.logName(r.log))
	}
	for {
		message, err := r.next(ctx, reader)
		if err != nil {
			return wire.Fault(err, "reading %s", r.logs.config.logName(r.log))
		}
		if message == nil {
			return nil
		}
		id := recordID{positionOf(message.ID()), checksumOf(message.Payload())}
		if start != nil && id != *start {
			return errRecordMoved
		}
		start = nil
		more, err := r.visit(id.encode(), message.Payload())
		// The broker's last id can be a commit behind. Only a peek at the control log trusts it, to save a takeover the wait.
		if err != nil || !more || r.peek && r.log == bridge.ControlLog && id.position.Compare(last) >= 0 {
			return err
		}
	}
}

func positionOf(id pulsar.MessageID) wire.MessageID {
	return wire.MessageID{Ledger: id.LedgerID(), Entry: id.EntryID()}
}

// open returns a reader that lasts until ctx ends. It calls disconnected before each reconnection.
func (r logReader) open(ctx context.Context, start *recordID, disconnected func()) (pulsar.Reader, error) {
	options := r.options()
	if start != nil {
		options.StartMessageID, options.StartMessageIDInclusive = pulsar.NewMessageID(start.position.Ledger, start.position.Entry, -1, 0), true
	}
	// Asking for a policy is the only sign of a reconnection that pulsar-client-go gives.
	options.BackoffPolicyFunc = func() backoff.Policy {
		disconnected()
		return backoff.NewDefaultBackoff()
	}
	return withReader(ctx, r.logs.connection, options, func(reader pulsar.Reader) (pulsar.Reader, error) { return reader, nil })
}

func (r logReader) options() pulsar.ReaderOptions {
	return pulsar.ReaderOptions{
		Topic: r.logs.config.logName(r.log), StartMessageID: pulsar.EarliestMessageID(), ReceiverQueueSize: readAhead,
		SubscriptionRolePrefix: r.logs.config.logSubscription(),
	}
}

// lastPosition asks the broker only if it must: its answer is stale while a transaction is open.
// The question needs a reader of its own, since it too asks for a backoff policy.
func (r logReader) lastPosition(ctx context.Context) (wire.MessageID, error) {
	if producer := r.logs.writer(r.log); producer != nil && !r.peek {
		return producer.Last(), nil
	}
	ctx, closeReader := context.WithCancel(ctx)
	defer closeReader()
	options := r.options()
	options.ReceiverQueueSize = 1
	id, err := withReader(ctx, r.logs.connection, options, pulsar.Reader.GetLastMessageID)
	if err != nil {
		return wire.MessageID{}, err
	}
	return positionOf(id), nil
}

// withReader returns what use makes of a new reader, which lasts until ctx ends.
// pulsar-client-go opens, asks and closes readers without a context, so a task of the session's does all three.
func withReader[T any](ctx context.Context, c *connection, options pulsar.ReaderOptions, use func(pulsar.Reader) (T, error)) (T, error) {
	var (
		result, none T
		done         = make(chan error, 1)
	)
	err := c.spawn(func() {
		reader, err := c.readers.CreateReader(options)
		if err == nil {
			defer reader.Close()
			result, err = use(reader)
		}
		done <- err
		<-ctx.Done()
	})
	if err != nil {
		return none, err
	}
	select {
	case err := <-done:
		return result, err
	// The client's own timeouts, for opening and for asking, do not run out while it tries to reconnect.
	case <-time.After(2 * c.config.Connection.Timeout):
		return none, errReaderSilent
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// next returns nil if a peek has waited long enough for another record.
func (r logReader) next(ctx context.Context, reader pulsar.Reader) (pulsar.Message, error) {
	patience := suspectAfter
	if r.peek {
		patience = r.logs.config.Connection.Timeout / 6
	}
	for {
		brief, cancel := context.WithTimeout(ctx, patience)
		message, err := reader.Next(brief)
		cancel()
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case !errors.Is(err, context.DeadlineExceeded):
			return message, err
		case r.peek:
			return nil, nil
		case r.logs.writer(r.log) != nil:
			if err := r.logs.wire.Unblock(ctx, r.logs.config.logName(r.log)); err != nil {
				return nil, err
			}
		}
	}
}
