package consumer_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/redobridge/redobridge/bridge/consumer"
	"github.com/redobridge/redobridge/internal/event/avro"
	"github.com/redobridge/redobridge/internal/fault"
	et "github.com/redobridge/redobridge/internal/testbed/eventtest"
	"github.com/redobridge/redobridge/internal/testbed/must"
	"github.com/redobridge/redobridge/internal/testbed/readertest"
	"github.com/redobridge/redobridge/internal/testbed/tcpproxy"
	"github.com/redobridge/redobridge/internal/testbed/testkit"
	"github.com/redobridge/redobridge/internal/testbed/topictest"
)

func row(id int) string { return fmt.Sprintf(`{"ID":%d}`, id) }

// publishOrders commits n transactions. That of seq s inserts row s into ORDERS and into LINES.
func publishOrders(p *topictest.Topics, n int) {
	for range n {
		id := int(p.Seq) + 1
		p.Commit(et.Insert("ORDERS", row(id)), et.Insert("LINES", row(id)))
	}
	p.Publish()
}

func order(seq int) string {
	return fmt.Sprintf(`%d transaction: c SHOP.ORDERS {"ID":%[1]d}, c SHOP.LINES {"ID":%[1]d}`, seq)
}

func configFor(p *topictest.Topics) consumer.Config {
	return consumer.Config{URL: p.URL, AdminURL: p.AdminURL, Namespace: p.Name, Pipeline: et.Pipeline, Name: "app", Patience: testkit.Patience}
}

// configThroughAdmin shows intercept each admin request, and passes on those that it has not answered.
func configThroughAdmin(t *testing.T, p *topictest.Topics, intercept func(http.ResponseWriter, *http.Request) (answered bool)) consumer.Config {
	target, err := url.Parse(p.AdminURL)
	must.OK(t, err)
	admin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(admin.Close)
	config := configFor(p)
	config.AdminURL = admin.URL
	return config
}

func stored(seq uint64) func(context.Context) (uint64, error) {
	return func(context.Context) (uint64, error) { return seq, nil }
}

func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	t.Cleanup(cancel)
	return ctx
}

func (r contract) open(t testing.TB, config consumer.Config) readertest.Session {
	t.Helper()
	s, err := r.Reader(patient(t), config)
	must.OK(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func next(t testing.TB, s readertest.Session) *readertest.Batch {
	t.Helper()
	b, err := s.Next(patient(t))
	must.OK(t, err)
	return b
}

func describe(ctx context.Context, b *readertest.Batch) (string, error) {
	var changes []string
	for c, err := range b.Changes(ctx) {
		if err != nil {
			return "", err
		}
		changes = append(changes, fmt.Sprintf("%s %s %s%s", c.Op, c.Table, c.Before, c.After))
	}
	if len(changes) != b.Len {
		return "", fmt.Errorf("seq %d has %d changes, and a Len of %d", b.Seq, len(changes), b.Len)
	}
	return strings.TrimSpace(fmt.Sprintf("%d %s: %s", b.Seq, b.Kind, strings.Join(changes, ", "))), nil
}

// expect reads and commits the batches with these descriptions.
func expect(t *testing.T, s readertest.Session, want ...string) {
	t.Helper()
	for _, w := range want {
		b := next(t, s)
		got, err := describe(patient(t), b)
		must.OK(t, err)
		if got != w {
			t.Fatalf("\n got %.300s\nwant %.300s", got, w)
		}
		must.OK(t, b.Commit(patient(t)))
	}
}

func expectGap(t *testing.T, s readertest.Session, want consumer.GapError) {
	t.Helper()
	b, err := s.Next(patient(t))
	if err == nil {
		err = b.Commit(patient(t))
	}
	if gap, ok := errors.AsType[*consumer.GapError](err); !ok || *gap != want || consumer.Temporary(err) || !fault.Is(err, fault.ReaderGap) {
		t.Fatalf("got %v, want %v", err, &want)
	}
}

func (r contract) ChangesComeInSourceOrderAcrossTablesAndPartitions(t *testing.T) {
	t.Parallel()
	for name, batch := range map[string]bool{"unbatched": false, "batched": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := topictest.New(t, 3)
			p.Batch = batch
			var changes []et.Change
			var all, some []string
			for id := range 300 {
				table := []string{"A", "B", "C", "B"}[id*id%7%4]
				changes, all = append(changes, et.Insert(table, row(id))), append(all, "c SHOP."+table+" "+row(id))
				if table != "B" {
					some = append(some, all[id])
				}
			}
			p.Commit(changes...)
			p.Commit(et.Delete("B", row(1)))
			p.Commit(et.Delete("A", row(0)))
			messages := p.Take()
			p.Abort(messages[100:]...)
			tombstone := et.Message{Topic: messages[0].Topic, Partition: messages[0].Partition, Key: messages[0].Key}
			p.Send(slices.Insert(messages, 1, tombstone)...)

			config := configFor(p)
			config.Prefetch = 5 // far less than the transaction, which must therefore stream
			expect(t, r.open(t, config), "1 transaction: "+strings.Join(all, ", "), "2 transaction: d SHOP.B "+row(1), "3 transaction: d SHOP.A "+row(0))
			config.Name, config.Tables = "some", []string{"shop.a", "PDB.SHOP.C"}
			expect(t, r.open(t, config), "1 transaction: "+strings.Join(some, ", "), "3 transaction: d SHOP.A "+row(0))
		})
	}
}

