package node

import (
	"os"
	"runtime/debug"

	"github.com/redobridge/redobridge/internal/config"
)

// heapAllowance is the memory that Go may use on top of buffer.memory. A node may take 200 MiB more than the buffer.
// The rest of that is for what Go does not count: the program, Raft's mapped file and Oracle's client.
const heapAllowance = 128 * config.MiB

// gcPercent lets a small heap grow to three times what is live, which saves a tenth of the leader's CPU time.
// A large one meets the memory limit first.
const gcPercent = 200

// LimitHeap sets Go's soft memory limit from buffer.memory, and the collector's pace. GOMEMLIMIT and GOGC override them.
func LimitHeap(cfg *config.Config) (restore func()) {
	var undo []func()
	if os.Getenv("GOMEMLIMIT") == "" {
		before := debug.SetMemoryLimit(int64(cfg.Buffer.Memory + heapAllowance))
		undo = append(undo, func() { debug.SetMemoryLimit(before) })
	}
	if os.Getenv("GOGC") == "" {
		before := debug.SetGCPercent(gcPercent)
		undo = append(undo, func() { debug.SetGCPercent(before) })
	}
	return func() {
		for _, step := range undo {
			step()
		}
	}
}
