package raftstate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/redobridge/redobridge/internal/checkpoint"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/raftstate/internal/transport"
)

// peers is a node's dealings with the others: what it tells them about itself, and what it asks them.
// It is the transport's Host.
type peers struct {
	*instance
	endpoint *transport.Endpoint
	refusals refusals
	// raftDialed holds a token once Raft has made a new connection to a peer.
	raftDialed chan struct{}

	// The joiner sets these two, and Status reports them. joinBlocker says why a blank node has not joined.
	joinBlocker atomic.Pointer[string]
	caughtUp    atomic.Bool
}

func newPeers(in *instance) *peers {
	p, c := &peers{instance: in, raftDialed: make(chan struct{}, 1)}, in.config
	p.endpoint = transport.NewEndpoint(in.life, transport.Config{
		Pipeline: c.Pipeline, Self: in.self, Listener: c.Listener, TLS: c.TLS, Token: c.Token,
		Timeout: c.operationTimeout(), RetryInterval: c.pollInterval(), Warn: in.log.warn,
	}, p)
	return p
}

func (p *peers) Cluster() checkpoint.ClusterID { return p.folder.Cluster() }

func (p *peers) RaftStarted() bool { return p.raft.Load() != nil }

func (p *peers) Locate(peer Peer) Peer { return p.locate(peer) }

func (p *peers) Replaced(peer Peer) bool { return p.replaced(peer) }

func (p *peers) Replicates(id string, term uint64) bool {
	_, member := p.member(id)
	r := p.raft.Load()
	return member && r.State() == raft.Leader && r.CurrentTerm() == term
}

func (p *peers) Dialed(id string, why transport.Purpose, err error) {
	if err == nil && why == transport.ForRaft {
		select {
		case p.raftDialed <- struct{}{}:
		default:
		}
	}
	refusal, coded := errors.AsType[*fault.Error](err)
	if !coded || refusal.Code != fault.OtherToken && refusal.Code != fault.OtherProtocol {
		p.refusals.forget(id)
		return
	}
	p.log.warn("a peer fails the handshake", "peer", id, "code", refusal.Code.String(), "error", refusal)
	// Only peers that will be dialled again are listed. One that Add turned down would stay on the list for good.
	_, configured := p.config.addressOf(id)
	_, member := p.member(id)
	if configured || member {
		p.refusals.set(id, refusal)
	}
}

func (p *peers) Status() transport.Status {
	status := transport.Status{Pristine: true, Configured: p.config.Peers, Ready: p.waitingFor() == "", Labels: p.config.Labels()}
	if r := p.raft.Load(); r != nil {
		status.Pristine = r.CurrentTerm() <= 1 && r.LastIndex() == 1 // all that bootstrap writes
		status.Leader = p.locate(Peer{ID: p.leader()})
		status.LastIndex = r.LastIndex()
	}
	return status
}

// waitingFor says why the node is not ready, or is empty.
func (p *peers) waitingFor() string {
	if p.raft.Load() == nil {
		if why := p.joinBlocker.Load(); why != nil {
			return *why
		}
		return "looking for the other nodes"
	}
	server, member := p.member(p.self.ID)
	switch {
	case p.leader() == "" && !member && len(p.servers()) > 0:
		return "this node has been removed from the cluster"
	case p.leader() == "":
		return "no leader: an election is under way, or a majority of the nodes is out of reach"
	case !p.caughtUp.Load() || !member || server.Suffrage != raft.Voter:
		return "catching up with the leader"
	}
	return ""
}

// probeResult is a peer's answer to a probe.
type probeResult struct {
	Peer
	transport.Status
	err error
}

// probe asks the peers for their status, concurrently. This node, if among them, answers for itself.
func (p *peers) probe(ctx context.Context, targets ...Peer) []probeResult {
	ctx, cancel := context.WithTimeout(ctx, p.config.probeTimeout())
	defer cancel()
	results := make([]probeResult, len(targets))
	var probes sync.WaitGroup
	for i, peer := range targets {
		if peer.ID == p.self.ID {
			results[i] = probeResult{Peer: peer, Status: p.Status()}
			continue
		}
		probes.Go(func() {
			conn, status, err := p.endpoint.Dial(ctx, peer, transport.ForProbe)
			if err == nil {
				conn.Close()
			}
			results[i] = probeResult{peer, status, err}
		})
	}
	probes.Wait()
	return results
}

// dialLeader connects to a peer that says that it leads. After an error, no request has been sent.
func (p *peers) dialLeader(ctx context.Context, leader Peer, why transport.Purpose) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, p.config.probeTimeout())
	defer cancel()
	conn, status, err := p.endpoint.Dial(ctx, leader, why)
	if err == nil && status.Leader.ID != leader.ID {
		conn.Close()
		return nil, fmt.Errorf("%s no longer leads", leader.ID)
	}
	return conn, err
}

// requestChange asks the leader to change this node's membership.
func (p *peers) requestChange(leader Peer, why transport.Purpose) error {
	ctx, cancel := context.WithTimeout(p.life, p.config.operationTimeout())
	defer cancel()
	conn, err := p.dialLeader(ctx, leader, why)
	if err != nil {
		return err
	}
	return transport.Exchange(ctx, conn, nil, new(any))
}

// rootCause gives the innermost error, without the port numbers that differ with every try.
func rootCause(err error) string {
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		return coded.Message
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}
