package pipeline_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/bridge/pipeline"
	"github.com/redobridge/redobridge/internal/audit"
	"github.com/redobridge/redobridge/internal/checkpoint"
	"github.com/redobridge/redobridge/internal/event"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/testbed/pulsarmodel"
)

var (
	schedules = flag.Int("schedules", 800, "how many schedules TestSimulation explores")
	firstSeed = flag.Uint64("seed", 1, "the seed of TestSimulation's first schedule")
)

// enoughSchedules have every effect many times over.
const enoughSchedules = 500

// TestSimulation runs real pipelines over the model broker, one request at a time, in an order that a seed picks,
// with crashes, zombies, lost requests and replies, late and lost markers, timeouts and rival clusters. Meanwhile the source
// commits changes and DDL, and an operator asks for snapshots and backfills. In every schedule, readers must get the source's tables.
func TestSimulation(t *testing.T) {
	fixGoroutineOrder(t)
	var seen tally
	for n := range uint64(*schedules) {
		if simulate(t, *firstSeed+n, &seen); t.Failed() {
			return
		}
	}
	for e, name := range effectNames {
		n := seen[e].Load()
		if t.Logf("%9d  %s", n, name); n == 0 && *schedules >= enoughSchedules {
			t.Errorf("no schedule had this: %s", name)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	fixGoroutineOrder(t)
	for seed := range uint64(25) {
		first, second := simulate(t, seed, new(tally)), simulate(t, seed, new(tally))
		for i := range min(len(first), len(second)) {
			if first[i] != second[i] {
				t.Fatalf("seed %d took step %d as %v, then as %v", seed, i, first[i], second[i])
			}
		}
		if len(first) != len(second) || len(first) < 100 {
			t.Fatalf("seed %d took %d steps, then %d", seed, len(first), len(second))
		}
	}
}

// fixGoroutineOrder rules out a second thread and a garbage collection within a schedule, which would reorder goroutines.
func fixGoroutineOrder(t *testing.T) {
	const mostMemory = 512 << 20 // only a schedule that never ends comes near it
	threads, percent, limit := runtime.GOMAXPROCS(1), debug.SetGCPercent(-1), debug.SetMemoryLimit(mostMemory)
	t.Cleanup(func() {
		runtime.GOMAXPROCS(threads)
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	})
}

// simulation holds every node at its next request, and lets one go at a time.
type simulation struct {
	*rig
	random *rand.Rand
	work   *workload
	seen   *tally
	nodes  []*simNode
	trace  []move
	slow   pulsarmodel.Op
	// calm is how many requests may pass undisturbed after each step.
	calm int
	// mayWipe lets the schedule lose Raft's data, and wiped says that it has.
	mayWipe, wiped bool
	operators      sync.WaitGroup

	mu      sync.Mutex
	waiting []*waiter
	free    bool // requests pass at once
}

type simNode struct {
	*pulsarmodel.Node
	frozen bool
	busy   atomic.Bool // with an operator's request
}

type waiter struct {
	move
	verdict chan error
}

type move struct {
	node int
	pulsarmodel.Step
	lost bool
}

// steps is how many times a schedule picks what happens next.
const steps = 500

const mineRow pulsarmodel.Op = "mine"

// slowOps holds what a schedule may make slow; "" is nothing.
var slowOps = []pulsarmodel.Op{"", "", pulsarmodel.Commit, pulsarmodel.Commit, pulsarmodel.Write, pulsarmodel.Record, pulsarmodel.Release, pulsarmodel.Deliver, mineRow}

// calms has the values of simulation.calm. With 0, faults come so thick that little is published until they end.
var calms = []int{0, 2, 4, 8}

func simulate(t *testing.T, seed uint64, seen *tally) (trace []move) {
	if seed%8 == 0 {
		runtime.GC()
	}
	defer watchForLivelock(seed, func(report string) {
		debug.SetTraceback("all")
		panic(report)
	})()
	withRig(t, func(r *rig) {
		s := &simulation{rig: r, random: rand.New(rand.NewPCG(seed, 0)), seen: seen, mayWipe: seed%3 == 0}
		s.slow = slowOps[s.random.IntN(len(slowOps))]
		s.calm = calms[s.random.IntN(len(calms))]
		s.work = &workload{db: newDatabase(r.redo, s.random.IntN(2) == 0), random: s.random}
		r.settings.JournalAfter, r.settings.Ungrouped, r.settings.SpillDir = 5*time.Second, seed%4 == 0, ""
		if seed%5 == 1 { // a repair must bring back its properties too
			r.settings.Format = pipeline.Debezium
		}
		r.broker.DelayMarkers(lateMarkers(seed))
		r.broker.LoseMarkers(lostMarkers(seed))
		r.broker.EndPeeks(shortPeeks(seed))
		defer func() {
			for _, n := range s.nodes {
				n.Kill()
			}
			s.operators.Wait()
			if trace = s.trace; r.Failed() {
				r.Logf("%s\nlast steps: %v", howToReplay(seed), trace[max(0, len(trace)-60):])
			}
		}()
		s.elect()
		for range steps {
			synctest.Wait()
			s.step()
			s.passCalmly()
		}
		s.finish()
	})
	return trace
}

// lateMarkers delays a few markers by up to two seconds. It keeps no state, since timers call it too.
func lateMarkers(seed uint64) pulsarmodel.MarkerDelay {
	return func(id bridge.SinkTxnID, n int) time.Duration {
		random := rand.New(rand.NewPCG(seed, id.Sequence<<8+uint64(n)))
		if random.IntN(8) > 0 {
			return 0
		}
		return time.Duration(random.Int64N(int64(2 * time.Second >> random.IntN(8))))
	}
}

// lostMarkers picks some transactions, and drops their markers on any subset of their partitions. A quarter of the seeds drop none.
func lostMarkers(seed uint64) pulsarmodel.MarkerLoss {
	oneIn := [...]int{math.MaxInt, 16, 8, 4}[seed/4%4]
	return func(id bridge.SinkTxnID, n int) bool {
		random := rand.New(rand.NewPCG(^seed, id.Sequence))
		return random.IntN(oneIn) == 0 && random.Uint64()>>(n%64)&1 == 1
	}
}

// shortPeeks ends peeks before one record in 32.
func shortPeeks(seed uint64) pulsarmodel.PeekEnd {
	return func(before bridge.MessageID) bool {
		return rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(before)))).Uint64()%32 == 0
	}
}

