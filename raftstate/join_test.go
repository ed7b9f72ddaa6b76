package raftstate

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/testbed/must"
	"github.com/redobridge/redobridge/internal/testbed/testkit"
	"github.com/redobridge/redobridge/raftstate/internal/transport"
)

func awaitWaiting(t *testing.T, n *Node, text string) {
	t.Helper()
	testkit.Eventually(t, func() error {
		if waiting := n.Health().Waiting; !strings.Contains(waiting, text) {
			return errors.New(n.self.ID + " says: " + waiting)
		}
		return nil
	})
}

func TestWhenABlankNodeMayFoundACluster(t *testing.T) {
	founders := []Peer{{ID: "n1"}, {ID: "n2"}, {ID: "n3"}}
	seen := map[rune]probeResult{
		'u': {Status: transport.Status{Pristine: true, Configured: founders}},
		'h': {Status: transport.Status{Configured: founders}},
		'o': {Status: transport.Status{Pristine: true, Configured: founders[:2]}},
		'-': {err: errors.New("refused")},
	}
	// Each word is one look at the three nodes, a grace period after the one before.
	for looks, want := range map[string]bool{
		"uuu":             true,
		"uu-":             false,
		"uu- uu-":         true,
		"u-- u-- u--":     false,
		"uu- u--":         false,
		"uuh uuh":         false,
		"uh- uh-":         false,
		"uuh uu- uu- uu-": false,
		"uuh uuu":         true,
		"uuo uuo":         false,
	} {
		var f bootstrapCheck
		var blocker string
		for i, look := range strings.Fields(looks) {
			var results []probeResult
			for _, r := range look {
				results = append(results, seen[r])
			}
			blocker = f.blocker(founders, results, time.Unix(int64(i), 0), time.Second)
		}
		if (blocker == "") != want {
			t.Errorf("after %q the obstacle is %q; may found: %v", looks, blocker, want)
		}
	}
}

func TestMajorityFoundsAClusterThatALatecomerJoins(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start("n2", "n3")
	c.record(seqReport(7))
	c.start("n1").settle()
	c.awaitSeq(7)
}

// If the wiped node voted, it would elect the one that lacks seq 2, and a committed entry would be lost.
func TestWipedNodeNeitherVotesNorFoundsARival(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	cluster := c.settle().ClusterState().Cluster
	c.stop("n3")
	c.record(seqReport(2))
	c.stop("n1", "n2")
	must.OK(t, os.RemoveAll(c.config("n1").Dir))

	c.start("n1", "n3")
	wiped, stale := c.nodes["n1"], c.nodes["n3"]
	awaitWaiting(t, wiped, "n3 knows a cluster")
	var vote raft.RequestVoteResponse
	network := transport.NewRaft(stale.peers.endpoint, libraryLogger(stale.config.Logger))
	defer network.Close()
	must.FailWith(t, network.RequestVote("n1", "", &raft.RequestVoteRequest{Term: 99}, &vote), fault.NotLeader)
	if wiped.raft.Load() != nil || stale.Leader() != "" {
		t.Fatalf("the wiped node takes part, and the leader is %q", stale.Leader())
	}

	leader := c.start("n2").settle()
	c.awaitSeq(2)
	if got := wiped.ClusterState().Cluster; got != cluster {
		t.Errorf("the wiped node is in cluster %s, want %s", got, cluster)
	}
	if !wasEverWithoutAVote(t, leader, "n1") {
		t.Error("the wiped node kept its vote while it caught up")
	}
	if timeout := wiped.raft.Load().ReloadableConfig().ElectionTimeout; wiped.folder.Learning() || timeout > time.Second {
		t.Errorf("having caught up, it would wait %s for an election", timeout)
	}
}

