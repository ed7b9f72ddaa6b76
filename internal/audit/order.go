package audit

import (
	"cmp"
	"slices"
	"sort"
)

// checkOrder names the fewest transactions whose removal leaves the rest in commit order.
func (l *ledger) checkOrder() {
	var published []int
	for i, seq := range l.seqs {
		if seq != 0 {
			published = append(published, i)
		}
	}
	// Within one SCN, threads may interleave as they like: order them as they came, each keeping its own order.
	for start, end := 0, 0; start < len(published); start = end {
		for end < len(published) && l.truth.Transactions[published[end]].CommitSCN == l.truth.Transactions[published[start]].CommitSCN {
			end++
		}
		rank, highest := map[int]uint64{}, map[int]uint64{}
		for _, i := range published[start:end] {
			thread := l.truth.Transactions[i].Thread
			highest[thread] = max(highest[thread], l.seqs[i])
			rank[i] = highest[thread]
		}
		slices.SortStableFunc(published[start:end], func(i, j int) int { return cmp.Compare(rank[i], rank[j]) })
	}
	seqs := make([]uint64, len(published))
	for n, i := range published {
		seqs[n] = l.seqs[i]
	}
	for n, inTurn := range longestRise(seqs) {
		if txn := l.truth.Transactions[published[n]]; !inTurn {
			l.findings.addOnce(Finding{Kind: Reordered, Seq: seqs[n], Txn: txn.ID},
				"its seq is out of turn for a commit at SCN %d", txn.CommitSCN)
		}
	}
}

// longestRise marks the members of a longest rising subsequence.
func longestRise(values []uint64) []bool {
	var tails []int // for each length, where the lowest rise of that length ends
	before := make([]int, len(values))
	for i, v := range values {
		n := sort.Search(len(tails), func(n int) bool { return values[tails[n]] >= v })
		if before[i] = -1; n > 0 {
			before[i] = tails[n-1]
		}
		if n == len(tails) {
			tails = append(tails, i)
		}
		tails[n] = i
	}
	member := make([]bool, len(values))
	if len(tails) > 0 {
		for i := tails[len(tails)-1]; i >= 0; i = before[i] {
			member[i] = true
		}
	}
	return member
}