func (r contract) SnapshotsAndSchemaChangesAreBatchesOfTheirOwn(t *testing.T) {
	t.Parallel()
	p := topictest.New(t, 0)
	p.Snapshot("T", row(1), row(2))
	p.Record(et.Fields{"kind": "snapshot_end"})
	p.DDL("OTHER", "alter table other add (n date)", "", "ID NUMBER(9)", "N DATE")
	p.DDL("T", "truncate table t", "truncate", "ID NUMBER(9)")
	p.Commit(et.Insert("T", row(1)))
	p.Publish()
	config := configFor(p)
	config.Tables = []string{"SHOP.T"}
	s := r.open(t, config)
	expect(t, s, `1 snapshot: r SHOP.T {"ID":1}, r SHOP.T {"ID":2}`, "2 snapshot_end:")
	next(t, s).Rollback()
	b := next(t, s)
	want := &consumer.SchemaChange{
		Database: "PDB", Table: "SHOP.T", Topic: "shop.SHOP.T", DDL: "truncate table t", Effect: "truncate",
		Key: []string{"ID"}, Columns: []consumer.Column{{Name: "ID", Type: "NUMBER(9)"}},
	}
	want.Layout = &consumer.Layout{Database: "PDB", Schema: "SHOP", Name: "T", Topic: want.Topic, Key: want.Key, Columns: want.Columns}
	if diff := cmp.Diff(want, b.Schema); diff != "" || b.Seq != 4 || b.Kind != consumer.DDL || !b.Empties || !slices.Equal(b.Restarts, []string{want.Topic}) {
		t.Errorf("%+v\n%s", b, diff)
	}
	must.OK(t, b.Commit(patient(t)))
	expect(t, s, `5 transaction: c SHOP.T {"ID":1}`)
}

func (r contract) WhatIsNotCommittedComesAgain(t *testing.T) {
	t.Parallel()
	p := topictest.New(t, 2)
	publishOrders(p, 4)
	s := r.open(t, configFor(p))
	expect(t, s, order(1))
	b := next(t, s)
	for _, err := range b.Changes(patient(t)) {
		must.OK(t, err)
		break
	}
	if _, err := s.Next(patient(t)); !fault.Is(err, fault.ReaderMisuse) {
		t.Errorf("Next within a batch: %v", err)
	}
	b.Rollback()
	if err := b.Commit(patient(t)); !fault.Is(err, fault.ReaderMisuse) {
		t.Errorf("Commit after Rollback: %v", err)
	}
	expect(t, s, order(2))
	_, err := describe(patient(t), next(t, s))
	must.OK(t, err)
	must.OK(t, s.Close())

	s = r.open(t, configFor(p))
	expect(t, s, order(3), order(4))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := s.Next(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("at the end: %v", err)
	}
	publishOrders(p, 1)
	expect(t, s, order(5))
	must.OK(t, s.Close())

	publishOrders(p, 1)
	expect(t, r.open(t, configFor(p)), order(6))
}

