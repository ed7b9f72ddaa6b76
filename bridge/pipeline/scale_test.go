package pipeline_test

import (
	"context"
	"encoding/binary"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/bridge/pipeline"
)

// wide makes a row of about 500 bytes, so that a million of them outgrow the default buffer.
func wide(id int) bridge.Image { return image(id, strings.Repeat("x", 500)) }

// manyOpen opens n transactions, gives each ten changes in turn, and only then commits them.
func manyOpen(n int) (source script, events int) {
	const changes = 10
	return func(s *scribe) {
		for i := range n * (changes + 1) {
			binary.LittleEndian.PutUint32(s.redo.Txn.XID[:], uint32(i%n+1))
			if i < n*changes {
				s.change(tableA, bridge.Insert, rowID(i), nil, wide(i))
			} else {
				s.commit()
			}
			if i%500 == 0 {
				s.advance()
			}
		}
	}, n * changes
}

// longRollback rolls n changes back to a savepoint after the first.
func longRollback(n int) (source script, events int) {
	return func(s *scribe) {
		for i := range n + 1 {
			s.change(tableA, bridge.Insert, rowID(i), nil, wide(i))
		}
		for i := n; i > 0; i-- {
			s.next(func(r *bridge.Redo) error {
				return s.Change(r, &bridge.Change{Table: tableA, Op: bridge.Delete, Undo: true, RowID: rowID(i)})
			})
		}
		s.commit()
	}, 1
}

var scales = map[string]struct {
	work func(n int) (script, int)
	full int
}{"open": {manyOpen, 100_000}, "rollback": {longRollback, 1_000_000}}

// runAtScale also checks that the buffer had to spill.
func runAtScale(t testing.TB, source script, events int, memory int64) time.Duration {
	began, dir, got := time.Now(), t.TempDir(), 0
	_, err := pipeline.Replay(context.Background(), pipeline.Settings{Name: "p", Memory: memory, SpillDir: dir}, source, func(m *bridge.Message) error {
		if m.Topic.Table == nil {
			return nil
		}
		if got++; got == 1 {
			if files, _ := os.ReadDir(dir); len(files) == 0 {
				t.Error("nothing was spilled")
			}
		}
		return nil
	})
	if err != nil || got != events {
		t.Fatalf("%d events of %d, and %v", got, events, err)
	}
	return time.Since(began)
}

func TestManyOpenTransactionsAndLongRollbacks(t *testing.T) {
	for _, c := range scales {
		source, events := c.work(c.full / 100)
		runAtScale(t, source, events, 1<<20)
	}
}

// BenchmarkScale compares each work with a tenth of it in a tenth of the memory. Linear growth gives a ratio of 10.
// The peak is the process's, so run one at a time.
func BenchmarkScale(b *testing.B) {
	const memory = 256 << 20
	// The collector is set as in a node.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(memory + 128<<20))
	defer debug.SetGCPercent(debug.SetGCPercent(200))
	for name, c := range scales {
		b.Run(name, func(b *testing.B) {
			var small, full time.Duration
			for b.Loop() {
				source, events := c.work(c.full / 10)
				small += runAtScale(b, source, events, memory/10)
				source, events = c.work(c.full)
				full += runAtScale(b, source, events, memory)
			}
			b.ReportMetric(full.Seconds()/float64(b.N), "seconds")
			b.ReportMetric(full.Seconds()/small.Seconds(), "full/tenth")
			status, _ := os.ReadFile("/proc/self/status") // only Linux has it
			if peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); peak != nil {
				kib, _ := strconv.ParseFloat(string(peak[1]), 64)
				b.ReportMetric(kib/1024, "peak-RSS-MiB")
			}
		})
	}
}