func (s *simulation) gateOf(node int) pulsarmodel.Gate {
	return func(ctx context.Context, step pulsarmodel.Step) error {
		w := &waiter{move{node: node, Step: step}, make(chan error, 1)}
		s.mu.Lock()
		if s.free {
			w.verdict <- nil
		} else {
			s.waiting = append(s.waiting, w)
		}
		s.mu.Unlock()
		select {
		case err := <-w.verdict:
			return err
		case <-ctx.Done():
			s.withdraw(w)
			return context.Cause(ctx)
		}
	}
}

func (s *simulation) withdraw(w *waiter) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = slices.DeleteFunc(s.waiting, func(other *waiter) bool { return other == w })
}

func (s *simulation) elect() {
	gate := s.gateOf(len(s.nodes))
	source := miner{s.work.db, s.seen, func(ctx context.Context) error { return gate(ctx, pulsarmodel.Step{Op: mineRow}) }}
	s.nodes = append(s.nodes, &simNode{Node: pulsarmodel.Start(s.settings, source, s.broker, s.cluster, gate)})
}

func (s *simulation) leader() *simNode { return s.nodes[len(s.nodes)-1] }

func (s *simulation) leaderIsGone() bool {
	select {
	case <-s.leader().Done():
		return true
	default:
		return false
	}
}

// runnable lists the requests that may go next, in an order that does not depend on how goroutines were scheduled.
func (s *simulation) runnable() []*waiter {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := slices.DeleteFunc(slices.Clone(s.waiting), func(w *waiter) bool { return s.nodes[w.node].frozen })
	slices.SortStableFunc(all, func(a, b *waiter) int {
		return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(a.Op, b.Op), cmp.Compare(a.Subject, b.Subject), cmp.Compare(bit(a.Reply), bit(b.Reply)))
	})
	return all
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (s *simulation) step() {
	ready := s.runnable()
	switch dice := s.random.IntN(1000); {
	case s.mend():
	case dice < 4 || s.committing(ready) && dice < 30: // faults gather where they hurt
		s.strike()
	case dice < 60:
		if n := s.nodes[s.random.IntN(len(s.nodes))]; n.frozen && s.random.IntN(2) == 0 {
			n.frozen = false
		}
	case dice < 64:
		s.pass(40 * time.Second)
	case dice < 80:
		s.pass(200 * time.Millisecond)
	case dice < 86:
		s.askForRows()
	case dice < 200:
		s.work.step()
	case len(ready) == 0:
		s.work.step()
		synctest.Wait()
		s.pass(300 * time.Millisecond)
	default:
		w := s.pick(ready)
		w.lost = w.Op != mineRow && (dice >= 996 || w.Op == pulsarmodel.Commit && dice >= 940)
		s.admit(w)
	}
}

func (s *simulation) committing(ready []*waiter) bool {
	return slices.ContainsFunc(ready, func(w *waiter) bool { return w.node == len(s.nodes)-1 && w.Op == pulsarmodel.Commit })
}

// passCalmly lets the pipeline get on, so that faults meet it in the middle of its work. A commit is left to the next step.
func (s *simulation) passCalmly() {
	for range s.calm {
		synctest.Wait()
		ready := s.runnable()
		if len(ready) == 0 {
			return
		}
		w := s.pick(ready)
		if w.Op == pulsarmodel.Commit {
			return
		}
		s.admit(w)
	}
}

// pick mostly passes over the slow kind of request, so that the others get far ahead of it.
func (s *simulation) pick(ready []*waiter) (w *waiter) {
	for range 8 {
		if w = ready[s.random.IntN(len(ready))]; w.Op != s.slow {
			break
		}
	}
	return w
}

