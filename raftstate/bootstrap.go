package raftstate

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// bootstrapCheck decides whether a blank node may bootstrap a cluster.
type bootstrapCheck struct {
	historySeen   bool
	majoritySince time.Time
}

// blocker says why it may not, or is empty if all founders are pristine.
// One absent host must not hold up a first start, so after the grace period a majority will do, provided that
// no sign of an earlier cluster was ever seen.
// A majority that was wiped while the rest are down looks the same. It bootstraps a cluster with a new id,
// which does not own the pipeline and so publishes nothing.
func (b *bootstrapCheck) blocker(founders []Peer, results []probeResult, now time.Time, grace time.Duration) string {
	var absent []string
	for _, answer := range results {
		switch {
		case answer.err != nil:
			absent = append(absent, fmt.Sprintf("%s (%s)", answer.ID, rootCause(answer.err)))
		case !answer.Pristine:
			b.historySeen = true
			return fmt.Sprintf("%s knows a cluster, which must elect a leader before this node can join; "+
				"if a majority is lost for good, see `redobridge cluster recover`", answer.ID)
		case !slices.Equal(sortedIDs(answer.Configured), sortedIDs(founders)):
			b.majoritySince = time.Time{}
			return fmt.Sprintf("%s is configured with other nodes: %s", answer.ID, strings.Join(sortedIDs(answer.Configured), ", "))
		}
	}
	if 2*len(absent) >= len(results) || b.majoritySince.IsZero() {
		b.majoritySince = now
	}
	if len(absent) == 0 || !b.historySeen && now.Sub(b.majoritySince) >= grace {
		return ""
	}
	return "no answer from " + strings.Join(absent, ", ")
}
