package io.github.redobridge.reader;

import io.github.redobridge.error.ErrorCode;
import io.github.redobridge.error.GapException;
import io.github.redobridge.internal.pulsar.Broker;
import io.github.redobridge.internal.pulsar.Entry;
import io.github.redobridge.internal.pulsar.Partition;
import io.github.redobridge.internal.pulsar.Scan;
import io.github.redobridge.internal.pulsar.Start;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Reads the transaction topic, and lets no seq go missing. */
final class RecordReader {
    private static final long ANY_SEQ = Long.MAX_VALUE - 1;

    private final Broker broker;
    private final String topic;
    private final int prefetch;
    private Partition partition;

    /** The last seq handed out. While {@link #resumingAfter} is set, it is only an upper bound. */
    private long done;

    private Entry resumingAfter;

    /** Set while a search from the oldest record has yet to find the seq after {@link #done}. */
    private boolean lookedBack;

    /** The last record that {@link #confirms} was asked about, and its Pulsar transaction. */
    private long doubtedSeq;

    private String doubtedTransaction;

    RecordReader(Broker broker, SessionConfig config) {
        this.broker = broker;
        topic = config.transactionTopic();
        prefetch = config.prefetch > 0 ? config.prefetch : Prefetch.DEFAULT;
    }

    /** Goes on after the last record that Pulsar knows to be acknowledged. */
    void resume(ResumePoint from) {
        done = from.atMost();
        resumingAfter = from.acknowledged();
        openAt(from.acknowledged());
    }

    void startAfter(long seq, ResumePoint from) {
        Optional<TransactionRecord> last = last();
        long lastSeq = last.map(TransactionRecord::seq).orElse(0L);
        Entry lastEntry = last.map(TransactionRecord::entry).orElse(Entry.OLDEST);
        if (seq < 0 || seq > lastSeq && lastSeq > 0) {
            throw ErrorCode.MISUSE.exception(
                    "the stored seq is %d, and %s ends at %d: it is another pipeline's,"
                            + " or the topic was made anew",
                    seq, topic, lastSeq);
        }
        done = seq;
        if (seq == lastSeq) {
            openAt(lastEntry);
        } else { // the application may be behind its own acknowledgements
            openAt(lastEntry.isAfter(from.acknowledged()) ? from.acknowledged() : Entry.OLDEST);
        }
    }

    /** Makes a seq the first. If the start was too late for it, it is sought from the oldest. */
    void startAt(long seq, Start start) {
        done = seq - 1;
        open(start);
    }

    /** Returns the last seq that is done with, as far as that is known. */
    long done() {
        return done == ANY_SEQ ? 0 : done;
    }

    /** Returns the record that it starts after, if the topic has any. */
    Optional<TransactionRecord> startAtEnd() {
        Optional<TransactionRecord> last = last();
        if (last.isPresent()) {
            done = last.get().seq();
            openAt(last.get().entry());
        } else { // retention may have emptied the topic, so any seq may come first
            resume(new ResumePoint(Entry.OLDEST, ANY_SEQ));
        }
        return last;
    }

    private void openAt(Entry entry) {
        open(Start.at(entry));
    }

    private void open(Start start) {
        var opened = new Partition(broker, topic, null, start, prefetch);
        if (partition != null) {
            partition.close();
        }
        partition = opened;
    }

    /** Finds the gap that no later record can show, because the topic has none. */
    void requireSomeUpTo(long published) {
        if (done < published && broker.admin().blockedAfter(topic).isEmpty() && last().isEmpty()) {
            throw new GapException(topic, done + 1, published);
        }
    }

    private Optional<TransactionRecord> last() {
        return Scan.last(broker, topic).map(TransactionRecord::parse);
    }

    /**
     * Tells whether a later Pulsar transaction is visible. The pipeline commits one only when the
     * one before is visible on every partition, so all of the record's messages have been
     * committed.
     */
    boolean confirms(TransactionRecord record) {
        Entry last = last().map(TransactionRecord::entry).orElse(Entry.OLDEST);
        if (!last.isAfter(record.entry())) {
            return false;
        }
        if (doubtedSeq != record.seq()) {
            // If retention has removed the record, a transaction later than the last proves as
            // much.
            boolean kept = broker.admin().storage(topic).lastUpTo(record.entry()).isPresent();
            doubtedTransaction = broker.admin().transactionOf(topic, kept ? record.entry() : last);
            doubtedSeq = record.seq();
        }
        return !broker.admin().transactionOf(topic, last).equals(doubtedTransaction);
    }

    /**
     * Returns the record after the last one handed out, or null if it has not come within the
     * limit. A record that causes an exception is not taken, so that no call passes over it.
     *
     * @param repeats is given the records that are done with already
     */
    TransactionRecord next(Duration limit, Consumer<TransactionRecord> repeats) {
        while (partition.peek() != null
                || Partition.await(broker.waiter(), limit, List.of(partition))) {
            broker.waiter().check();
            if (resumingAfter != null
                    && !Entry.of(partition.peek().getMessageId()).isAfter(resumingAfter)) {
                partition.pop();
                continue;
            }
            TransactionRecord record = TransactionRecord.parse(partition.peek());
            if (resumingAfter != null && record.seq() <= done + 1) {
                done = record.seq() - 1;
                resumingAfter = null;
            }
            if (record.seq() <= done) {
                partition.pop();
                repeats.accept(record);
            } else if (record.seq() == done + 1) {
                partition.pop();
                done++;
                lookedBack = false;
                return record;
            } else if (lookedBack || resumingAfter != null) {
                throw new GapException(topic, done + 1, record.seq() - 1);
            } else { // the start was too late
                openAt(Entry.OLDEST);
                lookedBack = true;
            }
        }
        return null;
    }
}
