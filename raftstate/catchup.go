package raftstate

import "github.com/hashicorp/raft"

// catchUp notes when this node has applied what the leader had in its log, and then asks for a vote if it has none.
func (n *Node) catchUp(r *raft.Raft) {
	var target uint64
	for n.pause(n.life) {
		server, member := n.member(n.self.ID)
		voter := member && server.Suffrage == raft.Voter
		leader := n.locate(Peer{ID: n.Leader()})
		if leader.ID == "" || voter && n.caughtUp.Load() {
			continue
		}
		if target == 0 {
			if s := n.probe(n.life, leader)[0]; s.err == nil && s.Leader.ID == leader.ID {
				target = s.LastIndex
			}
		}
		if target == 0 || r.AppliedIndex() < target {
			continue
		}
		if n.folder.learning() {
			if err := n.folder.setLearning(false); err != nil {
				n.end(err)
				return
			}
			n.checkHeartbeatNow(r) // which also puts the timeouts back
		}
		n.caughtUp.Store(true)
		target = 0
		// The membership is read again: what was read above may be older than the entries just applied.
		if server, member = n.member(n.self.ID); member && server.Suffrage != raft.Voter {
			if err := n.petition(leader, forPromote); err != nil {
				n.quiet.warn("not given a vote yet", "error", brief(err))
			}
		}
	}
}