func (r contract) ARollbackDoesNotAskForTheSizeOfMessagesAgain(t *testing.T) {
	t.Parallel()
	p := topictest.New(t, 0)
	publishOrders(p, 1)
	var asked atomic.Int32
	s := r.open(t, configThroughAdmin(t, p, func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "ORDERS/stats") {
			asked.Add(1)
		}
		return false
	}))
	b := next(t, s)
	_, err := describe(patient(t), b)
	must.OK(t, err)
	b.Rollback()
	if expect(t, s, order(1)); asked.Load() != 1 {
		t.Errorf("the broker was asked %d times, want once", asked.Load())
	}
}

func (r contract) AStoredSeqDecidesWhereToGoOn(t *testing.T) {
	t.Parallel()
	p := topictest.New(t, 0)
	publishOrders(p, 5)
	config := configFor(p)
	config.After = stored(4)
	s := r.open(t, config)
	expect(t, s, order(5))
	must.OK(t, s.Close())
	for _, topic := range []string{"shop.transaction", "shop.SHOP.ORDERS", "shop.SHOP.LINES"} {
		testkit.WaitUntil(t, "the repeats on "+topic+" to be acknowledged", func() bool {
			var stats struct {
				Subscriptions map[string]struct{ MsgBacklog int }
			}
			must.OK(t, p.Admin(t.Context(), "GET", "v2/"+p.Path(topic)+"/stats?getPreciseBacklog=true", nil, &stats))
			app, found := stats.Subscriptions["app"]
			return found && app.MsgBacklog <= 1 // the commit's marker
		})
	}

	config.After = stored(1) // the application was restored from a backup
	s = r.open(t, config)
	expect(t, s, order(2), order(3))
	must.OK(t, s.Close())

	config.After = stored(6)
	if _, err := r.Reader(patient(t), config); !fault.Is(err, fault.ReaderMisuse) {
		t.Errorf("a seq that was never published: %v", err)
	}
}

func (r contract) ASecondReaderWaitsAndNeverShares(t *testing.T) {
	t.Parallel()
	p := topictest.New(t, 0)
	publishOrders(p, 3)
	first := r.open(t, configFor(p))
	expect(t, first, order(1))

	asked, opened := make(chan struct{}), make(chan error, 1)
	config := configFor(p)
	config.After = func(context.Context) (uint64, error) { close(asked); return 2, nil }
	var second readertest.Session
	go func(ctx context.Context) {
		var err error
		second, err = r.Reader(ctx, config)
		opened <- err
	}(patient(t))
	testkit.Eventually(t, func() error { // on a busy machine the time may run out before the name is asked for
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := r.Reader(ctx, configFor(p))
		if err == nil {
			t.Fatal("two readers hold one name")
		}
		if !fault.Is(err, fault.SessionBusy) {
			return err
		}
		return nil
	})
	expect(t, first, order(2))
	select {
	case <-asked:
		t.Fatal("the stored seq was read before the name was free")
	default:
	}
	must.OK(t, first.Close())
	must.OK(t, <-opened)
	defer second.Close()
	expect(t, second, order(3))
}

func (r contract) ALostConnectionEndsTheSessionAndFreesItsName(t *testing.T) {
	t.Parallel()
	p := topictest.New(t, 0)
	publishOrders(p, 1)
	proxy, config := tcpproxy.NewPulsar(t, p.URL), configFor(p)
	config.URL = proxy.URL()
	s := r.open(t, config)
	expect(t, s, order(1))
	proxy.Cut()
	if _, err := s.Next(patient(t)); !consumer.Temporary(err) {
		t.Fatalf("after the cut: %v", err)
	}
	publishOrders(p, 1)
	config.After = stored(1)
	expect(t, r.open(t, config), order(2))
}

