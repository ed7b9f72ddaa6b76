package main

import (
	"strings"
	"testing"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/api"
	"github.com/redobridge/redobridge/internal/checkpoint"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/testbed/must"
)

func statusText(t *testing.T, s api.Status) string {
	var out strings.Builder
	must.OK(t, present(&console{out: &out}, false, s, showStatus))
	return out.String()
}

func TestStatusSaysWhyTheCopyIsNotCurrent(t *testing.T) {
	const reason = "broker upgrade\x1b[2J"
	s := api.Status{Leader: "n1", State: checkpoint.Starting, LagSeconds: new(69.0), Error: api.NewProblem(fault.BrokerDown.Errorf("no route"))}
	must.Mention(t, statusText(t, s), "waiting for Pulsar (starting)", "69 s behind", "CDC-1002", "Check the broker")

	s.State, s.Error, s.Pause = checkpoint.Paused, nil, &checkpoint.Pause{By: "dba@ops1", Reason: reason}
	s.Operations = []checkpoint.Operation{{Kind: "ignore_add", By: "dba@ops2", Reason: reason}}
	s.RedoHeadroomSeconds = new(600.0)
	text := statusText(t, s)
	must.Mention(t, text, "Paused by dba@ops1", "broker upgrade", "redobridge resume", "ignore_add", "dba@ops2", "headroom is low: 10 min")
	if strings.Contains(text, "\x1b") {
		t.Errorf("a reason reaches the terminal unescaped: %q", text)
	}
}

func TestStatusShowsTheReaders(t *testing.T) {
	words := func(readers []api.Reader) string {
		return strings.Join(strings.Fields(statusText(t, api.Status{Readers: readers})), " ")
	}
	must.Mention(t, words(nil), "Readers unknown")
	must.Mention(t, words([]api.Reader{}), "Readers none")
	must.Mention(t, words([]api.Reader{
		{Name: "search", Connected: true, Seq: 7, TransactionsBehind: 2, SecondsBehind: new(69.5)}, {Name: "warehouse", Seq: 1, TransactionsBehind: 8},
	}), "search yes 7 2 1m9s", "warehouse no 1 8 unknown")
}

func TestStatusSaysWhatTheTopicsLack(t *testing.T) {
	show := func(stats bridge.Stats) string { return statusText(t, api.Status{Stats: &stats}) }
	tables := make([]bridge.TableName, 7)
	tables[0] = bridge.TableName{Database: "PDB", Schema: "SHOP", Table: "NEW"}
	must.Mention(t, show(bridge.Stats{DeadLetters: 2, AwaitingLogging: tables}), "2 transactions went to the dlq", "SHOP.NEW", "and 2 more", "no supplemental logging")
	if text := show(bridge.Stats{}); strings.Contains(text, "dlq") || strings.Contains(text, "logging") {
		t.Errorf("with nothing amiss, the status is:\n%s", text)
	}
}
