package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/api"
	"github.com/redobridge/redobridge/internal/checkpoint"
	"github.com/redobridge/redobridge/internal/config"
	"github.com/redobridge/redobridge/internal/summary"
)

func statusCommand() *cobra.Command {
	return withAction(&cobra.Command{
		Use:     "status",
		GroupID: groupOperate,
		Short:   "Say whether the copy is current, and if not, why and what to do",
		Long: `Any node answers, even when there is no leader. The exit code is 0 whenever a node answers, even if
the pipeline has failed. A script should read state and error.code from --json, which prints what
GET /v1/status returns.`,
		Example: "redobridge status --config redobridge.yaml --json",
	}, func(flags *pflag.FlagSet) action {
		asJSON := jsonFlag(flags)
		logState := flags.Bool("log-state", false, "first write the state of the transaction buffer to the leader's log and the ops topic")
		return withClient(flags, func(ctx context.Context, con *console, client *api.Client, _ []string) error {
			if *logState {
				outcome, err := client.Do(ctx, bridge.Command{Action: bridge.LogState, By: operator()})
				if err != nil {
					return err
				}
				_ = printText(con.err, outcome.Summary)
			}
			status, err := client.Status(ctx)
			if err != nil {
				return err
			}
			return present(con, *asJSON, status, showStatus)
		})
	})
}

// These many tables and operations fit a screen. --json has all.
const statusTables, statusOperations = 20, 5

func showStatus(out columnWriter, s api.Status) {
	// During an upgrade, the node that answers may be of a release that has neither.
	s.Summary, s.Warnings = summary.Of(s), summary.Warnings(s)
	out.row("Pipeline", s.Pipeline)
	out.row("State", describeState(s))
	showSummary(out, s)
	out.row("Leader", fmt.Sprintf("%s, epoch %d (says %s)", cmp.Or(s.Leader, "none"), s.Epoch, s.Node))
	if s.Notice != "" {
		out.row("Notice", s.Notice)
	}
	if c := s.Checkpoint; c.Exists() {
		out.row("Checkpoint", fmt.Sprintf("seq %d, resumes at %s %d", c.Seq, positionUnit(c.Recording), c.Resume))
	} else {
		out.row("Checkpoint", "none in this cluster yet")
	}
	if r := s.Checkpoint.Repairs; r.Count > 0 {
		out.row("Repairs", fmt.Sprintf("%d, of commits that Pulsar dropped in part; the last at %s", r.Count, r.Last.UTC().Format(time.RFC3339)))
	}
	if ended := s.Checkpoint.SnapshotEnded; !ended.IsZero() {
		out.row("Last snapshot", "finished at "+formatTime(ended))
	}
	if s.Settings != "" {
		out.row("Settings", s.Settings)
	}
	out.row("Lag", describeLag(s))
	if s.Stats != nil {
		showStats(out, s.Stats)
	}
	if left := s.RedoHeadroomSeconds; left != nil {
		out.row("Redo", fmt.Sprintf("about %v until logs that are still needed may be purged", time.Duration(*left)*time.Second))
	}
	if s.Readers == nil {
		out.row("Readers", "unknown")
	} else if len(s.Readers) == 0 {
		out.row("Readers", "none with a name")
	}
	if s.Error != nil {
		out.gap()
		out.paragraph(s.Error.Err().Error())
	}
	for _, w := range s.Warnings {
		out.gap()
		out.row("Warning", w.Title)
		explain(out, w)
	}
	out.gap()
	showMembers(out, s.Nodes)
	if len(s.Readers) > 0 {
		out.gap()
		showReaders(out, s.Readers)
	}
	if s.Stats != nil && len(s.Stats.Tables) > 0 {
		out.gap()
		showTables(out, s.Stats.Tables)
	}
	if len(s.Operations) > 0 {
		out.gap()
		showOperations(out, s.Operations)
	}
}

func describeState(s api.Status) string {
	switch {
	case s.Leader == "":
		return fmt.Sprintf("no leader (last known: %s)", s.State)
	case s.Summary.Label == string(s.State):
		return string(s.State)
	}
	return fmt.Sprintf("%s (%s)", s.Summary.Label, s.State)
}

