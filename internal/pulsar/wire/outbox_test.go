package wire

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/pulsar/protocol"
	"github.com/redobridge/redobridge/internal/testbed/must"
)

func TestPartitionsAreRegisteredOnceAndBeforeTheirMessages(t *testing.T) {
	var (
		mu   sync.Mutex
		seen []protocol.Command
	)
	c := connect(t, Options{}, listen(t, func(_ *peer, cmd protocol.Command, _ *protocol.Fields) bool {
		mu.Lock()
		defer mu.Unlock()
		if cmd == protocol.CmdAddPartitionToTxn || cmd == protocol.CmdSend || cmd == protocol.CmdEndTxn {
			seen = append(seen, cmd)
		}
		return false
	}))
	ctx := t.Context()
	must.OK(t, c.ConnectCoordinators(ctx))
	a, b := open(t, c, "a"), open(t, c, "b")
	txn, err := c.Begin(ctx, time.Minute)
	must.OK(t, err)
	must.OK(t, errors.Join(txn.Send(ctx, a, &Message{}), txn.Send(ctx, b, &Message{}), txn.Flush(ctx), txn.Send(ctx, a, &Message{}), txn.Commit(ctx)))
	must.FailWith(t, txn.Send(ctx, a, &Message{}), fault.Internal)

	mu.Lock()
	defer mu.Unlock()
	if want := []protocol.Command{protocol.CmdAddPartitionToTxn, protocol.CmdSend, protocol.CmdSend, protocol.CmdSend, protocol.CmdEndTxn}; !slices.Equal(seen, want) {
		t.Errorf("the broker saw the commands %v, want %v", seen, want)
	}
}

func TestNothingCommitsAfterADoubtfulSend(t *testing.T) {
	for name, answer := range map[string]func(p *peer, producer, sequence uint64){
		"dropped as a duplicate": func(p *peer, producer, sequence uint64) { p.receipt(producer, sequence, MessageID{-1, -1}) },
		"a receipt out of turn":  func(p *peer, producer, sequence uint64) { p.receipt(producer, sequence+1, MessageID{1, 1}) },
		"a receipt with no id": func(p *peer, producer, _ uint64) {
			p.say(protocol.CmdSendReceipt, protocol.Builder{}.Uint(1, producer))
		},
		"an error": func(p *peer, producer, _ uint64) {
			p.say(protocol.CmdSendError, protocol.Builder{}.Uint(1, producer).Uint(3, 2))
		},
		"the producer is closed": func(p *peer, producer, _ uint64) {
			p.say(protocol.CmdCloseProducer, protocol.Builder{}.Uint(1, producer))
		},
		"the broker hangs up": func(p *peer, _, _ uint64) { p.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			var sends atomic.Int32
			c := connect(t, Options{}, listen(t, func(p *peer, cmd protocol.Command, f *protocol.Fields) bool {
				if cmd == protocol.CmdEndTxn || cmd == protocol.CmdSend && sends.Add(1) > 1 {
					t.Errorf("command %d followed the doubtful send", cmd)
				}
				if cmd == protocol.CmdSend {
					answer(p, f.Uint(1), f.Uint(2))
				}
				return cmd == protocol.CmdSend
			}))
			must.OK(t, c.ConnectCoordinators(t.Context()))
			txn, err := c.Begin(t.Context(), time.Minute)
			must.OK(t, err)
			must.OK(t, txn.Send(t.Context(), open(t, c, "t"), &Message{}))
			must.FailWith(t, txn.Commit(t.Context()), fault.BrokerDown)
			must.FailWith(t, context.Cause(c.Broken()), fault.BrokerDown)
		})
	}
}

func TestSendBlocksWhileTheWindowIsFull(t *testing.T) {
	const size = 100 << 10
	var received atomic.Int64
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c := connect(t, Options{}, listen(t, func(_ *peer, cmd protocol.Command, _ *protocol.Fields) bool {
		if cmd == protocol.CmdSend && received.Add(size) > windowBytes-2*flushBytes {
			time.AfterFunc(100*time.Millisecond, cancel)
		}
		return cmd == protocol.CmdSend // and there is no receipt
	}))
	p, outbox, m := open(t, c, "t"), c.NewOutbox(), &Message{Value: make([]byte, size)}
	for taken := 0; outbox.Send(ctx, p, m) == nil; taken += size {
		if taken > windowBytes+flushBytes {
			t.Fatalf("%d bytes were taken without a receipt", taken)
		}
	}
	if ctx.Err() == nil {
		t.Errorf("sending failed early, with %v", outbox.Flush(ctx))
	}
}

