package transport

import (
	"context"
	"net"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// pooledConnections is how many idle connections are kept to each peer. All are dead once that peer restarts.
const pooledConnections = 2

// Raft is the library's network transport, running on an Endpoint's connections.
// It embeds the concrete type, because the library turns pre-vote off for a transport that lacks RequestPreVote.
type Raft struct {
	*raft.NetworkTransport
	endpoint *Endpoint
}

// NewRaft starts taking the Endpoint's Raft connections.
func NewRaft(e *Endpoint, logger hclog.Logger) Raft {
	stream := streamLayer{endpoint: e, closed: make(chan struct{})}
	return Raft{endpoint: e, NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream:                stream,
		ServerAddressProvider: stream,
		Logger:                logger,
		MaxPool:               pooledConnections,
		MaxRPCsInFlight:       1, // pipelined calls would bypass AppendEntries below
		Timeout:               e.config.Timeout,
	})}
}

// SetHeartbeatHandler declines the fast path, which changes the term behind the main loop's back and can
// reach a closed store (hashicorp/raft#695, #717).
func (Raft) SetHeartbeatHandler(func(raft.RPC)) {}

// AppendEntries waits for a follower that is down. The library would back off for up to 10 s, and in a
// rolling restart the cluster needs that follower as soon as it is back.
func (t Raft) AppendEntries(id raft.ServerID, target raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	heartbeat := request.PrevLogEntry == 0 && len(request.Entries) == 0
	for {
		err := t.NetworkTransport.AppendEntries(id, target, request, response)
		if err == nil || heartbeat || !t.endpoint.host.Replicates(string(id), request.Term) {
			return err
		}
		if stopped := t.endpoint.backOff(); stopped {
			return err
		}
	}
}

// RequestVote reaches a peer that has restarted, since an election cannot wait for the next attempt.
func (t Raft) RequestVote(id raft.ServerID, target raft.ServerAddress, request *raft.RequestVoteRequest, response *raft.RequestVoteResponse) error {
	return retryStaleConnections(func() error { return t.NetworkTransport.RequestVote(id, target, request, response) })
}

// RequestPreVote reaches a peer that has restarted, as RequestVote does.
func (t Raft) RequestPreVote(id raft.ServerID, target raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) error {
	return retryStaleConnections(func() error { return t.NetworkTransport.RequestPreVote(id, target, request, response) })
}

// retryStaleConnections repeats a call often enough to use up the pooled connections and make a new one.
func retryStaleConnections(call func() error) (err error) {
	for range pooledConnections + 1 {
		if err = call(); err == nil {
			break
		}
	}
	return err
}

// streamLayer gives the library the connections whose greeting asked for Raft.
type streamLayer struct {
	endpoint *Endpoint
	closed   chan struct{}
}

// ServerAddr gives Dial the peer's id and address. The library pools connections by this text, so that none which led to
// a replaced node is used for its successor.
func (s streamLayer) ServerAddr(id raft.ServerID) (raft.ServerAddress, error) {
	peer := s.endpoint.host.Locate(Peer{ID: string(id)})
	return raft.ServerAddress(peer.ID + "@" + peer.Address), nil
}

func (s streamLayer) Dial(target raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	id, address, _ := strings.Cut(string(target), "@")
	conn, _, err := s.endpoint.Dial(context.Background(), Peer{ID: id, Address: address}, ForRaft)
	return conn, err
}

// Accept outlasts the Endpoint, which stops first, because the library logs every error that comes before its own Close.
func (s streamLayer) Accept() (net.Conn, error) {
	select {
	case conn := <-s.endpoint.raftConns:
		return conn, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

// Close is called once, by the library.
func (s streamLayer) Close() error {
	close(s.closed)
	return nil
}

func (s streamLayer) Addr() net.Addr { return hostAddress(s.endpoint.config.Self.Address) }

// hostAddress keeps a DNS name unresolved, for hosts whose IP address changes.
type hostAddress string

func (hostAddress) Network() string  { return "tcp" }
func (a hostAddress) String() string { return string(a) }
