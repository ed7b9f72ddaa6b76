package redosql

import "slices"

// Edits is what a CREATE TABLE or ALTER TABLE statement does to columns, keys and segments.
type Edits struct {
	Columns []ColumnEdit
	// PrimaryKey is the one that the statement declares, if any.
	PrimaryKey []string
	Deferrable bool
	// DropsPrimaryKey is certain. TouchesKeys is for constraints that only the catalog can place.
	DropsPrimaryKey, TouchesKeys bool
	// AddsPartitions and RemovesPartitions say that object ids came or went. Splits and merges do both.
	AddsPartitions, RemovesPartitions bool
	// ExchangedWith is the schema, which may be empty, and the name of the table that swapped rows with a partition.
	ExchangedWith [2]string
	// MovesRows means that rows got new ROWIDs.
	MovesRows      bool
	LogsAllColumns bool
	// Special is set for a new table that is not an empty, permanent heap of one segment, with just the columns that it lists.
	Special bool
}

// ColumnEdit is one change to one column.
type ColumnEdit struct {
	Op      ColumnOp
	Name    string
	NewName string
	// Type is spelt as TypeName spells it, and is empty if the statement keeps the type.
	Type string
	// NotNull and Nullable are both false if the statement says neither.
	NotNull, Nullable, Virtual bool
}

// ColumnOp says what a ColumnEdit does.
type ColumnOp uint8

// The operations.
const (
	AddColumn ColumnOp = iota + 1
	ModifyColumn
	RenameColumn
	DropColumn
	SetUnused  // the column's bytes stay in the rows
	DropUnused // names no column
)

// ParseEdits reads a CREATE TABLE or ALTER TABLE statement that Oracle has accepted. Any other has no edits.
// It passes over the clauses that cannot change a layout.
func ParseEdits(sql []byte) (Edits, error) {
	var p editParser
	p.reset(sql)
	var table DDL
	switch {
	case p.word("CREATE"):
		for ; p.more() && !p.atWord("TABLE"); p.next() {
			p.Special = true
		}
		p.needWord("TABLE")
		table.readTable(&p.lexer)
		p.create()
	case p.word("ALTER") && p.word("TABLE"):
		table.readTable(&p.lexer)
		for p.more() {
			p.alteration()
		}
	}
	return p.Edits, p.result()
}

type editParser struct {
	lexer
	Edits
}

func (p *editParser) at(keywords ...string) bool { return slices.ContainsFunc(keywords, p.atWord) }

// atPair reports whether the next two tokens are the first keyword and one of the others, which may be "(".
func (p *editParser) atPair(first string, second ...string) bool {
	ahead := p.lexer
	return ahead.word(first) && (slices.ContainsFunc(second, ahead.atWord) || ahead.atSymbol("(") && slices.Contains(second, "("))
}

// skip passes over a token, or over all that is in brackets.
func (p *editParser) skip() {
	for depth := 0; p.more(); {
		if p.atSymbol("(") {
			depth++
		} else if p.atSymbol(")") {
			depth--
		}
		if p.next(); depth <= 0 {
			return
		}
	}
}

func (p *editParser) create() {
	if !p.atSymbol("(") {
		p.Special = true
		return
	}
	p.items(AddColumn)
	for ; p.more(); p.skip() {
		p.Special = p.Special || p.atPair("AS", "SELECT", "WITH", "(") || p.atPair("ORGANIZATION", "EXTERNAL", "INDEX") ||
			p.at("NESTED", "CLUSTER", "PARTITION")
		if p.atPair("STORE", "AS") {
			p.next()
		}
	}
	p.Special = p.Special || slices.ContainsFunc(p.Columns, func(c ColumnEdit) bool { return c.Type == "" && !c.Virtual })
}

func (p *editParser) atPartition() bool {
	return p.at("PARTITION", "PARTITIONS", "SUBPARTITION", "SUBPARTITIONS")
}

func (p *editParser) atConstraint() bool {
	return p.at("CONSTRAINT", "UNIQUE", "CHECK") || p.atPair("PRIMARY", "KEY") || p.atPair("FOREIGN", "KEY") ||
		p.atPair("SUPPLEMENTAL", "LOG") || p.atPair("SCOPE", "FOR") || p.atPair("REF", "(") || p.atPair("PERIOD", "FOR")
}

func (p *editParser) alteration() {
	switch {
	case p.word("ADD"):
		if p.atPartition() {
			p.AddsPartitions = true
		} else if !p.at("OVERFLOW", "CLUSTERING") {
			p.items(AddColumn)
		}
	case p.word("MODIFY"):
		p.modification()
	case p.word("DROP"):
		p.drop()
	case p.atPair("SET", "UNUSED"):
		p.next()
		p.next()
		p.word("COLUMN")
		p.eachName(SetUnused)
	case p.atPair("RENAME", "COLUMN"):
		p.next()
		p.next()
		edit := ColumnEdit{Op: RenameColumn, Name: ddlName(&p.lexer)}
		p.needWord("TO")
		edit.NewName = ddlName(&p.lexer)
		p.Columns = append(p.Columns, edit)
	case p.word("RENAME"):
		// What follows are names, which can look like keywords.
		for ; p.more(); p.next() {
		}
	case p.word("SPLIT"), p.word("MERGE"), p.word("COALESCE"):
		if p.atPartition() {
			p.AddsPartitions, p.RemovesPartitions, p.MovesRows = true, true, true
		}
	case p.word("EXCHANGE"):
		if p.atPartition() {
			p.exchange()
		}
	case p.word("MOVE"), p.word("SHRINK"):
		p.MovesRows = true
	case p.word("ENABLE"), p.word("DISABLE"):
		p.TouchesKeys = p.TouchesKeys || p.at("VALIDATE", "NOVALIDATE") || p.atConstraint()
	case p.atPartition():
		p.next()
		p.skip() // its name
	default:
		p.skip()
	}
}