func TestASendBufferForManyPartitionsGathersMore(t *testing.T) {
	for partitions, want := range map[int]int{1: 1 << 20, 100: 1 << 20, 512: 4 << 20, 3000: 8 << 20} {
		s, producers := &sendBuffer{indexOf: map[*Producer]int{}}, make([]Producer, partitions)
		for i := 0; !s.full(); i++ {
			s.add(&producers[i%partitions], &Message{Value: make([]byte, 1024-32)})
		}
		if s.size != want {
			t.Errorf("for %d partitions it is full at %d bytes, want %d", partitions, s.size, want)
		}
	}
}

func TestPackingAllocatesNothingForEachMessage(t *testing.T) {
	for _, options := range []ProducerOptions{{}, {Batch: true}} {
		p := &Producer{options: options, name: "name", version: "12345678", maxMessage: defaultMaxMessage, at: &attachment{conn: &conn{}}}
		s := sendBuffers.Get().(*sendBuffer)
		s.packer.txn, s.packer.reservation = &TxnID{}, &reservation{}
		m := &Message{Key: []byte("key"), Value: make([]byte, 700), Time: time.Now()}
		cycle := func() {
			for range 1000 {
				s.add(p, m)
			}
			_, err := s.packer.pack(p, s.partitions[0].messages, nil)
			must.OK(t, err)
			for more := true; more; {
				_, more = p.unconfirmed.pop()
			}
			p.at.conn.queued = p.at.conn.queued[:0]
			s.reset()
		}
		for range 5 {
			cycle()
		}
		// A borrowed buffer grows anew if its pool has let it go, as it often does under the race detector.
		if n := testing.AllocsPerRun(10, cycle); n > 100 {
			t.Errorf("with %+v, 1,000 messages cost %v allocations", options, n)
		}
	}
}

func TestABurstsBuffersAreFreedUnderLightTraffic(t *testing.T) {
	c := connect(t, Options{}, listen(t, nil))
	p := open(t, c, "t")
	live := func() int64 {
		for range 4 { // a pool keeps what it holds through one collection
			must.OK(t, publish(t.Context(), p))
			runtime.GC()
		}
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := live()
	outbox, m := c.NewOutbox(), &Message{Value: make([]byte, 1<<10)}
	for range windowBytes >> 10 {
		must.OK(t, outbox.Send(t.Context(), p, m))
	}
	must.OK(t, outbox.Wait(t.Context()))
	if kept := live() - before; kept > 2*flushBytes {
		t.Errorf("%d KiB more are in use after the burst", kept>>10)
	}
}

// A broker holds back a topic's first transactional sends until it has stored a snapshot of the topic's transactions.
func TestABrokerThatAnswersOnlyPingsIsReported(t *testing.T) {
	for name, ignored := range map[string]protocol.Command{
		"the producer": protocol.CmdProducer, "the partition": protocol.CmdAddPartitionToTxn, "the send": protocol.CmdSend, "the commit": protocol.CmdEndTxn,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := listen(t, func(_ *peer, cmd protocol.Command, _ *protocol.Fields) bool { return cmd == ignored })
			// On a busy machine a late pong can end the connection first.
			for timeout := 200 * time.Millisecond; timeout < patience; timeout *= 2 {
				if err := commitOneMessage(t.Context(), Options{Service: Service{Addresses: []string{address}}, Timeout: timeout}); errors.Is(err, errNoAnswer) {
					must.FailWith(t, err, fault.BrokerDown)
					return
				}
			}
			t.Error("the silence was never reported")
		})
	}
}

func commitOneMessage(ctx context.Context, options Options) error {
	c, err := Dial(ctx, options)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.ConnectCoordinators(ctx); err != nil {
		return err
	}
	p, err := c.OpenProducer(ctx, ProducerOptions{Topic: "t"})
	if err != nil {
		return err
	}
	txn, err := c.Begin(ctx, time.Minute)
	if err != nil {
		return err
	}
	return errors.Join(txn.Send(ctx, p, &Message{}), txn.Commit(ctx))
}
