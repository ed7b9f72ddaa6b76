package logminer

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/oracle/internal/db"
	"github.com/redobridge/redobridge/oracle/internal/decode"
)

const sqlThreads = `SELECT thread#, status, sequence#, enable_change#, checkpoint_change#, last_redo_change# FROM v$thread`

// sqlStandbyThreads takes every enabled thread to be open. A standby's own STATUS says nothing of the primary's instances,
// and mining must not pass redo that has yet to be archived. The primary archives empty logs for a thread that is down.
const sqlStandbyThreads = `SELECT thread#, CASE WHEN enabled = 'DISABLED' THEN 'CLOSED' ELSE 'OPEN' END,
  sequence#, enable_change#, checkpoint_change#, last_redo_change# FROM v$thread`

// The end of a current log is a number beyond any SCN, and beyond 63 bits.
const sqlOnlineLogs = `SELECT l.thread#, l.sequence#, l.first_change#,
  CASE WHEN l.status IN ('CURRENT', 'CLEARING_CURRENT') THEN NULL ELSE l.next_change# END,
  TO_CHAR(l.first_time, '` + db.ClockMask + `'), f.member
FROM v$log l
JOIN v$logfile f ON f.group# = l.group#
WHERE l.sequence# > 0 AND l.status NOT IN ('UNUSED', 'CLEARING') AND (f.status IS NULL OR f.status = 'STALE')
ORDER BY l.thread#, l.sequence#, f.member`

// sqlArchivedLogs lists the logs that end above an SCN. One that was purged has no name.
func sqlArchivedLogs(incarnation, above bridge.SCN, destination int) db.Statement {
	return db.Statement{Text: `SELECT thread#, sequence#, first_change#, next_change#, TO_CHAR(first_time, '` + db.ClockMask + `'),
  CASE WHEN status = 'A' AND deleted = 'NO' AND archived = 'YES' THEN name END
FROM v$archived_log
WHERE resetlogs_change# = :incarnation AND next_change# > :above AND standby_dest = 'NO'
  AND (:destination = 0 OR dest_id = :destination)
ORDER BY thread#, sequence#, dest_id`, Args: []any{
		sql.Named("incarnation", int64(incarnation)), sql.Named("above", int64(above)), sql.Named("destination", int64(destination)),
	}}
}

// sqlLogEnd finds where one log ended, purged or not.
func sqlLogEnd(incarnation bridge.SCN, thread bridge.Thread, sequence uint32) db.Statement {
	return db.Statement{Text: `SELECT MAX(next_change#) FROM v$archived_log
WHERE resetlogs_change# = :incarnation AND thread# = :thread_no AND sequence# = :sequence_no`, Args: []any{
		sql.Named("incarnation", int64(incarnation)), sql.Named("thread_no", int64(thread)), sql.Named("sequence_no", int64(sequence)),
	}}
}

func sqlAddLog(path string, first bool) db.Statement {
	option := "ADDFILE"
	if first {
		option = "NEW"
	}
	return db.Statement{Text: `BEGIN DBMS_LOGMNR.ADD_LOGFILE(LOGFILENAME => :path, OPTIONS => DBMS_LOGMNR.` + option + `); END;`,
		Args: []any{sql.Named("path", path)}}
}

func sqlStartMining(first, last bridge.SCN, standby bool) db.Statement {
	dictionary := "DBMS_LOGMNR.DICT_FROM_ONLINE_CATALOG + "
	if standby {
		dictionary = ""
	}
	return db.Statement{Text: `BEGIN DBMS_LOGMNR.START_LOGMNR(STARTSCN => :first_scn, ENDSCN => :last_scn,
  OPTIONS => ` + dictionary + `DBMS_LOGMNR.NO_ROWID_IN_STMT + DBMS_LOGMNR.NO_SQL_DELIMITER); END;`,
		Args: []any{sql.Named("first_scn", int64(first)), sql.Named("last_scn", int64(last))}}
}

const sqlEndMining = `BEGIN DBMS_LOGMNR.END_LOGMNR; END;`

// Filter says which rows of V$LOGMNR_CONTENTS are wanted.
type Filter struct {
	// First and last are inclusive.
	First, last bridge.SCN
	// mined covers rows that are not wanted again.
	mined []minedThread
	// containers is empty where all rows are of the one container that is mined.
	containers []int64
	// The changes of these tables are wanted, beside DDL and the starts and ends of transactions.
	Objects        []bridge.ObjectID
	Owners, Tables []string
	// On a standby no row has names. There the changes of all objects above PartitionsAbove, if that is set,
	// are wanted as well, except those of the Foreign ones.
	standby         bool
	PartitionsAbove bridge.ObjectID
	Foreign         []bridge.ObjectID
}