// The new id is what keeps this cluster from publishing, and the survivor's log from mixing with its own.
func TestWipedMajorityFoundsAnotherClusterThatRefusesTheSurvivor(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	old := c.settle().ClusterState().Cluster
	c.record(seqReport(7))
	c.awaitSeq(7)
	c.stop("n1", "n2", "n3")
	must.OK(t, errors.Join(os.RemoveAll(c.config("n1").Dir), os.RemoveAll(c.config("n2").Dir)))

	leader := c.start("n1", "n2").settle()
	if r := leader.ClusterState(); r.Cluster == old || r.Checkpoint != nil {
		t.Fatalf("the wiped nodes of cluster %s have the state %+v", old, r)
	}
	survivor := c.start("n3").nodes["n3"]
	testkit.WaitUntil(t, "the survivor to be refused", func() bool {
		return fault.Is(survivor.peers.probe(t.Context(), leader.self)[0].err, fault.PeerRefused)
	})

	c.stop("n3")
	must.OK(t, os.RemoveAll(c.config("n3").Dir))
	c.record(seqReport(8))
	c.start("n3").settle()
	c.awaitSeq(8)
}

func wasEverWithoutAVote(t *testing.T, n *Node, id raft.ServerID) bool {
	last, _ := n.folder.Log().LastIndex()
	for index := uint64(1); index <= last; index++ {
		var entry raft.Log
		must.OK(t, n.folder.Log().GetLog(index, &entry))
		if entry.Type != raft.LogConfiguration {
			continue
		}
		for _, server := range raft.DecodeConfiguration(entry.Data).Servers {
			if server.ID == id && server.Suffrage == raft.Nonvoter {
				return true
			}
		}
	}
	return false
}

// A cluster that grew from one has a log that begins with a single voter.
func TestLearnerDoesNotElectItselfFromAnOldMembership(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1).start()
	must.OK(t, c.settle().folder.SetLearning(true))
	c.stop("n1")

	n := c.start().nodes["n1"]
	ctx, cancel := context.WithTimeout(t.Context(), 4*n.config.Timeout)
	defer cancel()
	if _, err := n.AwaitLeadership(ctx); err == nil {
		t.Error("it leads")
	}
	c.stop("n1")
	_, err := Recover(c.config("n1"))
	must.FailWith(t, err, fault.MembershipRefused)
}

func TestGrowToFiveAndShrinkAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	c.record(seqReport(7))
	for range 2 {
		peer := c.addPeer()
		awaitWaiting(t, c.start(peer.ID).nodes[peer.ID], "cluster add")
		c.onLeader(func(ctx context.Context, n *Node) error { return n.Add(ctx, peer) })
		c.settle()
	}
	c.awaitSeq(7)

	c.stop("n1", "n2")
	c.record(seqReport(8))
	refused := func(change func(context.Context, *Node) error) {
		t.Helper()
		c.onLeader(func(ctx context.Context, n *Node) error {
			err := change(ctx, n)
			if fault.Is(err, fault.NotLeader) {
				return err
			}
			must.FailWith(t, err, fault.MembershipRefused)
			return nil
		})
	}
	refused(func(ctx context.Context, n *Node) error { return n.Remove(ctx, c.others(n)[0]) })
	refused(func(ctx context.Context, n *Node) error { return n.Remove(ctx, "n9") })
	refused(func(ctx context.Context, n *Node) error {
		return n.Add(ctx, Peer{ID: "n9", Address: testkit.FreeAddr(t)})
	})
	refused(func(ctx context.Context, n *Node) error {
		return n.Add(ctx, Peer{ID: "n9", Address: c.peers[3].Address})
	})

	for _, id := range []string{"n1", "n2"} {
		c.onLeader(func(ctx context.Context, n *Node) error {
			if _, member := n.member(id); !member {
				return nil
			}
			return n.Remove(ctx, id)
		})
	}
	c.stop("n3")
	if members := c.record(seqReport(9)).Members(t.Context()); len(members) != 3 {
		t.Errorf("the members are %+v", members)
	}
}

