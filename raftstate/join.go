package raftstate

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/redobridge/redobridge/raftstate/internal/transport"
)

// joiner makes a node a voter that has caught up with its cluster.
type joiner struct{ *peers }

// join returns once a blank node may start Raft. Such a node cannot tell a first start from a wiped disk, on which it
// may have voted and acknowledged entries. So it stays out of Raft until one of two things is true:
//
//   - No peer has any history, so there is nothing to forget. The node bootstraps the cluster.
//   - The leader has committed the loss of the node's vote. The node catches up, and is then promoted.
func (j joiner) join() error {
	var check bootstrapCheck
	for {
		results := j.probe(j.life, j.config.Peers...)
		var waiting string
		var err error
		if leader, ok := leaderIn(results); ok {
			check.historySeen = true
			waiting, err = j.askToEnlist(leader)
		} else {
			waiting = check.blocker(j.config.Peers, results, time.Now(), j.config.operationTimeout())
			if waiting == "" {
				err = j.bootstrap()
			}
		}
		err = cmp.Or(err, j.life.Err())
		if err != nil || waiting == "" {
			return err
		}
		earlier := j.joinBlocker.Swap(&waiting)
		if earlier == nil || *earlier != waiting {
			j.config.Logger.Info("waiting to join", "reason", waiting)
		}
		if err := j.sleep(j.life); err != nil {
			return err
		}
	}
}

func leaderIn(results []probeResult) (Peer, bool) {
	for _, answer := range results {
		if answer.err == nil && answer.Leader.ID != "" {
			return answer.Leader, true
		}
	}
	return Peer{}, false
}

// bootstrap writes the same first entry on every founder: the voters in order of id.
func (j joiner) bootstrap() error {
	sorted := slices.SortedFunc(slices.Values(j.config.Peers), func(a, b Peer) int { return strings.Compare(a.ID, b.ID) })
	j.config.Logger.Info("founding a cluster", "nodes", strings.Join(sortedIDs(sorted), ","))
	entry := &raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(voters(sorted))}
	// The entry goes first, unlike in raft.BootstrapCluster: a crash that left only a term would strand the node.
	if err := j.folder.Log().StoreLog(entry); err != nil {
		return err
	}
	return j.folder.Log().SetUint64([]byte("CurrentTerm"), 1)
}

// askToEnlist has the leader take this node's vote away. If the leader has not, waiting says why.
func (j joiner) askToEnlist(leader Peer) (waiting string, err error) {
	if leader.ID == j.self.ID {
		return "the other nodes have yet to elect a new leader", nil
	}
	if err := j.requestChange(j.locate(leader), transport.ForEnlist); err != nil {
		return rootCause(err), nil
	}
	if err := j.folder.SetLearning(true); err != nil {
		return "", err
	}
	j.config.Logger.Info("joining without a vote until caught up", "leader", leader.ID)
	return "", nil
}

// catchUp notes when this node has applied what the leader had in its log, and then asks for a vote if it has none.
func (j joiner) catchUp(r *raft.Raft) {
	var target uint64
	for {
		if err := j.sleep(j.life); err != nil {
			return
		}
		server, member := j.member(j.self.ID)
		voter := member && server.Suffrage == raft.Voter
		leader := j.locate(Peer{ID: j.leader()})
		if leader.ID == "" || voter && j.caughtUp.Load() {
			continue
		}
		if target == 0 {
			answer := j.probe(j.life, leader)[0]
			if answer.err == nil && answer.Leader.ID == leader.ID {
				target = answer.LastIndex
			}
		}
		if target == 0 || r.AppliedIndex() < target {
			continue
		}
		if j.folder.Learning() {
			if err := j.folder.SetLearning(false); err != nil {
				j.end(err)
				return
			}
			checkHeartbeatNow(j.instance, r) // which also restores the timeouts that startRaft turned off
		}
		j.caughtUp.Store(true)
		target = 0
		// The membership is read again: what was read above may be older than the entries just applied.
		server, member = j.member(j.self.ID)
		if member && server.Suffrage != raft.Voter {
			if err := j.requestChange(leader, transport.ForPromote); err != nil {
				j.log.warn("not given a vote yet", "error", rootCause(err))
			}
		}
	}
}
