package api

import (
	"net"
	"net/http"
	"testing"
)

type closable struct {
	net.Conn
	closed bool
}

func (c *closable) Close() error {
	c.closed = true
	return nil
}

func TestABusyConnectionNeverGivesWay(t *testing.T) {
	all := newConnections()
	arrive := func() *closable {
		conn := new(closable)
		all.track(conn, http.StateNew)
		all.track(conn, http.StateActive)
		return conn
	}
	var busy []*closable
	for range maxConnections {
		busy = append(busy, arrive())
	}
	if !arrive().closed {
		t.Error("a connection was admitted beyond the limit")
	}
	all.track(busy[7], http.StateIdle)
	all.track(busy[8], http.StateClosed)
	if arrive().closed || busy[7].closed || arrive().closed {
		t.Error("the place of a closed connection was not taken first, and then that of an idle one")
	}
	for i, conn := range busy {
		if conn.closed != (i == 7) {
			t.Errorf("connection %d: closed is %v", i, conn.closed)
		}
	}
}