// minedThread is a thread's entry in the watermark, and the address lists of its open transactions.
type minedThread struct {
	bridge.Position
	open []string
}

// maxAddressLists is enough for 4,000 open transactions. With more, the rows of all are fetched again.
const maxAddressLists = 32

// mayBeCut is the condition on rows that may be the rest of a statement. The lists keep the query's text the same from poll to poll.
func (t minedThread) mayBeCut(b *db.Binds) string {
	condition := fmt.Sprintf("operation_code NOT IN (6, 7, 36, %s)", strings.Join(db.Numbers(editCodes), ", "))
	if len(t.open) > maxAddressLists {
		return condition
	}
	lists := b.Each(t.open)
	for i, list := range lists {
		lists[i] = fmt.Sprintf("TRIM(rs_id) >= SUBSTR(%s, NULLIF(INSTR(%[1]s, '/' || SUBSTR(RAWTOHEX(xid), 1, 8)), 0) + %d, %d)", list, slotWidth, addressWidth)
	}
	return fmt.Sprintf("(%s AND (%s))", condition, strings.Join(lists, " OR "))
}

// redoColumns is the select list. The driver turns a NUMBER with no precision into text, and one of up to 18 digits into an
// integer, which costs much less. An SCN may have more digits, so it is not cast.
func redoColumns(container string) string {
	integers := func(columns ...string) string {
		return "CAST(" + strings.Join(columns, " AS NUMBER(18)), CAST(") + " AS NUMBER(18))"
	}
	return `scn, xid, pxid, rs_id, TO_CHAR(timestamp, '` + db.ClockMask + `'), seg_owner, table_name, row_id, username, info, sql_redo,
  ` + integers(container, "operation_code", "thread#", "ssn", "rollback", "csf", "status", "data_obj#", "session#", "serial#")
}

// changeCodes are the codes of the rows that belong to a table.
var changeCodes = slices.DeleteFunc(decode.Codes(), func(code decode.Code) bool {
	return slices.Contains([]decode.Code{decode.DDL, decode.Start, decode.Commit, decode.MissingSCN, decode.Rollback}, code)
})

// firstAddress is above the all-zero RS_ID, which is no address: no watermark covers such a row.
const firstAddress = "0x000000.00000000.0001"

// sqlRedo has no ORDER BY, which would hold back every row until the last, and could part the pieces of a statement.
func sqlRedo(f Filter) db.Statement {
	var b db.Binds
	var q strings.Builder
	fmt.Fprintf(&q, "SELECT %s\nFROM v$logmnr_contents\nWHERE scn >= %s AND scn <= %s", redoColumns(f.containerColumn()), b.SCN(f.First), b.SCN(f.last))
	for _, entry := range f.mined {
		fmt.Fprintf(&q, "\n  AND (thread# <> %s OR scn > %s OR rs_id IS NULL OR TRIM(rs_id) NOT BETWEEN '%s' AND %s\n    OR %s)",
			b.Add(int64(entry.Thread)), b.SCN(entry.SCN), firstAddress, b.Add(entry.Address.String()), entry.mayBeCut(&b))
	}
	if len(f.containers) > 0 {
		fmt.Fprintf(&q, "\n  AND (operation_code = 34 OR %s)", db.In(f.containerColumn(), db.Numbers(f.containers)))
	}
	q.WriteString("\n  AND (operation_code IN (6, 7, 34, 36)" +
		"\n    OR (operation_code = 5 AND (info IS NULL OR info NOT LIKE 'INTERNAL DDL%'))")
	switch {
	case len(f.Objects) == 0:
	case f.standby:
		fmt.Fprintf(&q, "\n    OR (%s AND (%s))", db.In("operation_code", db.Numbers(changeCodes)), f.byObjectID())
	default:
		// Ids find the rows of tables since renamed or dropped, and names those of a table's other segments.
		// A row with neither may be of a partition that came and went, or a piece of a LOB.
		fmt.Fprintf(&q, "\n    OR (%s AND (%s"+
			"\n      OR (%s AND %s)\n      OR seg_owner IS NULL OR seg_owner = 'UNKNOWN' OR table_name LIKE 'BIN$%%'))",
			db.In("operation_code", db.Numbers(changeCodes)), db.In("data_obj#", db.Numbers(f.Objects)), db.In("seg_owner", b.Each(f.Owners)), db.In("table_name", b.Each(f.Tables)))
	}
	q.WriteString(")")
	return db.Statement{Text: q.String(), Args: b}
}
