package oraclegrammar

import (
	"regexp"
	"slices"
	"strings"
)

var (
	opaque        = regexp.MustCompile(`'(?:[^']|'')*'|"[^"]*"|/\*.*?\*/`)
	bind          = regexp.MustCompile(`:(\w+)`)
	call          = regexp.MustCompile(`([A-Z][\w.$#]*)\(`)
	sizedType     = regexp.MustCompile(`\bAS (NUMBER|VARCHAR2)\(\d+\)`)
	boolean       = regexp.MustCompile(`\b(TRUE|FALSE)\b`)
	rowComparison = regexp.MustCompile(`[\s(]\([^(),]+,[^()]+\)\s*[<>]`)
	list          = regexp.MustCompile(`\bIN \(([^()]*)\)`)
	selects       = regexp.MustCompile(`\bSELECT\b`)
	froms         = regexp.MustCompile(`\bFROM\b`)
)

// reserved are the words of Oracle SQL that cannot name a bind variable.
var reserved = strings.Fields(`ACCESS ADD ALL ALTER AND ANY AS ASC AUDIT BETWEEN BY CHAR CHECK CLUSTER COLUMN COMMENT COMPRESS
	CONNECT CREATE CURRENT DATE DECIMAL DEFAULT DELETE DESC DISTINCT DROP ELSE EXCLUSIVE EXISTS FILE FLOAT FOR FROM GRANT GROUP
	HAVING IDENTIFIED IMMEDIATE IN INCREMENT INDEX INITIAL INSERT INTEGER INTERSECT INTO IS LEVEL LIKE LOCK LONG MAXEXTENTS MINUS
	MLSLABEL MODE MODIFY NOAUDIT NOCOMPRESS NOT NOWAIT NULL NUMBER OF OFFLINE ON ONLINE OPTION OR ORDER PCTFREE PRIOR PUBLIC RAW
	RENAME RESOURCE REVOKE ROW ROWID ROWNUM ROWS SELECT SESSION SET SHARE SIZE SMALLINT START SUCCESSFUL SYNONYM SYSDATE TABLE THEN
	TO TRIGGER UID UNION UNIQUE UPDATE USER VALIDATE VALUES VARCHAR VARCHAR2 VIEW WHENEVER WHERE WITH`)

// functions are those that Oracle 19c is known to have, as far as this project uses them.
var functions = strings.Fields(`AVG CAST CHARTOROWID COALESCE COUNT DECODE GREATEST HEXTORAW INSTR LEAST LENGTH MAX MIN NULLIF NVL RAWTOHEX
	ORA_PARTITION_VALIDATION ROUND RTRIM SUBSTR SUM SYS_CONTEXT TO_CHAR TO_DATE TO_NUMBER TO_TIMESTAMP TO_TIMESTAMP_TZ
	TRIM TRUNC UPPER XMLSERIALIZE DBMS_LOGMNR.ADD_LOGFILE DBMS_LOGMNR.START_LOGMNR`)

// leniency finds what the grammar lets through although Oracle 19c does not.
func leniency(statement string) string {
	code := strings.TrimSpace(strings.ToUpper(opaque.ReplaceAllString(statement, "''")))
	verb, _, _ := strings.Cut(code, " ")
	block := verb == "BEGIN" || verb == "DECLARE"
	switch {
	case !block && !slices.Contains([]string{"SELECT", "WITH", "ALTER", "CREATE", "GRANT", "REVOKE"}, verb):
		return "a call outside a block"
	case block != strings.HasSuffix(code, ";"):
		return "a block ends in a semicolon, and nothing else does"
	case strings.Contains(code, "?"):
		return "? is no bind variable"
	case !block && boolean.MatchString(code):
		return "SQL has no booleans"
	case rowComparison.MatchString(code):
		return "lists have no order"
	case verb == "SELECT" && len(selects.FindAllString(code, -1)) > len(froms.FindAllString(code, -1)):
		return "a SELECT without FROM"
	}
	for _, match := range bind.FindAllStringSubmatch(code, -1) {
		if slices.Contains(reserved, match[1]) {
			return "the bind variable " + match[0] + " is a reserved word"
		}
	}
	for _, match := range call.FindAllStringSubmatch(sizedType.ReplaceAllString(code, ""), -1) {
		if !slices.Contains(functions, match[1]) && !strings.HasPrefix(match[1], "RDSADMIN.") {
			return "the function " + match[1] + " is not known"
		}
	}
	for _, match := range list.FindAllStringSubmatch(code, -1) {
		if strings.Count(match[1], ",") >= 1000 {
			return "more than 1,000 items in a list"
		}
	}
	return ""
}
