package raftstate

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"log/slog"
	"math"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/redobridge/redobridge/raftstate/internal/store"
	"github.com/redobridge/redobridge/raftstate/internal/transport"
)

// Config describes one node. Pipeline, ID, Dir, Peers and Listener are required.
type Config struct {
	Pipeline string
	ID       string
	// Dir is this node's own data folder.
	Dir string
	// Peers, this node among them, are the voters of a new cluster. Later they only give the members' addresses,
	// apart from those that Add has replaced.
	Peers []Peer
	// Listener takes the peers' connections. The Node closes it.
	Listener net.Listener
	// TLS, if set, gives each new connection its Certificates, RootCAs and ClientCAs.
	// Both ends must then show a certificate for the host in their Peer.Address.
	TLS func() *tls.Config
	// Token is the secret that both ends of every connection must prove they have, with TLS or without.
	// It is never sent. An empty one matches only another that is empty.
	Token string
	// Timeout is how long a leader may be silent before another is elected. The default is 500 ms.
	Timeout time.Duration
	// Labels, if set, gives what the peers are shown in Member.Labels. It is called whenever one asks.
	Labels func() map[string]string
	// Answer serves Ask and AskLeader. Its result travels as JSON.
	Answer func(ctx context.Context, request json.RawMessage) (any, error)
	Logger *slog.Logger
}

// Peer is a node's ID, and the Address (host:port) at which the others reach it.
type Peer = transport.Peer

func (c Config) withDefaults() Config {
	c.Timeout = cmp.Or(c.Timeout, 500*time.Millisecond)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Labels == nil {
		c.Labels = func() map[string]string { return nil }
	}
	return c
}

// operationTimeout bounds a wait that spans an election or two, or a peer's disk.
func (c Config) operationTimeout() time.Duration { return max(10*c.Timeout, 5*time.Second) }

// probeTimeout bounds the wait for a peer's status.
func (c Config) probeTimeout() time.Duration { return max(c.Timeout, time.Second) }

// pollInterval paces the waits for which Raft offers no signal.
func (c Config) pollInterval() time.Duration { return min(c.Timeout/10, 100*time.Millisecond) }

func (c Config) addressOf(id string) (string, bool) {
	for _, peer := range c.Peers {
		if peer.ID == id {
			return peer.Address, true
		}
	}
	return "", false
}

func (c Config) library() *raft.Config {
	conf := raft.DefaultConfig()
	conf.LocalID = raft.ServerID(c.ID)
	conf.HeartbeatTimeout, conf.ElectionTimeout, conf.LeaderLeaseTimeout = c.Timeout, c.Timeout, c.Timeout
	conf.ShutdownOnRemove = false
	// The housekeeper decides when to take snapshots, by bytes as well as by entries.
	conf.SnapshotThreshold = math.MaxUint64
	conf.TrailingLogs = compactionEntries
	conf.NoLegacyTelemetry = true
	conf.Logger = libraryLogger(c.Logger)
	return conf
}

func (c Config) storeOptions() store.Options {
	return store.Options{Dir: c.Dir, Pipeline: c.Pipeline, Node: c.ID}
}

func voters(peers []Peer) (c raft.Configuration) {
	for _, peer := range peers {
		c.Servers = append(c.Servers, raft.Server{ID: raft.ServerID(peer.ID), Address: raft.ServerAddress(peer.Address)})
	}
	return c
}

// A snapshot is taken once the log has grown by this many entries or bytes. That stretch of the log is kept for
// followers that lag, so the store holds about twice as much.
const (
	compactionEntries = 2048
	compactionBytes   = 1 << 20
)

// sortedIDs returns the peers' ids in order.
func sortedIDs(peers []Peer) (ids []string) {
	for _, peer := range peers {
		ids = append(ids, peer.ID)
	}
	slices.Sort(ids)
	return ids
}
