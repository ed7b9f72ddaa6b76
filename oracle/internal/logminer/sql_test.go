package logminer

import (
	"slices"
	"strings"
	"testing"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/testbed/prerendered"
	"github.com/redobridge/redobridge/internal/testbed/sqltest"
	"github.com/redobridge/redobridge/oracle/internal/db"
)

// everyStatement has each statement, and each form of those that are put together, by the name that declares it.
func everyStatement() map[string][]db.Statement {
	many := make([]bridge.ObjectID, 1001) // more than one IN takes
	return map[string][]db.Statement{
		"sqlArchivedLogs": {sqlArchivedLogs(1, 2, 0)},
		"sqlLogEnd":       {sqlLogEnd(1, 1, 2)},
		"sqlAddLog":       {sqlAddLog("a", true), sqlAddLog("b", false)},
		"sqlStartMining":  {sqlStartMining(1, 2, false), sqlStartMining(1, 2, true)},
		"sqlRedo": {sqlRedo(Filter{}), sqlRedo(Filter{mined: []minedThread{{open: []string{"/", "/"}}, {open: make([]string, maxAddressLists+1)}}, containers: []int64{3, 4},
			Objects: many, Owners: []string{"A"}, Tables: []string{"B", "C"}}),
			sqlRedo(Filter{standby: true, containers: []int64{3}, Objects: many, PartitionsAbove: 1, Foreign: many})},
		"sqlStandbyThreads": {{Text: sqlStandbyThreads}},
		"sqlThreads":        {{Text: sqlThreads}},
		"sqlOnlineLogs":     {{Text: sqlOnlineLogs}},
		"sqlEndMining":      {{Text: sqlEndMining}},
	}
}

func TestEveryStatementPassesAnOutsideGrammar(t *testing.T) {
	sqltest.CheckGrammar(t, everyStatement())
}

func TestNoStatementEscapesTheGrammar(t *testing.T) { sqltest.CheckComplete(t, everyStatement()) }

func TestBindsMatchPlaceholders(t *testing.T) { sqltest.CheckBinds(t, everyStatement()) }

func TestTheDriversBenchmarkSelectsWhatTheMinerDoes(t *testing.T) {
	if got, want := prerendered.MinerColumns, redoColumns(Filter{}.containerColumn()); !slices.Equal(strings.Fields(got), strings.Fields(want)) {
		t.Errorf("the benchmark selects\n%s\nand the miner\n%s", got, want)
	}
}
