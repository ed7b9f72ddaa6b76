package raftstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/redobridge/redobridge/internal/fault"
)

// join starts Raft on a blank node. Such a node cannot tell a first start from a wiped disk, on which it may
// have voted and acknowledged entries. So it stays out of Raft until one of two things is true:
//
//   - No peer has any history, so that there is nothing to forget: it founds the cluster.
//   - The leader has committed the loss of its vote: it catches up, and is then promoted.
func (n *Node) join() {
	var f founding
	for {
		sightings := n.probe(n.life, n.config.Peers...)
		var waiting string
		if leader, ok := leaderIn(sightings); ok {
			f.historySeen = true
			waiting = n.askToEnlist(leader)
		} else if waiting = f.obstacle(n.founders(), sightings, time.Now(), n.config.patience()); waiting == "" {
			if err := n.found(); err != nil {
				n.end(err)
			}
		}
		if n.life.Err() != nil {
			return
		}
		if waiting == "" {
			if err := n.startRaft(); err != nil {
				n.end(err)
			}
			return
		}
		if earlier := n.waiting.Swap(&waiting); earlier == nil || *earlier != waiting {
			n.config.Logger.Info("waiting to join", "reason", waiting)
		}
		n.pause(n.life)
	}
}

func leaderIn(sightings []sighting) (Peer, bool) {
	for _, s := range sightings {
		if s.err == nil && s.Leader.ID != "" {
			return s.Leader, true
		}
	}
	return Peer{}, false
}

// founding decides whether a blank node may found a cluster.
type founding struct {
	historySeen   bool
	majoritySince time.Time
}

// obstacle is empty if all founders are unspent. So that one absent host does not hold up a first start, a
// majority will do after the grace period, provided that no sign of an earlier cluster was ever seen.
// A majority that was wiped while the rest are down looks the same. It founds a cluster with a new id,
// which does not own the pipeline and so publishes nothing.
func (f *founding) obstacle(founders []string, sightings []sighting, now time.Time, grace time.Duration) string {
	var absent []string
	for _, s := range sightings {
		switch {
		case s.err != nil:
			absent = append(absent, fmt.Sprintf("%s (%s)", s.ID, brief(s.err)))
		case !s.Unspent:
			f.historySeen = true
			return fmt.Sprintf("%s knows a cluster, which must elect a leader before this node can join; "+
				"if a majority is lost for good, see `redobridge cluster recover`", s.ID)
		case !slices.Equal(s.Founders, founders):
			f.majoritySince = time.Time{}
			return fmt.Sprintf("%s is configured with other nodes: %s", s.ID, strings.Join(s.Founders, ", "))
		}
	}
	if 2*len(absent) >= len(sightings) || f.majoritySince.IsZero() {
		f.majoritySince = now
	}
	if len(absent) == 0 || !f.historySeen && now.Sub(f.majoritySince) >= grace {
		return ""
	}
	return "no answer from " + strings.Join(absent, ", ")
}

// brief gives the root of an error, without the port numbers that differ with every try.
func brief(err error) string {
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		return coded.Message
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

// found writes the same first entry on every founder: the voters in order of id.
func (n *Node) found() error {
	peers := slices.SortedFunc(slices.Values(n.config.Peers), func(a, b Peer) int { return strings.Compare(a.ID, b.ID) })
	n.config.Logger.Info("founding a cluster", "nodes", strings.Join(n.founders(), ","))
	entry := &raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(voters(peers))}
	// The entry goes first, unlike in raft.BootstrapCluster: a crash that left only a term would strand the node.
	if err := n.folder.log.StoreLog(entry); err != nil {
		return err
	}
	return n.folder.log.SetUint64([]byte("CurrentTerm"), 1)
}

// askToEnlist returns what stands in the way, if anything.
func (n *Node) askToEnlist(leader Peer) string {
	if leader.ID == n.self.ID {
		return "the other nodes have yet to elect a new leader"
	}
	if err := n.petition(n.locate(leader), forEnlist); err != nil {
		return brief(err)
	}
	if err := n.folder.setLearning(true); err != nil {
		n.end(err)
	}
	n.config.Logger.Info("joining without a vote until caught up", "leader", leader.ID)
	return ""
}

func (n *Node) petition(leader Peer, why purpose) error {
	ctx, cancel := context.WithTimeout(n.life, n.config.patience())
	defer cancel()
	conn, err := n.reachLeader(ctx, leader, why)
	if err != nil {
		return err
	}
	return exchange(ctx, conn, nil, new(any))
}
