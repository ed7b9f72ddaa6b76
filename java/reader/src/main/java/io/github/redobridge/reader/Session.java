package io.github.redobridge.reader;

import io.github.redobridge.error.ErrorCode;
import io.github.redobridge.error.WakeupException;
import io.github.redobridge.event.SchemaChange;
import io.github.redobridge.internal.pulsar.Broker;
import io.github.redobridge.internal.pulsar.Start;
import io.github.redobridge.reader.EventParser.Event;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * Reads one pipeline's batches, whole and in commit order.
 *
 * <pre>{@code
 * try (Session session = Session.open(config)) {
 *     while (true) {
 *         Batch batch = session.next();
 *         for (Change change : batch.changes()) {
 *             apply(change);
 *         }
 *         batch.commit();
 *     }
 * }
 * }</pre>
 *
 * <p>A batch that was not committed comes again, and after a crash so may the last few that were.
 * {@link SessionConfig#resumeAfter} rules that out.
 *
 * <p>A session and its batches are for one thread at a time, apart from {@link #wakeup}. Their
 * methods throw {@link io.github.redobridge.error.RedobridgeException}, and those that wait also
 * throw {@link WakeupException}.
 */
public final class Session implements AutoCloseable {
    private static final Duration LONG_WAIT = Duration.ofHours(1);

    private final SessionConfig config;
    private final Broker broker;
    private final Connection connection;
    private final TopicReader<SchemaRecord> schemaReader;
    private final Map<String, TopicReader<Event>> tableReaders = new HashMap<>();

    /** Null in a session that has no name. */
    private final Subscription subscription;

    /** What has been committed, and not passed to the subscription. */
    private Progress committed = new Progress();

    /** Null until the application asks for a layout. */
    private LayoutReader layoutReader;

    /** Null until the application asks for the status. */
    private ControlReader controlReader;

    /** The record of the batch that is open or comes next, and what its DDL did. */
    private TransactionRecord record;

    private SchemaChange schemaChange;
    private Batch open;
    private long seq;
    private long backfill;
    private boolean closed;

    private Session(SessionConfig config, Broker broker, Subscription subscription) {
        this.config = config;
        this.broker = broker;
        this.subscription = subscription;
        connection =
                new Connection(
                        config,
                        broker,
                        new RecordReader(broker, config),
                        subscription == null ? ResumePoint.NONE : subscription.found(),
                        new Prefetch(broker.admin(), config.prefetch));
        schemaReader =
                new TopicReader<>(
                        connection,
                        config.schemaTopic(),
                        message -> {
                            SchemaRecord parsed = SchemaRecord.parse(message);
                            return new TopicReader.Parsed<>(parsed.seq(), 1, parsed);
                        });
    }

    /**
     * Starts a session. While another reader holds its name, it waits: the two never share. An
     * interrupt ends that wait with CDC-8505.
     */
    public static Session open(SessionConfig settings) {
        SessionConfig config = settings.checkedCopy();
        var broker = new Broker(config.endpoint());
        Session session = null;
        try {
            String topic = config.transactionTopic();
            if (broker.admin().partitions(topic).isEmpty()) {
                throw ErrorCode.NO_PIPELINE.exception(
                        "there is no topic %s", broker.fullName(topic));
            }
            String name = config.subscription();
            session =
                    new Session(
                            config,
                            broker,
                            name == null ? null : new Subscription(broker, topic, name));
            session.start();
            return session;
        } catch (RuntimeException | Error e) {
            if (session == null) {
                broker.close();
            } else {
                session.close();
            }
            throw e;
        }
    }

    private void start() {
        RecordReader records = connection.records();
        Position stored = config.stored == null ? Position.START : config.stored.get();
        backfill = stored.backfill();
        if (config.fromBackfill && stored.seq() == 0) {
            Backfill newest = Backfill.newestWhole(broker, config);
            backfill = newest.id();
            records.startAt(
                    backfill, Start.since(newest.published().minus(TopicReader.SENDING_TIME)));
        } else if (config.stored != null) {
            records.startAfter(stored.seq(), connection.found());
        } else if (config.latest) {
            records.startAtEnd().ifPresent(this::skipThrough);
        } else {
            records.resume(connection.found());
        }
        seq = records.done();
    }

    /** Acknowledges what the session starts after, which would otherwise count as its lag. */
    private void skipThrough(TransactionRecord last) {
        if (subscription != null) {
            var skipped = new Progress();
            skipped.add(last);
            subscription.advance(skipped);
        }
    }

    /**
     * Returns how far the session has come: its start, or else the last batch that it has committed
     * or passed over. In a session on some tables, that moves on while those tables are idle.
     */
    public Position position() {
        return new Position(seq, backfill);
    }

    /** Waits for the next batch. The previous one must have been committed or rolled back. */
    public Batch next() {
        while (true) {
            Optional<Batch> batch = poll(LONG_WAIT);
            if (batch.isPresent()) {
                return batch.get();
            }
        }
    }

    /** Is {@link #next}, but gives up if the pipeline has published nothing within a time. */
    public Optional<Batch> poll(Duration timeout) {
        if (open != null) {
            throw ErrorCode.MISUSE.exception(
                    "seq %d has to be committed or rolled back before the next batch", open.seq());
        }
        for (long began = System.nanoTime(); ; ) {
            broker.waiter().check();
            if (record == null) {
                Duration left = timeout.minusNanos(System.nanoTime() - began);
                record = connection.records().next(left, this::advance);
            }
            if (record == null) {
                return Optional.empty();
            }
            if (record.isOf(backfill) && record.has("abandoned")) {
                throw ErrorCode.BACKFILL_ABANDONED.exception(
                        "the backfill that the reader started from was given up at seq %d",
                        record.seq());
            }
            if (record.kind() == Kind.DDL && schemaChange == null) {
                schemaReader.open(record);
                schemaChange = schemaReader.take(record, 1).change();
            }
            var changes = new ChangeStream(record, config, backfill, this::tableReader);
            if (changes.hasTables() || config.everyBatch || concernsTheSession()) {
                open = new Batch(this, record, schemaChange, changes);
                return Optional.of(open);
            }
            commit(changes);
        }
    }

    /** Judges a record that has no events in the session's tables. */
    private boolean concernsTheSession() {
        return switch (record.kindFor(backfill)) {
            case TRANSACTION, SNAPSHOT, BACKFILL -> config.tables.isEmpty();
            case RESET -> !record.isOf(backfill);
            case DDL ->
                    config.selects(schemaChange.layout().table())
                            || config.selects(
                                    schemaChange.layout().table().database(),
                                    schemaChange.renamedFrom());
            default -> true;
        };
    }

    /**
     * Returns what the pipeline's checkpoint says. The first call asks the broker, and reports a
     * gap if retention has emptied the transaction topic of batches that the session needs. Later
     * calls do not wait.
     */
    public PipelineStatus status() {
        if (controlReader == null) {
            var opened = new ControlReader(broker, config.pipeline + ".control");
            connection.records().requireSomeUpTo(opened.poll().seq());
            controlReader = opened;
        }
        return controlReader.poll();
    }

    /**
     * Makes the call that is waiting throw {@link WakeupException}, or else the next that waits or
     * polls. Any thread may call it.
     */
    public void wakeup() {
        broker.waiter().wakeup();
    }

    /**
     * Returns the batches that have been committed so far, to be acknowledged once they are stored.
     * Only {@link SessionConfig#manualAck} makes that necessary.
     */
    public Checkpoint checkpoint() {
        var progress = new Progress();
        progress.addAll(committed);
        return () -> {
            if (subscription != null) {
                subscription.advance(progress);
            }
        };
    }

    /**
     * Tells Pulsar what has been committed, and frees the session's name. An open batch will come
     * again. After an exception, so may some that were committed.
     */
    @Override
    public void close() {
        if (closed) {
            return;
        }
        closed = true;
        try (broker) {
            if (subscription != null) {
                subscription.release();
            }
        } finally {
            broker.waiter().fail(ErrorCode.MISUSE.exception("the session is closed"));
            open = null;
        }
    }

    private TopicReader<Event> tableReader(String topic) {
        return tableReaders.computeIfAbsent(
                topic,
                name -> new TopicReader<>(connection, name, new EventParser(broker.admin(), name)));
    }

    LayoutReader layoutReader(TransactionRecord at) {
        if (layoutReader == null) {
            if (subscription != null) { // it keeps what is published while the session is closed
                schemaReader.open(at);
            }
            layoutReader = new LayoutReader(connection);
        }
        return layoutReader;
    }

    void requireOpen(Batch batch) {
        broker.waiter().checkFailure();
        if (open != batch) {
            throw ErrorCode.MISUSE.exception(
                    "the batch of seq %d has ended, and was used again", batch.seq());
        }
    }

    void commit(ChangeStream changes) {
        changes.moveTakenTo(committed);
        schemaReader.moveTakenTo(committed);
        advance(record);
        seq = record.seq();
        record = null;
        schemaChange = null;
        open = null;
    }

    private void advance(TransactionRecord done) {
        committed.add(done);
        if (subscription != null && !config.manualAck) {
            subscription.advance(committed);
            committed = new Progress();
        }
    }

    /** Tells whether the batch was open. */
    boolean rollback(Batch batch) {
        if (open != batch) {
            return false;
        }
        open = null;
        return true;
    }
}