func showSummary(out columnWriter, s api.Status) {
	out.row("Summary", s.Summary.Title)
	if s.Error == nil && s.Summary.Level != api.LevelOK { // an error has a paragraph of its own
		explain(out, s.Summary.Finding)
	}
}

func explain(out columnWriter, f api.Finding) {
	if f.Detail != "" {
		out.row("Detail", f.Detail)
	}
	if f.Remedy != "" {
		out.row("What to do", f.Remedy)
	}
}

func showStats(out columnWriter, s *bridge.Stats) {
	out.row("Published", fmt.Sprintf("%s, %s, since this node started", count(s.Transactions, "transaction"), count(s.Changes, "change")))
	out.row("Buffer", describeBuffer(s.Buffer))
	if s.Snapshot != nil {
		out.row("Snapshot", describeProgress(s.Snapshot))
	}
	if s.Backfill != nil {
		out.row("Backfill", describeProgress(s.Backfill))
	}
	if s.Publishing != nil {
		out.row("Sending", describeProgress(s.Publishing))
	}
}

func describeLag(s api.Status) string {
	if s.LagSeconds == nil {
		return "unknown"
	}
	text := fmt.Sprintf("%.1f s", *s.LagSeconds)
	if s.Stats != nil && s.Stats.LagSCNs != nil {
		text += fmt.Sprintf(", %d SCNs", *s.Stats.LagSCNs)
	}
	return text
}

func describeBuffer(b bridge.BufferStats) string {
	if !b.Known() {
		return "unknown until this leader has mined"
	}
	return b.Qualify(fmt.Sprintf("%s, %v of %v in memory, %v of %v on disk", count(b.Open, "open transaction"),
		config.Size(b.MemoryBytes), config.Size(b.MemoryLimit), config.Size(b.DiskBytes), config.Size(b.DiskLimit)))
}

func showReaders(out columnWriter, readers []api.Reader) {
	out.row("READER", "CONNECTED", "SEQ", "TRANSACTIONS BEHIND", "TIME BEHIND")
	for _, r := range readers {
		behind := "unknown"
		if r.SecondsBehind != nil {
			behind = (time.Duration(*r.SecondsBehind) * time.Second).String()
		}
		out.row(r.Name, yesNo(r.Connected), r.Seq, r.TransactionsBehind, behind)
	}
}

// showTables begins with those that are being read, and goes on with those that changed last.
func showTables(out columnWriter, tables []bridge.TableStats) {
	read := func(t bridge.TableStats) int64 { return cmp.Or(t.Snapshot, &bridge.RowProgress{}).Done }
	tables = slices.SortedStableFunc(slices.Values(tables), func(a, b bridge.TableStats) int {
		return cmp.Or(cmp.Compare(read(b), read(a)), b.LastChange.Compare(a.LastChange))
	})
	out.row("TABLE", "READ", "CREATED", "UPDATED", "DELETED", "CHANGES/S", "LAST CHANGE", "SNAPSHOT")
	for _, t := range tables[:min(len(tables), statusTables)] {
		rate := "unknown"
		if t.ChangesPerSecond != nil {
			rate = fmt.Sprintf("%.1f", *t.ChangesPerSecond)
		}
		out.row(t.Table, t.Reads, t.Creates, t.Updates, t.Deletes, rate, t.LastChange, describeProgress(t.Snapshot))
	}
	if len(tables) > statusTables {
		out.row(fmt.Sprintf("and %d more, which --json lists", len(tables)-statusTables))
	}
}

func showOperations(out columnWriter, operations []checkpoint.Operation) {
	out.row("TIME", "OPERATION", "BY", "REASON OR OUTCOME")
	for _, o := range slices.Backward(operations[max(0, len(operations)-statusOperations):]) {
		out.row(time.UnixMilli(o.Millis), o.Kind, o.By, cmp.Or(o.Reason, o.Message))
	}
}

func describeProgress(e *bridge.RowProgress) string {
	if e == nil {
		return ""
	}
	text := count(e.Done, "row")
	if e.Expected > 0 {
		text = fmt.Sprintf("%d of about %s", e.Done, count(e.Expected, "row"))
	}
	if e.SecondsLeft > 0 {
		text += fmt.Sprintf(", %v left", time.Duration(max(1, e.SecondsLeft))*time.Second)
	}
	return text
}
