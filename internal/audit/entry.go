package audit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/redobridge/redobridge/internal/envelope"
)

// Entry is a parsed Message.
type Entry struct {
	// Place is zero for a message that belongs to no seq. Records come before the events of their seq.
	Place envelope.Place
	// At most one of these is set.
	Record *envelope.Record
	Layout *envelope.Layout
	event  *event
	err    error

	from partition
}

// event is an envelope.Event with its rows parsed.
type event struct {
	*envelope.Event
	topic              string
	key, before, after envelope.Row
}

// Ignores reports whether a topic of the pipeline has no part in an audit.
func (a *Auditor) Ignores(topic string) bool {
	rest, ours := strings.CutPrefix(topic, a.opts.Pipeline+".")
	return ours && slices.Contains([]string{"ops", "dlq", "control", "journal"}, rest)
}

// Parse reads a message without judging it. What cannot be read becomes a finding in Add.
func (a *Auditor) Parse(m Message) Entry {
	e := Entry{from: partition{m.Topic, m.Partition}}
	switch {
	case a.Ignores(m.Topic):
	case m.Topic == a.opts.Pipeline+"."+envelope.TransactionTopic:
		if e.Record, e.err = envelope.ParseRecord(m.Value); e.err == nil {
			e.Place = envelope.Place{Seq: e.Record.Seq}
		}
	case m.Topic == a.opts.Pipeline+"."+envelope.SchemaTopic:
		if e.Layout, e.err = envelope.ParseLayout(m.Value); e.err == nil {
			e.Place = envelope.Place{Seq: e.Layout.Seq}
		}
	case len(m.Value) > 0: // a tombstone is no event
		if e.event, e.err = a.parseEvent(m); e.err == nil {
			e.Place = e.event.Transaction.Place
		}
	}
	return e
}

func (a *Auditor) parseEvent(m Message) (*event, error) {
	value, err := a.codecs.JSON(m.Schema, m.Value)
	if err != nil {
		return nil, err
	}
	parsed, err := envelope.ParseEvent(value)
	if err != nil {
		return nil, err
	}
	key, keyErr := envelope.ParseRow(m.Key)
	before, beforeErr := envelope.ParseRow(parsed.Before)
	after, afterErr := envelope.ParseRow(parsed.After)
	if err := cmp.Or(keyErr, beforeErr, afterErr); err != nil {
		return nil, err
	}
	return &event{Event: parsed, topic: m.Topic, key: key, before: before, after: after}, nil
}
