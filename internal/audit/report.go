package audit

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// Kind says which promise a Finding breaks.
type Kind string

// The kinds of finding.
const (
	Lost        Kind = "lost"         // nothing of a transaction's events arrived
	Duplicated  Kind = "duplicated"   // a transaction, or a part of one, arrived again
	Reordered   Kind = "reordered"    // a transaction, or a part of one, arrived out of turn
	Partial     Kind = "partial"      // only a part of a transaction arrived
	BrokenChain Kind = "broken_chain" // an event does not follow from the last one of its key
	Wrong       Kind = "wrong"        // a message or a row is not what the source holds, or cannot be read
)

// Finding is one broken promise. It names keys and columns, and holds no other value of a row.
type Finding struct {
	Kind   Kind   `json:"kind"`
	Seq    uint64 `json:"seq,omitempty"`
	Txn    string `json:"txn,omitempty"`
	Topic  string `json:"topic,omitempty"`
	Key    string `json:"key,omitempty"`
	Detail string `json:"detail"`
}

func (f Finding) String() string {
	var where []string
	if f.Seq != 0 {
		where = append(where, "seq "+strconv.FormatUint(f.Seq, 10))
	}
	for _, part := range [][2]string{{"transaction ", f.Txn}, {"", f.Topic}, {"key ", f.Key}} {
		if part[1] != "" {
			where = append(where, part[0]+part[1])
		}
	}
	return fmt.Sprintf("%s: %s: %s", f.Kind, strings.Join(where, ", "), f.Detail)
}

// Report is the outcome of an audit.
type Report struct {
	FirstSeq     uint64 `json:"first_seq"`
	LastSeq      uint64 `json:"last_seq"`
	Transactions int    `json:"transactions"`
	Changes      int    `json:"changes"`
	SnapshotRows int    `json:"snapshot_rows"`
	// Dropped counts the transactions that were skipped, discarded or dead-lettered, and said so.
	Dropped int `json:"dropped"`
	// ComparedRows counts the source's rows that were compared with their topics.
	ComparedRows int `json:"compared_rows"`
	// RepairedChains counts the broken chains that are no finding, because their tables have been repaired or emptied since.
	RepairedChains int `json:"repaired_chains,omitempty"`

	// The first four count transactions.
	Lost         int `json:"lost"`
	Duplicated   int `json:"duplicated"`
	Reordered    int `json:"reordered"`
	Partial      int `json:"partial"`
	BrokenChains int `json:"broken_chains"`
	Wrong        int `json:"wrong"`

	// Findings holds the first thousand of each kind.
	Findings []Finding `json:"findings,omitempty"`
	// Unjudged says what the audit could not decide, and why.
	Unjudged []string `json:"unjudged,omitempty"`
}

// Faults is the number of findings of all kinds.
func (r Report) Faults() int {
	return r.Lost + r.Duplicated + r.Reordered + r.Partial + r.BrokenChains + r.Wrong
}

// Clean reports whether nothing was found.
func (r Report) Clean() bool { return r.Faults() == 0 }

// Summary gives the counts, on two lines.
func (r Report) Summary() string {
	// english.Plural would put commas in the numbers, which scripts read.
	count := func(n int, noun string) string { return strconv.Itoa(n) + " " + english.PluralWord(n, noun, "") }
	return fmt.Sprintf("seq %d to %d: %s, %s, %s, %d dropped on purpose\n"+
		"lost %d, duplicated %d, reordered %d, partial %d, broken chains %d, wrong %d",
		r.FirstSeq, r.LastSeq, count(r.Transactions, "transaction"), count(r.Changes, "change"), count(r.SnapshotRows, "snapshot row"), r.Dropped,
		r.Lost, r.Duplicated, r.Reordered, r.Partial, r.BrokenChains, r.Wrong)
}

// String gives the counts, the first few findings of each kind, and what was not judged.
func (r Report) String() string {
	const shownPerKind = 10
	lines, shown := []string{r.Summary()}, map[Kind]int{}
	for _, f := range r.Findings {
		shown[f.Kind]++
		if shown[f.Kind] <= shownPerKind {
			lines = append(lines, f.String())
		}
	}
	for _, note := range r.Unjudged {
		lines = append(lines, "not judged: "+note)
	}
	return strings.Join(lines, "\n")
}