func (p *editParser) modification() {
	switch {
	case p.atPair("PARTITION", "BY"), p.at("NONPARTITIONED"):
		p.AddsPartitions, p.RemovesPartitions, p.MovesRows = true, true, true
	case p.atPartition():
		// Only its subpartitions can matter, and ADD VALUES or DROP VALUES must not be taken for columns.
		for ; p.more(); p.skip() {
			p.AddsPartitions = p.AddsPartitions || p.atPair("ADD", "SUBPARTITION")
			p.RemovesPartitions = p.RemovesPartitions || p.at("COALESCE")
			p.MovesRows = p.MovesRows || p.at("SHRINK", "COALESCE")
		}
	case p.atConstraint():
		p.TouchesKeys = true
	case p.at("DEFAULT", "COLUMN", "CLUSTERING"), p.atPair("LOB", "("), p.atPair("NESTED", "TABLE"), p.atPair("OPAQUE", "TYPE"):
	default:
		p.items(ModifyColumn)
	}
}

func (p *editParser) drop() {
	switch {
	case p.word("COLUMN"), p.atSymbol("("):
		p.eachName(DropColumn)
	case p.at("UNUSED", "COLUMNS"):
		p.Columns = append(p.Columns, ColumnEdit{Op: DropUnused})
	case p.atPartition():
		p.RemovesPartitions = true
	case p.at("PRIMARY"):
		p.DropsPrimaryKey = true
	case p.word("CONSTRAINT"), p.word("UNIQUE"):
		p.TouchesKeys = true
		p.skip()
	}
}

func (p *editParser) exchange() {
	p.AddsPartitions, p.RemovesPartitions = true, true
	for p.more() && !p.atPair("WITH", "TABLE") {
		p.skip()
	}
	p.needWord("WITH")
	p.needWord("TABLE")
	var other DDL
	other.readTable(&p.lexer)
	p.ExchangedWith = [2]string{other.Schema, other.Table}
}

func (p *editParser) eachName(op ColumnOp) {
	for _, name := range p.names() {
		p.Columns = append(p.Columns, ColumnEdit{Op: op, Name: name})
	}
}

// names reads one name, or several in brackets.
func (p *editParser) names() []string {
	if !p.symbol("(") {
		return []string{ddlName(&p.lexer)}
	}
	names := []string{ddlName(&p.lexer)}
	for p.symbol(",") {
		names = append(names, ddlName(&p.lexer))
	}
	p.needSymbol(")")
	return names
}

// items reads one column or constraint, or several in brackets.
func (p *editParser) items(op ColumnOp) {
	listed := p.symbol("(")
	for {
		var column ColumnEdit
		if !p.atConstraint() {
			column = ColumnEdit{Op: op, Name: ddlName(&p.lexer), Type: p.columnType()}
		}
		p.properties(&column, listed)
		if column.Op != 0 {
			p.Columns = append(p.Columns, column)
		}
		if !listed || !p.symbol(",") {
			break
		}
	}
	if listed {
		p.needSymbol(")")
	}
}

// properties reads what follows a column's type, or a whole constraint.
func (p *editParser) properties(c *ColumnEdit, listed bool) {
	primary := false
	for p.more() && !p.atSymbol(",") && !p.atSymbol(")") {
		switch {
		case !listed && (p.at("ADD", "MODIFY", "DROP") || p.atPair("SET", "UNUSED")):
			return
		case p.atPair("NOT", "NULL", "DEFERRABLE"):
			p.next()
			c.NotNull = c.NotNull || p.atWord("NULL")
			p.next()
		case p.atPair("ON", "NULL"), p.at("IDENTITY"):
			c.NotNull = true
			p.word("ON")
			p.next()
		case p.word("DEFAULT"):
			p.word("NULL")
		case p.word("NULL"):
			c.Nullable = true
		case p.atPair("AS", "("):
			c.Virtual = true
			p.next()
		case p.atPair("PRIMARY", "KEY"):
			p.next()
			p.next()
			if primary, p.PrimaryKey = true, []string{c.Name}; c.Op == 0 {
				p.PrimaryKey = p.names()
			}
		case p.word("DEFERRABLE"), p.word("DEFERRED"):
			p.Deferrable = p.Deferrable || primary
		case p.word("UNIQUE"), p.word("DISABLE"):
			p.TouchesKeys = true
		case p.word("DATA"):
			ahead := p.lexer
			p.LogsAllColumns = p.LogsAllColumns || ahead.symbol("(") && ahead.atWord("ALL")
		case p.word("CONSTRAINT"), p.word("REFERENCES"), p.word("SET"), p.word("TABLESPACE"):
			p.skip() // a name, or the NULL of ON DELETE SET NULL
		default:
			p.skip()
		}
	}
}
