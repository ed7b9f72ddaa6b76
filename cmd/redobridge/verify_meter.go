package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/audit"
	"github.com/redobridge/redobridge/internal/terminal"
)

// verifyMeter shows verify's progress. It is told of every transaction, and passes over most.
type verifyMeter struct {
	*terminal.Progress
	drawn time.Time
}

func newVerifyMeter(w io.Writer) *verifyMeter {
	return &verifyMeter{Progress: terminal.NewProgress(w, 10*time.Second), drawn: time.Now()}
}

func (m *verifyMeter) due() bool {
	if time.Since(m.drawn) < 100*time.Millisecond {
		return false
	}
	m.drawn = time.Now()
	return true
}

func (m *verifyMeter) showTopics(r audit.Report, newest uint64) {
	const width = 20
	if m.due() {
		done := int(width * float64(r.LastSeq-r.FirstSeq+1) / float64(newest-r.FirstSeq+1))
		done = min(max(done, 0), width)
		m.Show(fmt.Sprintf("[%s%s] seq %d of %d, %s", strings.Repeat("#", done), strings.Repeat(".", width-done),
			r.LastSeq, newest, count(r.Faults(), "finding")))
	}
}

func (m *verifyMeter) showRows(table bridge.TableName, rows int) {
	if m.due() {
		m.Show(fmt.Sprintf("comparing %.40s: %s", table, count(rows, "row")))
	}
}
