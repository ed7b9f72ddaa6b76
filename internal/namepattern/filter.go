package namepattern

import (
	"slices"
	"strings"

	"github.com/redobridge/redobridge/bridge"
)

// Filter chooses tables. The zero Filter takes them all.
type Filter struct{ include, exclude []Pattern }

// NewFilter takes the tables of include, or all if that is empty, apart from those of exclude.
func NewFilter(include, exclude []string) (f Filter, err error) {
	if f.include, err = OfTables(include...); err == nil {
		f.exclude, err = OfTables(exclude...)
	}
	return f, err
}

// Takes reports whether the table is chosen.
func (f Filter) Takes(name bridge.TableName) bool {
	covers := func(p Pattern) bool { return p.Covers(name) }
	return (len(f.include) == 0 || slices.ContainsFunc(f.include, covers)) && !slices.ContainsFunc(f.exclude, covers)
}

// Schemas lists, in upper case, the owners that chosen tables can have. It is nil if they can have any.
func (f Filter) Schemas() []string {
	var owners []string
	for _, p := range f.include {
		if p.schema.isWild() {
			return nil
		}
		owners = append(owners, strings.ToUpper(p.schema.text))
	}
	slices.Sort(owners)
	return slices.Compact(owners)
}