func (r contract) ASessionWithNoNameFollowsThroughALostConnection(t *testing.T) {
	t.Parallel()
	p := topictest.New(t, 2)
	publishOrders(p, 2)
	proxy, config := tcpproxy.NewPulsar(t, p.URL), configFor(p)
	config.URL, config.Name, config.Latest = proxy.URL(), "", true
	s := r.open(t, config)
	publishOrders(p, 3)
	expect(t, s, order(3))
	proxy.Cut()
	publishOrders(p, 1)
	expect(t, s, order(4), order(5), order(6))

	var subscriptions []string
	must.OK(t, s.Close())
	testkit.WaitUntil(t, "its subscriptions to go", func() bool {
		must.OK(t, p.Admin(t.Context(), "GET", "v2/"+p.Path("shop.transaction")+"/subscriptions", nil, &subscriptions))
		return len(subscriptions) == 0
	})
}

func TestASubscriptionThatTheBrokerStopsServingIsReplaced(t *testing.T) {
	t.Parallel()
	p := topictest.New(t, 0)
	publishOrders(p, 2)
	proxy, config := tcpproxy.NewPulsar(t, p.URL), configFor(p)
	config.URL, config.Name, config.Latest = proxy.URL(), "", true
	// The search for the last record subscribes, and again after its seek.
	var subscribes atomic.Int32
	proxy.Intercept(func(f tcpproxy.Frame) tcpproxy.Verdict {
		if f.Command == tcpproxy.Subscribe {
			subscribes.Add(1)
		} else if f.Command == tcpproxy.Flow && subscribes.Load() <= 2 {
			return tcpproxy.Drop
		}
		return tcpproxy.Pass
	})
	s := contract{readertest.Go}.open(t, config)
	if proxy.Harm() == 0 {
		t.Error("the broker has served every subscription")
	}
	publishOrders(p, 1)
	expect(t, s, order(3))
}

func (r contract) GapsAreNamed(t *testing.T) {
	t.Parallel()
	t.Run("in a table", func(t *testing.T) {
		t.Parallel()
		p := topictest.New(t, 0)
		publishOrders(p, 1)
		p.Trim("shop.SHOP.LINES")
		publishOrders(p, 1)
		expectGap(t, r.open(t, configFor(p)), consumer.GapError{Topic: "shop.SHOP.LINES", First: 1, Last: 1})
	})
	t.Run("at a table's end", func(t *testing.T) {
		t.Parallel()
		p := topictest.New(t, 2)
		publishOrders(p, 1)
		p.Trim("shop.SHOP.LINES")
		p.Commit(et.Insert("ORDERS", row(2))) // a later commit is the proof
		p.Publish()
		config := configFor(p)
		config.Patience = 200 * time.Millisecond
		config.Tables = []string{"SHOP.LINES"}
		expectGap(t, r.open(t, config), consumer.GapError{Topic: "shop.SHOP.LINES", First: 1, Last: 1})
	})
	t.Run("before a new session", func(t *testing.T) {
		t.Parallel()
		p := topictest.New(t, 0)
		publishOrders(p, 2)
		p.Trim("shop.transaction")
		publishOrders(p, 1)
		config := configFor(p)
		s := r.open(t, config)
		for range 2 {
			expectGap(t, s, consumer.GapError{Topic: "shop.transaction", First: 1, Last: 2})
		}
		must.OK(t, s.Close())
		config.After = stored(2)
		expect(t, r.open(t, config), order(3))
	})
	t.Run("in the backlog of a closed session", func(t *testing.T) {
		t.Parallel()
		p := topictest.New(t, 0)
		publishOrders(p, 3)
		s := r.open(t, configFor(p))
		expect(t, s, order(1))
		must.OK(t, s.Close())
		p.Manage("POST", p.Path("shop.transaction")+"/subscription/app/skip_all", nil)
		publishOrders(p, 1)
		expectGap(t, r.open(t, configFor(p)), consumer.GapError{Topic: "shop.transaction", First: 2, Last: 3})
	})
}

