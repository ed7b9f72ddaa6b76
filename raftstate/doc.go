// Package raftstate replicates a pipeline's state with hashicorp/raft, and decides which node leads.
//
// [Open] starts a [Node], which is a [bridge.Cluster]. It forms or rejoins its cluster by itself, and refuses a data
// folder that is damaged or not its own. The application waits in [Node.AwaitLeadership], and runs its pipeline for as
// long as the context that it gets there lasts. [Node.AskLeader] carries a request from any node to the leader, over
// the port that Raft uses. [Recover] makes a cluster of one from the survivor of a lost majority.
package raftstate
