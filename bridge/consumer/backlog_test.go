package consumer_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/pulsar/backlog"
	"github.com/redobridge/redobridge/internal/pulsar/conn"
	"github.com/redobridge/redobridge/internal/pulsar/read"
	et "github.com/redobridge/redobridge/internal/testbed/eventtest"
	"github.com/redobridge/redobridge/internal/testbed/must"
	"github.com/redobridge/redobridge/internal/testbed/testkit"
	"github.com/redobridge/redobridge/internal/testbed/topictest"
)

// backlogOf returns a function that waits until a pipeline's leader would describe its readers as wanted.
func backlogOf(t *testing.T, p *topictest.Topics, config conn.Config) (await func(want ...string) []backlog.Reader) {
	broker, err := read.Dial(config, p.Name)
	must.OK(t, err)
	t.Cleanup(broker.Close)
	meter := backlog.NewMeter(broker, et.Pipeline)
	return func(want ...string) (readers []backlog.Reader) {
		t.Helper()
		testkit.Eventually(t, func() (err error) {
			if readers, err = meter.Measure(patient(t), bridge.Seq(p.Seq)); err != nil {
				return err
			}
			var got []string
			for _, r := range readers {
				got = append(got, fmt.Sprintf("%s at %d, %d behind, connected %t, timed %t", r.Name, r.Seq, r.Behind, r.Connected, !r.WaitingSince.IsZero()))
			}
			if got, want := strings.Join(got, "; "), strings.Join(want, "; "); got != want {
				return fmt.Errorf("\n got %s\nwant %s", got, want)
			}
			return nil
		})
		return readers
	}
}

func (r contract) TheLeaderSeesHowFarASessionIsBehind(t *testing.T) {
	t.Parallel()
	p, records := topictest.New(t, 0), et.Pipeline+".transaction"
	await := backlogOf(t, p, topictest.Conn(p.Namespace))
	publishOrders(p, 2)
	unnamed := configFor(p)
	unnamed.Name = ""
	expect(t, r.open(t, unnamed), order(1))
	await()

	s := r.open(t, configFor(p))
	await("app at 0, 2 behind, connected true, timed true")
	expect(t, s, order(1))
	await("app at 1, 1 behind, connected true, timed true")
	expect(t, s, order(2))
	await("app at 2, 0 behind, connected true, timed false")
	must.OK(t, s.Close())

	// Neither a marker nor an aborted record is something to read.
	p.Abort(et.Message{Topic: records, Value: []byte("aborted")})
	await = backlogOf(t, p, topictest.Conn(p.Namespace))
	await("app at 2, 0 behind, connected false, timed false")
	before := time.Now().Truncate(time.Millisecond)
	publishOrders(p, 1)
	after := time.Now()
	publishOrders(p, 2)
	if since := await("app at 2, 3 behind, connected false, timed true")[0].WaitingSince; since.Before(before) || since.After(after) {
		t.Errorf("seq 3 was published between %v and %v, and not at %v", before, after, since)
	}

	p.Manage("POST", p.Path(records)+"/subscription/app/resetcursor/1", nil)
	await("app at 0, 5 behind, connected false, timed true")
	p.Manage("POST", p.Path(records)+"/subscription/app/skip_all", nil) // as a TTL does
	await("app at 2, 3 behind, connected false, timed false")
}

func (r contract) WhatASessionSkipsAtItsStartIsNotItsLag(t *testing.T) {
	t.Parallel()
	p := topictest.New(t, 0)
	await := backlogOf(t, p, topictest.Conn(p.Namespace))
	publishOrders(p, 3)
	config := configFor(p)
	config.Latest, config.ManualAck = true, true
	s := r.open(t, config)
	await("app at 3, 0 behind, connected true, timed false")
	publishOrders(p, 1)
	expect(t, s, order(4))
	await("app at 3, 1 behind, connected true, timed true")
}
