package pulsarmodel

import (
	"slices"
	"time"

	"github.com/redobridge/redobridge/bridge"
)

// MoveDuringCommit unloads topics, named without the pipeline, during the next commit that has messages for the first.
// As on a real broker, the commit succeeds, the topics miss their markers, and their producer is closed.
// A commit of only a checkpoint does not count, since an idle pipeline may make one at any moment.
func (b *Broker) MoveDuringCommit(names ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.moving = nil
	for _, name := range names {
		b.moving = append(b.moving, b.pipeline+"."+name)
	}
}

// MarkerLoss says whether the nth partition that a transaction wrote to misses its marker, be that a commit's or an abort's.
type MarkerLoss func(id bridge.SinkTxnID, n int) bool

// LoseMarkers drops markers and closes nothing, as a failed lookup of the coordinator's does. Nil drops none.
func (b *Broker) LoseMarkers(loss MarkerLoss) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.markerLoss = loss
}

// LacksMarkers reports whether a partition is blocked by a transaction that has ended.
func (b *Broker) LacksMarkers() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.unmarked) > 0
}

// loseMarkers takes from a transaction that has its verdict the shares that will get no marker.
func (b *Broker) loseMarkers(t *txn) {
	var moved []string
	if t.verdict == committed && len(b.moving) > 0 &&
		slices.ContainsFunc(t.shares, func(s *share) bool { return s.topic == b.moving[0] }) &&
		slices.ContainsFunc(t.shares, func(s *share) bool { return s.topic != b.logName(bridge.ControlLog) }) {
		moved, b.moving = b.moving, nil
	}
	var marked []*share
	for n, s := range t.shares {
		if slices.Contains(moved, s.topic) || b.markerLoss != nil && b.markerLoss(t.id, n) {
			b.unmarked = append(b.unmarked, s)
		} else {
			marked = append(marked, s)
		}
	}
	t.shares = marked
	for _, name := range moved {
		if topic := b.topics[name]; topic != nil && topic.holder != nil {
			topic.holder.Close()
		}
	}
}

// abortUnmarked is what a partition does at each marker: it aborts the shares that have none, if their transactions
// are below the low-water mark. That is the oldest transaction which the coordinator has not finished.
func (b *Broker) abortUnmarked(at place) {
	lowWater := b.lastID + 1
	for id := range b.txns {
		lowWater = min(lowWater, id.Sequence)
	}
	b.unmarked = slices.DeleteFunc(b.unmarked, func(s *share) bool {
		if s.place == at && s.txn.Sequence < lowWater {
			s.marker = aborted
		}
		return s.marker == aborted
	})
}

// unblock ends an empty transaction on some partitions, as wire.Client.Unblock does.
func (b *Broker) unblock(places ...place) {
	id, t := b.begin(time.Minute)
	for _, p := range places {
		b.shareOf(t, p)
	}
	b.end(id, aborted)
}
