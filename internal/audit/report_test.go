package audit_test

import (
	"strings"
	"testing"

	"github.com/redobridge/redobridge/internal/audit"
)

func TestASummaryCountsInPlainDigits(t *testing.T) {
	report := audit.Report{FirstSeq: 1, LastSeq: 1, Transactions: 1, Changes: 12345, SnapshotRows: 1000}
	got, _, _ := strings.Cut(report.Summary(), "\n")
	if want := "seq 1 to 1: 1 transaction, 12345 changes, 1000 snapshot rows, 0 dropped on purpose"; got != want {
		t.Errorf("the summary begins %q, want %q", got, want)
	}
}