func (s *simulation) pass(atMost time.Duration) {
	time.Sleep(time.Duration(s.random.Int64N(int64(atMost))))
}

func (s *simulation) admit(w *waiter) {
	s.trace = append(s.trace, w.move)
	s.withdraw(w)
	if !w.lost {
		w.verdict <- nil
		return
	}
	s.seen.addIf(w.Reply, lostReply)
	s.seen.addIf(!w.Reply, lostRequest)
	w.verdict <- errors.New("lost")
}

// askForRows gives a command that begins or ends the reading of a table.
func (s *simulation) askForRows() {
	actions := []bridge.Action{bridge.Resnapshot, bridge.Resnapshot, bridge.StartBackfill, bridge.StartBackfill, bridge.CancelBackfill}
	tables := []string{"S.A", "S.B", "S.*"}
	s.command(bridge.Command{Action: actions[s.random.IntN(len(actions))], Table: tables[s.random.IntN(len(tables))]})
}

// strike ends the leader's epoch. One that is neither killed nor frozen goes on, unaware of its successor.
func (s *simulation) strike() {
	switch leader := s.leader(); s.random.IntN(10) {
	case 0:
		s.seen.addIf(s.command(bridge.Command{Action: bridge.Restart}), restarted)
		return
	case 1:
		s.seen.addIf(s.operate(func(n *simNode) { _ = n.Drain(s.Context()) }), drained)
		return
	case 2, 3:
		leader.Kill()
		s.seen.add(killed)
	case 4, 5, 6, 7:
		leader.frozen = true
		s.seen.add(frozen)
	default:
		s.seen.add(replaced)
	}
	if s.mayWipe && s.random.IntN(3) == 0 {
		s.cluster, s.wiped = pulsarmodel.NewCluster(checkpoint.ClusterID(fmt.Sprint("rebuilt-", len(s.nodes)))), true
		s.seen.add(raftLost)
	}
	s.elect()
}

// mend does what Raft or an operator must do for publishing to go on, and reports whether there was anything.
func (s *simulation) mend() bool {
	if s.leaderIsGone() {
		s.elect()
		return true
	}
	failure := s.cluster.ClusterState().Condition.Error
	return s.wiped && failure != nil && failure.Code == fault.NotOwner && s.command(bridge.Command{Action: bridge.Adopt})
}

// command leaves the outcome unread: a fault may strike a command too, and the audit judges what came of it.
func (s *simulation) command(c bridge.Command) bool {
	c.Reason = "the schedule says so"
	return s.operate(func(n *simNode) { _, _ = n.Do(s.Context(), c) })
}

// operate begins a request to the leader, unless that has one.
func (s *simulation) operate(request func(*simNode)) bool {
	n := s.leader()
	if n.busy.Swap(true) {
		return false
	}
	s.operators.Go(func() {
		defer n.busy.Store(false)
		request(n)
	})
	return true
}

// finish ends the faults. Publishing must then catch up within a bound, with every zombie awake.
func (s *simulation) finish() {
	synctest.Wait()
	s.seen[publishedAmidFaults].Add(int64(len(s.broker.Topic(event.TransactionTopic))))
	s.work.finish()
	for _, n := range s.nodes {
		n.frozen = false
	}
	for range 200 {
		synctest.Wait()
		if ready := s.runnable(); len(ready) > 0 {
			s.admit(ready[s.random.IntN(len(ready))])
		}
	}
	synctest.Wait()
	s.broker.DelayMarkers(nil)
	s.broker.LoseMarkers(nil)
	s.broker.EndPeeks(nil)
	bound := 9 * time.Second
	if s.broker.LacksMarkers() {
		bound += 40 * time.Second // a partition aborts nothing until a transaction that Raft never heard of has timed out
	}
	if s.wiped {
		bound += time.Minute // what the lost Raft had recorded must time out, and may hide the owner meanwhile
	}
	for end := time.Now().Add(bound); time.Now().Before(end); time.Sleep(time.Second) {
		s.mu.Lock()
		for _, w := range s.waiting {
			w.verdict <- nil
		}
		s.free, s.waiting = true, nil
		s.mu.Unlock()
		synctest.Wait()
		s.mend()
	}
	s.settle()
	s.judge()
}

// judge words its verdict as internal/testbed/safeguards expects it.
func (s *simulation) judge() {
	condition := s.cluster.ClusterState().Condition
	if report := audit.Judge(audit.Options{Pipeline: "p"}, s.broker.Messages()); !report.Clean() {
		s.Fatalf("verdict: %v\n%s\nthe pipeline is %v", report.Findings[0], report, condition)
	}
	if err := replicate(s.broker, s.work.db, s.seen); err != nil {
		s.Fatalf("verdict: %v\nthe pipeline is %v", err, condition)
	}
	if condition.State != checkpoint.Streaming {
		s.Fatalf("verdict: the pipeline is %v", condition)
	}
	s.seen[repaired].Add(int64(s.checkpoint().Repairs.Count))
}
