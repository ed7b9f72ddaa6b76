package tcpproxy

import (
	"bytes"
	"slices"
	"strings"
	"sync/atomic"

	"google.golang.org/protobuf/encoding/protowire"
)

// Command is the type of a frame in Pulsar's binary protocol.
type Command int

// The commands that tests look for. Each is also the number of the field that holds its body.
const (
	Connect           Command = 2
	connected         Command = 3
	Subscribe         Command = 4
	Producer          Command = 5
	Send              Command = 6
	SendReceipt       Command = 7
	Flow              Command = 11
	CloseProducer     Command = 15
	lookupResponse    Command = 24
	NewTxnResponse    Command = 51
	addPartitionToTxn Command = 52
	EndTxn            Command = 56
	EndTxnResponse    Command = 57
)

// Frame describes one frame on its way.
type Frame struct {
	Direction Direction
	Command   Command
	// Topic is the full name of the topic or partition of a Producer, Send or SendReceipt.
	Topic string
	// Transactional marks a Send within a transaction, and Commit an EndTxn that commits.
	Transactional, Commit bool
	// Txn is the transaction of a transactional Send, an EndTxn or its response.
	Txn TxnID
	// Payload is what follows the command: for a Send, the checksum, metadata and message. Changes to it are forwarded.
	Payload []byte

	body []byte
}

// LoseMarker has the coordinator write no marker on a partition, as when its broker unloads that partition's bundle.
// It does so by misspelling the name in a frame that adds it to a transaction, and reports whether this frame is one.
func (f Frame) LoseMarker(partition string) bool {
	at := bytes.Index(f.body, protowire.AppendString(nil, partition))
	if f.Command != addPartitionToTxn || at < 0 {
		return false
	}
	f.body[at+protowire.SizeBytes(len(partition))-1] = '_'
	return true
}

// Mentions reports whether the command holds a text, such as a token or a name.
func (f Frame) Mentions(text string) bool { return bytes.Contains(f.body, []byte(text)) }

// RenameRelease has a broker greet its client as another release, whose name is no longer than its own.
func (f Frame) RenameRelease(own, other string) {
	if at := bytes.Index(f.body, []byte(own)); f.Command == connected && at >= 0 {
		copy(f.body[at:at+len(own)], other+strings.Repeat(" ", len(own)))
	}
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
	return listen(true, nil, targets...)
}

func (p *Proxy) scheme() string {
	if p.secure {
		return "pulsar+ssl://"
	}
	return scheme
}

// URL is the service URL to give to a Pulsar client. It leads to every broker.
func (p *Proxy) URL() string {
	var addresses []string
	for _, d := range p.forwarders {
		addresses = append(addresses, d.Addr().String())
	}
	return p.scheme() + strings.Join(addresses, ",")
}

// urlFor returns the proxy's URL for a broker's. A broker that advertises an unknown address is taken for the first.
func (p *Proxy) urlFor(broker string) string {
	i := slices.IndexFunc(p.forwarders, func(d forwarder) bool { return scheme+d.target == broker })
	return p.scheme() + p.forwarders[max(i, 0)].Addr().String()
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
