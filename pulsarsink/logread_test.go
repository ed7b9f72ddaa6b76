package pulsarsink

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/testbed/must"
	"github.com/redobridge/redobridge/internal/testbed/sinktest"
)

// Only the reader's connection is cut, so the session stays whole and pulsar-client-go is free to reconnect.
func TestAReadThatLosesItsConnectionFailsWithoutSkippingOrRepeating(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ peek, fromID bool }{
		"read from the oldest": {},
		"read from an id":      {fromID: true},
		"peek":                 {peek: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Config{})
			w := sinktest.TakeOver(t, r.sink(), 1)
			l := w.Session.(*session)
			want, from := []string{"fence 1"}, bridge.MessageID("")
			var records [][]byte
			for i := range 3 * readAhead { // too many to finish from what the reader holds
				records = append(records, fmt.Append(nil, "record ", i))
				want = append(want, string(records[i]))
			}
			first, err := l.store(w.Context, l.writer(bridge.ControlLog), records...)
			must.OK(t, err)
			if c.fromID {
				want, from = want[1:], first.encode()
			}

			proxied, proxy := r.proxied()
			l.readers.Close()
			l.readers, err = proxied.connector.Client()
			must.OK(t, err)
			var got []string
			reader := logReader{logs: l.logSet, log: bridge.ControlLog, peek: c.peek, visit: func(_ bridge.MessageID, record []byte) (bool, error) {
				if got = append(got, string(record)); len(got) == 2 {
					proxy.Cut()
				}
				return string(record) != want[len(want)-1], nil
			}}
			err = reader.run(w.Context, from)
			if len(got) < 2 || len(got) > len(want) || !slices.Equal(got, want[:len(got)]) {
				t.Errorf("the read gave %.200s, which is not how the log begins", fmt.Sprint(got))
			}
			must.FailWith(t, err, fault.BrokerDown)
		})
	}
}

// reconnectingClient answers nothing until done is closed.
type reconnectingClient struct {
	pulsar.Client
	done <-chan struct{}
}

func (c reconnectingClient) CreateReader(pulsar.ReaderOptions) (pulsar.Reader, error) {
	<-c.done
	return nil, context.Canceled
}

func TestAPeekFailsIfItsReaderNeverAnswers(t *testing.T) {
	r := newRig(t, Config{})
	w := r.takeOver(1)
	l := w.Session.(*session)
	l.readers, l.config.Connection.Timeout = reconnectingClient{l.readers, l.Broken().Done()}, time.Millisecond
	err := l.Peek(w.Context, bridge.ControlLog, "", nil)
	must.FailWith(t, err, fault.BrokerDown)
	must.Mention(t, err.Error(), errReaderSilent.Error())
}