// The host that was replaced goes on running with the same id, and the survivors keep its address in their configuration.
func TestAReplacedNodeIsReachedAtItsNewAddress(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	c.record(seqReport(7))
	c.awaitSeq(7)
	c.onLeader(func(ctx context.Context, n *Node) error {
		if _, member := n.member("n3"); !member {
			return nil
		} else if n.self.ID == "n3" {
			return errors.Join(errors.New("n3 led"), n.Transfer(ctx, "n1"))
		}
		return n.Remove(ctx, "n3")
	})
	old, moved, dir := c.nodes["n3"], Peer{ID: "n3", Address: testkit.FreeAddr(t)}, t.TempDir()
	c.adjust = func(config *Config) {
		if config.ID == "n3" {
			config.Dir, config.Peers = dir, []Peer{c.peers[0], c.peers[1], moved}
		}
	}
	leader := c.start("n3").onLeader(func(ctx context.Context, n *Node) error { return n.Add(ctx, moved) })
	if server, _ := leader.member("n3"); server.Suffrage != raft.Voter {
		t.Fatalf("Add has returned, and n3 is a %s", server.Suffrage)
	}

	// Each survivor in turn makes a majority with the new node alone.
	for i, id := range []string{"n1", "n2"} {
		c.settle()
		c.stop(id)
		c.record(seqReport(bridge.Seq(8 + i)))
		c.start(id).awaitSeq(bridge.Seq(8 + i))
	}
	if seq := old.ClusterState().Checkpoint.Seq; seq != 7 {
		t.Errorf("the replaced host has been sent seq %d", seq)
	}
	// With an empty folder, it would otherwise have its successor's vote taken away.
	testkit.WaitUntil(t, "the replaced host to be refused", func() bool {
		return fault.Is(old.peers.requestChange(c.peers[0], transport.ForEnlist), fault.PeerRefused)
	})
}

func TestAddFailsWhileTheNodeCannotGetItsVote(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1).start()
	leader, peer := c.settle(), c.addPeer()
	c.adjust = func(config *Config) { config.Peers = []Peer{{ID: "n1", Address: testkit.FreeAddr(t)}, peer} }
	c.start("n2")
	testkit.Eventually(t, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := leader.Add(ctx, peer)
		if err == nil {
			t.Fatal("n2 was added, although it cannot reach n1")
		} else if !fault.Is(err, fault.NoVoteYet) {
			return err
		}
		return nil
	})

	c.stop("n2")
	c.adjust = nil
	c.start("n2").onLeader(func(ctx context.Context, n *Node) error { return n.Add(ctx, peer) })
}

func TestRecoverFromALostMajority(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	old := c.settle().ClusterState().Cluster
	c.record(seqReport(7))
	c.awaitSeq(7)
	_, err := Recover(c.config("n1"))
	must.FailWith(t, err, fault.DataDirBusy)
	c.stop("n1", "n2", "n3")

	recovered, err := Recover(c.config("n1"))
	must.OK(t, err)
	survivor := c.start("n1").settle()
	if r := survivor.ClusterState(); r.Cluster != recovered || recovered == old || r.Checkpoint.Seq != 7 {
		t.Fatalf("cluster %s was recovered as %s with %+v", old, recovered, r)
	}

	c.start("n2")
	if err := survivor.Add(t.Context(), c.peers[1]); err == nil || !strings.Contains(err.Error(), string(old)) {
		t.Fatalf("adding a member of the old cluster: %v", err)
	}
	c.stop("n2")
	must.OK(t, os.RemoveAll(c.config("n2").Dir))
	_, err = Recover(c.config("n2"))
	must.FailWith(t, err, fault.MembershipRefused)
	c.start("n2").onLeader(func(ctx context.Context, n *Node) error { return n.Add(ctx, c.peers[1]) })
	c.settle()
	c.awaitSeq(7)
}
