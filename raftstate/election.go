package raftstate

import (
	"time"

	"github.com/hashicorp/raft"

	"github.com/redobridge/redobridge/internal/wait"
)

// hastenElections starts an election as soon as the leader has been silent for the timeout.
// Left alone, a follower looks only every one to two timeouts, so an election takes up to three.
func (n *Node) hastenElections(r *raft.Raft) {
	for delay := time.Duration(0); wait.Sleep(n.life, delay) == nil; {
		delay = time.Until(r.LastContact().Add(n.config.Timeout + n.turn()))
		if delay > 0 {
			continue
		}
		delay = n.config.pollInterval()
		// A node that has just started has heard nobody. Unless it is alone, it leaves a sitting leader time to call.
		if r.State() == raft.Follower && !n.folder.learning() && (n.Leader() != "" || len(n.servers()) == 1) {
			n.checkHeartbeatNow(r)
		}
	}
}

// turn staggers the followers in order of id, so that they do not split the vote.
func (n *Node) turn() (delay time.Duration) {
	leader := n.Leader()
	for _, server := range n.servers() {
		if id := string(server.ID); server.Suffrage == raft.Voter && id != leader && id < n.self.ID {
			delay += n.config.Timeout / 8
		}
	}
	return delay
}

// checkHeartbeatNow uses the one way to fire a follower's timer: the library does so when the timeout is lowered.
func (n *Node) checkHeartbeatNow(r *raft.Raft) {
	for _, timeout := range []time.Duration{n.config.Timeout + 1, n.config.Timeout} {
		n.reload(r, func(c *raft.ReloadableConfig) { c.HeartbeatTimeout, c.ElectionTimeout = timeout, timeout })
	}
}

func (n *Node) reload(r *raft.Raft, change func(*raft.ReloadableConfig)) {
	n.reloading.Lock()
	defer n.reloading.Unlock()
	c := r.ReloadableConfig()
	change(&c)
	if err := r.ReloadConfig(c); err != nil {
		n.quiet.warn("cannot adjust Raft's settings", "error", err)
	}
}
