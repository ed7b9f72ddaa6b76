package tcpproxy

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"google.golang.org/protobuf/encoding/protowire"
)

// Command is the type of a frame in Pulsar's binary protocol.
type Command int

// The commands that tests look for. Each is also the number of the field that holds its body.
const (
	Producer        Command = 5
	Send            Command = 6
	SendReceipt     Command = 7
	CloseProducer   Command = 15
	ProducerSuccess Command = 17
	LookupResponse  Command = 24
	NewTxn          Command = 50
	NewTxnResponse  Command = 51
	AddPartition    Command = 52
	EndTxn          Command = 56
	EndTxnResponse  Command = 57
)

// Frame describes one frame on its way.
type Frame struct {
	Direction Direction
	Command   Command
	// Topic is the full name of the topic or partition of a Producer, Send or SendReceipt.
	Topic string
	// Transactional marks a Send within a transaction, and Commit an EndTxn that commits.
	Transactional, Commit bool
	// Txn is the transaction of a transactional Send, an EndTxn or an EndTxnResponse.
	Txn TxnID
	// Payload is what follows the command: for a Send, the checksum, metadata and message. Changes to it are forwarded.
	Payload []byte
}

// TxnID identifies a Pulsar transaction.
type TxnID struct{ Coordinator, Sequence uint64 }

// Verdict is what becomes of a frame.
type Verdict int

// The verdicts.
const (
	Pass  Verdict = iota
	Drop          // lose the frame and keep the connection
	Sever         // lose the frame and close its connection
)

const scheme = "pulsar://"

// ListenPulsar forwards Pulsar's plain binary protocol to the brokers at pulsar:// URLs, until Close.
// It writes its own addresses into the replies to lookups, so that no client goes around it.
func ListenPulsar(brokerURLs ...string) (*Proxy, error) {
	var targets []string
	for _, url := range brokerURLs {
		targets = append(targets, strings.TrimPrefix(url, scheme))
	}
	return listen(true, targets...)
}

// URL is the service URL to give to a Pulsar client. It leads to every broker.
func (p *Proxy) URL() string {
	var addresses []string
	for _, d := range p.doors {
		addresses = append(addresses, d.Addr().String())
	}
	return scheme + strings.Join(addresses, ",")
}

// urlFor returns the proxy's URL for a broker's. A broker that advertises an unknown address is taken for the first.
func (p *Proxy) urlFor(broker string) string {
	i := slices.IndexFunc(p.doors, func(d door) bool { return scheme+d.target == broker })
	return scheme + p.doors[max(i, 0)].Addr().String()
}

// Intercept has judge decide on each frame until Heal. Connections call it concurrently.
// It may block its own, and with it the frames that came just before.
func (p *Proxy) Intercept(judge func(Frame) Verdict) {
	p.change(func(f *faults) { f.intercept = judge })
}

// Once gives the verdict to the first frame that matches, and closes the channel then. It replaces any interceptor.
func (p *Proxy) Once(match func(Frame) bool, verdict Verdict) <-chan struct{} {
	var spent atomic.Bool
	met := make(chan struct{})
	p.Intercept(func(f Frame) Verdict {
		if spent.Load() || !match(f) || spent.Swap(true) {
			return Pass
		}
		close(met)
		return verdict
	})
	return met
}

// A frame is its size, the size of its command, the command and a payload.
const (
	sizeBytes = 4
	maxFrame  = 256 << 20
)

func frames(from io.Reader) func() []byte {
	buffered := bufio.NewReaderSize(from, 64<<10)
	return func() []byte {
		head, err := buffered.Peek(2 * sizeBytes)
		if err != nil {
			return nil
		}
		size, commandSize := binary.BigEndian.Uint32(head), binary.BigEndian.Uint32(head[sizeBytes:])
		if size > maxFrame || uint64(commandSize)+sizeBytes > uint64(size) {
			return nil
		}
		frame := make([]byte, sizeBytes+size)
		if _, err := io.ReadFull(buffered, frame); err != nil {
			return nil
		}
		return frame
	}
}

// Field numbers of PulsarApi.proto.
const (
	commandType      = 1
	producerTopic    = 1
	producerID       = 2
	sendProducerID   = 1 // also in a receipt
	sendTxnLeastBits = 4
	sendTxnMostBits  = 5
	endTxnLeastBits  = 2 // also in its response
	endTxnMostBits   = 3
	endTxnAction     = 4
	lookupBrokerURL  = 1
)

// inspect returns the bytes to forward for a frame, and its verdict.
func (c *connection) inspect(d Direction, data []byte, judge func(Frame) Verdict) ([]byte, Verdict) {
	end := 2*sizeBytes + binary.BigEndian.Uint32(data[sizeBytes:])
	command := message(data[2*sizeBytes : end])
	frame := Frame{Direction: d, Command: Command(command.number(commandType)), Payload: data[end:]}
	body := command.bytes(protowire.Number(frame.Command))

	c.mu.Lock()
	switch frame.Command {
	case Producer:
		frame.Topic = string(body.bytes(producerTopic))
		c.topics[body.number(producerID)] = frame.Topic
	case Send, SendReceipt:
		frame.Topic = c.topics[body.number(sendProducerID)]
		frame.Transactional = frame.Command == Send && body.field(sendTxnLeastBits) != nil
		if frame.Transactional {
			frame.Txn = TxnID{body.number(sendTxnMostBits), body.number(sendTxnLeastBits)}
		}
	case EndTxn, EndTxnResponse:
		frame.Txn = TxnID{body.number(endTxnMostBits), body.number(endTxnLeastBits)}
		frame.Commit = frame.Command == EndTxn && body.number(endTxnAction) == 0
	case LookupResponse:
		if body.field(lookupBrokerURL) != nil {
			data = lookupReply(body, c.proxy.urlFor(string(body.bytes(lookupBrokerURL))))
		}
	}
	c.mu.Unlock()

	if judge == nil {
		return data, Pass
	}
	return data, judge(frame)
}

// lookupReply frames the body with another broker URL. In protobuf, the last value of a field wins.
func lookupReply(body message, url string) []byte {
	body = protowire.AppendString(protowire.AppendTag(slices.Clone(body), lookupBrokerURL, protowire.BytesType), url)
	command := protowire.AppendVarint(protowire.AppendTag(nil, commandType, protowire.VarintType), uint64(LookupResponse))
	command = protowire.AppendBytes(protowire.AppendTag(command, protowire.Number(LookupResponse), protowire.BytesType), body)
	frame := binary.BigEndian.AppendUint32(nil, uint32(sizeBytes+len(command)))
	return append(binary.BigEndian.AppendUint32(frame, uint32(len(command))), command...)
}

// message is encoded protobuf. It is read apart from the product's own codec, so that the two cannot share a mistake.
type message []byte

// field returns the encoded value of a field, or nil.
func (m message) field(want protowire.Number) []byte {
	for len(m) > 0 {
		number, _, size := protowire.ConsumeField(m)
		if size < 0 {
			break
		}
		if number == want {
			return m[protowire.SizeTag(number):size]
		}
		m = m[size:]
	}
	return nil
}

func (m message) number(field protowire.Number) uint64 {
	value, _ := protowire.ConsumeVarint(m.field(field))
	return value
}

func (m message) bytes(field protowire.Number) message {
	value, _ := protowire.ConsumeBytes(m.field(field))
	return value
}