func (r contract) ATableSubscriptionThatWasMovedAheadIsMended(t *testing.T) {
	t.Parallel()
	p := topictest.New(t, 0)
	publishOrders(p, 2)
	s := r.open(t, configFor(p))
	expect(t, s, order(1))
	must.OK(t, s.Close())
	p.Manage("POST", p.Path("shop.SHOP.LINES")+"/subscription/app/skip_all", nil)
	publishOrders(p, 1)
	expect(t, r.open(t, configFor(p)), order(2), order(3))
}

func (r contract) NewPartitionsAreFound(t *testing.T) {
	t.Parallel()
	p := topictest.New(t, 1)
	publishOrders(p, 1)
	s := r.open(t, configFor(p))
	expect(t, s, order(1))
	p.Partitions = 3
	publishOrders(p, 4)
	expect(t, s, order(2), order(3), order(4), order(5))
}

func (r contract) AForeignMessageStopsTheSession(t *testing.T) {
	t.Parallel()
	p := topictest.New(t, 0)
	p.Send(et.Message{Topic: "shop.SHOP.ORDERS", Value: []byte("{secret")})
	publishOrders(p, 1)
	err := next(t, r.open(t, configFor(p))).Commit(patient(t))
	if !fault.Is(err, fault.ForeignMessage) || strings.Contains(err.Error(), "secret") {
		t.Error(err)
	}
}

func (r contract) AvroReadsAsJSONAcrossAddedAndDroppedColumns(t *testing.T) {
	t.Parallel()
	p := topictest.New(t, 2)
	id, total, note := avro.Column{Name: "ID", Kind: "integer"}, avro.Column{Name: "TOTAL", Kind: "decimal"}, avro.Column{Name: "NOTE$", Kind: "text"}
	rows := []string{`{"ID":1,"TOTAL":"0.1"}`, `{"ID":2,"TOTAL":null,"NOTE$":"é"}`, `{"ID":3,"NOTE$":"` + testkit.Noise(8<<20) + `"}`}
	var want []string
	for i, columns := range [][]avro.Column{{id, total}, {id, total, note}, {id, note}} {
		p.Columns = columns
		p.Commit(et.Insert("T", rows[i]))
		p.Publish()
		want = append(want, fmt.Sprintf("%d transaction: c SHOP.T %s", i+1, rows[i]))
	}
	expect(t, r.open(t, configFor(p)), want...)
}

func TestNumbersNeverPassThroughFloat64(t *testing.T) {
	var values map[string]any
	must.OK(t, consumer.Row(`{"ID":999999999999999999}`).Decode(&values))
	if values["ID"] != json.Number("999999999999999999") {
		t.Errorf("%#v", values)
	}
}

func (r contract) ABadConfigIsRefusedBeforeConnecting(t *testing.T) {
	for says, spoil := range map[string]func(*consumer.Config){
		"pipeline's name": func(c *consumer.Config) { c.Pipeline = "" },
		"session's name":  func(c *consumer.Config) { c.Name = "a/../b" },
		"namespace":       func(c *consumer.Config) { c.Namespace = "default" },
		"SCHEMA.TABLE":    func(c *consumer.Config) { c.Tables = []string{"ORDERS"} },
		"wildcard":        func(c *consumer.Config) { c.Tables = []string{"SHOP.*"} },
		"where to start":  func(c *consumer.Config) { c.Latest, c.After = true, stored(1) },
		"negative":        func(c *consumer.Config) { c.Prefetch = -1 },
		"admin URL":       func(c *consumer.Config) { c.AdminURL = "" },
	} {
		address := testkit.FreeAddr(t)
		config := consumer.Config{URL: "pulsar://" + address, AdminURL: "http://" + address, Pipeline: "shop"}
		spoil(&config)
		if _, err := r.Reader(t.Context(), config); err == nil || consumer.Temporary(err) || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", says, err)
		}
	}
}
