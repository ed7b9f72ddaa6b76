package redosql

import (
	"fmt"
	"strings"
)

// This file reads a column's type from DDL, and spells it as the dictionary does.

// afterName are the words that can follow a column's name where it has no type.
var afterName = []string{"DEFAULT", "NULL", "NOT", "CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "REFERENCES", "VISIBLE", "INVISIBLE",
	"ENCRYPT", "DECRYPT", "AS", "GENERATED", "COLLATE", "DROP", "ADD", "MODIFY"}

// synonyms are the types that Oracle stores as others.
var synonyms = map[string]string{
	"INTEGER": "NUMERIC", "INT": "NUMERIC", "SMALLINT": "NUMERIC", "DECIMAL": "NUMERIC", "DEC": "NUMERIC",
	"DOUBLE PRECISION": "FLOAT", "CHARACTER": "CHAR", "VARCHAR": "VARCHAR2", "CHAR VARYING": "VARCHAR2", "CHARACTER VARYING": "VARCHAR2",
	"NATIONAL CHAR": "NCHAR", "NATIONAL CHARACTER": "NCHAR", "NCHAR VARYING": "NVARCHAR2",
	"NATIONAL CHAR VARYING": "NVARCHAR2", "NATIONAL CHARACTER VARYING": "NVARCHAR2", "LONG VARCHAR": "LONG", "BOOL": "BOOLEAN",
}

func (p *editParser) columnType() string {
	if p.kind != wordToken && p.kind != nameToken || p.at(afterName...) {
		return ""
	}
	name := ddlName(&p.lexer)
	if p.symbol(".") { // the dictionary keeps a type's owner apart
		name = ddlName(&p.lexer)
	}
	for p.at("PRECISION", "VARYING", "CHAR", "CHARACTER", "RAW", "VARCHAR", "YEAR", "DAY") {
		name += " " + ddlName(&p.lexer)
	}
	if stored, ok := synonyms[name]; ok {
		name = stored
	}
	first, second := p.sizes()
	switch name {
	case "TIMESTAMP":
		name = fmt.Sprintf("TIMESTAMP(%d)", sizeOr(first, 6))
		if p.word("WITH") {
			name += " WITH"
			for p.at("LOCAL", "TIME", "ZONE") {
				name += " " + ddlName(&p.lexer)
			}
		}
	case "INTERVAL YEAR", "INTERVAL DAY":
		p.needWord("TO")
		name = fmt.Sprintf("%s(%d) TO %s", name, sizeOr(first, 2), ddlName(&p.lexer))
		if fraction, _ := p.sizes(); strings.HasSuffix(name, "SECOND") {
			name += fmt.Sprintf("(%d)", sizeOr(fraction, 6))
		}
	case "NUMERIC":
		return TypeName("NUMBER", first, sizeOr(second, 0))
	case "NUMBER":
		if first != NoSize {
			second = sizeOr(second, 0)
		}
	case "REAL":
		name, first = "FLOAT", 63
	case "FLOAT":
		first = sizeOr(first, 126)
	case "CHAR", "NCHAR":
		first = sizeOr(first, 1)
	}
	return TypeName(name, first, second)
}

// NoSize is a length, precision or scale that is not given.
const NoSize = -1 << 16

func sizeOr(size, fallback int) int {
	if size == NoSize {
		return fallback
	}
	return size
}

// sizes reads the numbers in brackets after a type's name.
func (p *editParser) sizes() (first, second int) {
	sizes := []int{NoSize, NoSize}
	if p.symbol("(") {
		for i := 0; p.more() && !p.atSymbol(")"); p.next() {
			if p.atSymbol(",") {
				i = 1
			} else if p.kind == numberToken {
				_, _ = fmt.Sscan(string(p.text()), &sizes[i])
			}
		}
		p.needSymbol(")")
	}
	return sizes[0], sizes[1]
}

// TypeName spells a type from the dictionary's name for it, its length or precision, and its scale,
// so that a layout reads the same from DDL as from the catalog.
func TypeName(name string, size, scale int) string {
	switch name {
	case "NUMBER":
		switch scale {
		case NoSize:
			return name
		case 0:
			return fmt.Sprintf("NUMBER(%d)", sizeOr(size, 38))
		}
		return fmt.Sprintf("NUMBER(%d,%d)", sizeOr(size, 38), scale)
	case "FLOAT", "CHAR", "NCHAR", "VARCHAR2", "NVARCHAR2", "RAW":
		if size != NoSize {
			return fmt.Sprintf("%s(%d)", name, size)
		}
	}
	return name
}
