package prerendered

import (
	"database/sql/driver"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"time"
)

// These read only the forms that the two connectors use. The simulator has checked the statement by then.
var (
	queryPattern   = regexp.MustCompile(`(?is)^SELECT (?:/\*.*?\*/)?(.*?)\sFROM (?:V\$LOGMNR_CONTENTS|"` + Schema + `"\."(\w+)")(.*)`)
	itemPattern    = regexp.MustCompile(`(?:[^,(]|\((?:[^()]|\([^()]*\))*\))+`)
	columnPattern  = regexp.MustCompile(`^(?:(CAST|TO_CHAR)\()?(?:T\.)?"?([\w#]+)"?(?:$|\)| AS VARCHAR2| AS NUMBER|, '([^']+)')`)
	boundPattern   = regexp.MustCompile(`(?i)(\w+)"? ([<>]=?) (?:TO_NUMBER\()?(:?\w+)`)
	oneRowPattern  = regexp.MustCompile(`OFFSET (\d+) ROWS FETCH NEXT 1 ROWS ONLY`)
	settingPattern = regexp.MustCompile(`NLS_DATE_FORMAT = '([^']+)'`)
)

// project returns the columns of a select list.
func (r relation) project(list string, dates dateFormat) (columns []column, err error) {
	for _, item := range itemPattern.FindAllString(strings.ToUpper(list), -1) {
		parts := columnPattern.FindStringSubmatch(strings.TrimSpace(item))
		if parts == nil || r.columns[parts[2]] == nil {
			return nil, fmt.Errorf("the workload cannot select %s from %s", item, r.name)
		}
		value := r.columns[parts[2]]
		if date, format := value, dates; parts[1] == "TO_CHAR" {
			if parts[3] != "" {
				format = dateFormat(parts[3])
			}
			value = func(i int) driver.Value { return format.text(date(i).(time.Time)) }
		}
		columns = append(columns, value)
	}
	return columns, nil
}

// bound returns the rows that meet every comparison of the key in the clauses after FROM. All other conditions are
// taken to hold. One comparison of the miner's is joined by OR, to those that find late redo, and a workload has none.
func (r relation) bound(clauses string, binds []driver.NamedValue) (first, end int, err error) {
	end = r.rows
	for _, parts := range boundPattern.FindAllStringSubmatch(clauses, -1) {
		if !strings.EqualFold(parts[1], r.keyColumn) {
			continue
		}
		key, err := strconv.ParseInt(valueOf(parts[3], binds), 10, 64)
		if err != nil {
			return 0, 0, fmt.Errorf("the workload cannot judge %s: %w", parts[0], err)
		}
		if parts[2] == ">" || parts[2] == "<=" {
			key++
		}
		if place := sort.Search(r.rows, func(i int) bool { return r.key(i) >= key }); parts[2][0] == '>' {
			first = max(first, place)
		} else {
			end = min(end, place)
		}
	}
	if parts := oneRowPattern.FindStringSubmatch(clauses); parts != nil {
		offset, _ := strconv.Atoi(parts[1]) // it is all digits
		first += offset
		end = min(end, first+1)
	}
	return min(first, end), end, nil
}

// valueOf returns the text of a literal, or of the bind for a placeholder.
func valueOf(operand string, binds []driver.NamedValue) string {
	if name, isPlaceholder := strings.CutPrefix(operand, ":"); isPlaceholder {
		for _, bind := range binds {
			if strings.EqualFold(strings.TrimPrefix(bind.Name, ":"), name) || strconv.Itoa(bind.Ordinal) == name {
				return fmt.Sprint(bind.Value)
			}
		}
	}
	return operand
}
