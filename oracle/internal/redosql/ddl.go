package redosql

import "strings"

// Action says what a DDL statement does to a table.
type Action uint8

// The actions.
const (
	NotOnTable Action = iota // on an index, a view, a grant, a comment and so on
	Creates
	Alters
	MovesRows // truncates, drops or exchanges a partition
	Renames
	Truncates
	Drops
)

// DDL is what the first words of a DDL statement tell. Names are as the dictionary has them.
type DDL struct {
	Action Action
	// Schema is empty if the statement names no owner.
	Schema, Table string
	// NewName is set if the Action is Renames.
	NewName string
}

// ParseDDL classifies a statement as its user typed it. ParseEdits reads the rest of it.
func ParseDDL(sql []byte) DDL {
	var l lexer
	l.reset(sql)
	var d DDL
	switch {
	case l.word("RENAME"):
		d.readTable(&l)
		l.word("TO")
		d.Action, d.NewName = Renames, ddlName(&l)
	case l.word("TRUNCATE") && l.word("TABLE"):
		d.Action = Truncates
		d.readTable(&l)
	case l.word("DROP") && l.word("TABLE"):
		d.Action = Drops
		d.readTable(&l)
	case l.word("ALTER") && l.word("TABLE"):
		d.readTable(&l)
		d.readAlteration(&l)
	case l.word("FLASHBACK") && l.word("TABLE"):
		d.Action = MovesRows
		d.readTable(&l)
	case l.word("CREATE"):
		for l.word("GLOBAL") || l.word("PRIVATE") || l.word("TEMPORARY") || l.word("IMMUTABLE") ||
			l.word("BLOCKCHAIN") || l.word("SHARDED") || l.word("DUPLICATED") {
		}
		if l.word("TABLE") {
			d.Action = Creates
			d.readTable(&l)
		}
	}
	return d
}

func (d *DDL) readTable(l *lexer) {
	if ahead := *l; ahead.word("IF") && (ahead.word("EXISTS") || ahead.word("NOT") && ahead.word("EXISTS")) {
		*l = ahead
	}
	d.Table = ddlName(l)
	if l.symbol(".") {
		d.Schema, d.Table = d.Table, ddlName(l)
	}
}

func (d *DDL) readAlteration(l *lexer) {
	d.Action = Alters
	switch {
	case l.word("RENAME"):
		if l.word("TO") {
			d.NewName = ddlName(l)
			// Dropping a table into the recycle bin first renames it. The DROP follows in its own row.
			if !strings.HasPrefix(d.NewName, "BIN$") {
				d.Action = Renames
				return
			}
			d.NewName = ""
		}
	case l.word("TRUNCATE"), l.word("DROP"), l.word("EXCHANGE"):
		if l.word("PARTITION") || l.word("PARTITIONS") || l.word("SUBPARTITION") || l.word("SUBPARTITIONS") {
			d.Action = MovesRows
		}
	default:
		// MOVE, SPLIT and MERGE can filter rows as they copy them.
		for ; l.more(); l.next() {
			if ahead := *l; ahead.word("INCLUDING") && ahead.word("ROWS") {
				d.Action = MovesRows
			}
		}
	}
}

func ddlName(l *lexer) string {
	if l.kind == nameToken {
		return string(l.take(nameToken, ""))
	}
	return strings.ToUpper(string(l.take(wordToken, "a name")))
}
